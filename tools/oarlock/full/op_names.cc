#include "tools/oarlock/full/op_names.h"

#include <cctype>
#include <string_view>

#include "lite/core/names.h"
#include "lite/core/registry.h"

namespace lite::cli {
namespace {

// The same for ONNX's "MatMul" and Paddle's "matmul", and for "LeakyRelu" and "leaky_relu".
std::string Letters(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (c != '_') letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

std::string Suggestion(std::string_view name) {
  const std::string wanted = Letters(name);
  std::vector<std::string_view> similar;
  for (const OpInfo* op : registry::Ops()) {
    const std::string letters = Letters(op->name);
    if (letters == wanted) return StrCat("here it is called ", op->name);
    if (wanted.starts_with(letters) || wanted.ends_with(letters)) similar.push_back(op->name);
  }
  return StrCat("`oarlock kernels` lists them",
                similar.empty() ? "" : ", among them " + ListNames(similar));
}

}  // namespace

std::vector<const OpInfo*> OpsNamed(std::span<const std::string> names) {
  if (names.empty()) return registry::Ops();
  std::vector<const OpInfo*> ops;
  for (const std::string& name : names) {
    ops.push_back(registry::FindOp(name));
    LITE_SUPPORTS(ops.back() != nullptr, "this build has no operator \"", name, "\"; ",
                  Suggestion(name));
  }
  return ops;
}

}  // namespace lite::cli

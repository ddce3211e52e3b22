#include "lite/api/config.h"

#include <algorithm>

#include "lite/core/buffer.h"
#include "lite/graph/graph.h"

namespace lite {
namespace {

SharedBytes CopyOf(std::span<const std::byte> bytes) {
  const std::shared_ptr<void> memory = AllocateAligned(std::ssize(bytes));
  auto* copy = static_cast<std::byte*>(memory.get());
  std::ranges::copy(bytes, copy);
  return {{copy, bytes.size()}, memory};
}

}  // namespace

void Config::ClearModel() {
  model_file_.clear();
  model_bytes_ = param_bytes_ = {};
  graph_.reset();
}

void Config::set_model_file(std::string path) {
  ClearModel();
  model_file_ = std::move(path);
}

void Config::set_model_buffer(std::span<const std::byte> model, std::span<const std::byte> params) {
  set_model_view(CopyOf(model), CopyOf(params));
}

void Config::set_model_view(SharedBytes model, SharedBytes params) {
  ClearModel();
  model_bytes_ = std::move(model);
  param_bytes_ = std::move(params);
  // Readers point into bytes that have an owner, and copy the rest. The caller has vouched. A new
  // owner also hides one from ReadFile, whose bytes a reader would be free to spoil.
  for (SharedBytes* view : {&model_bytes_, &param_bytes_}) {
    view->owner = {view->bytes.data(), [kept = view->owner](const void*) {}};
  }
}

void Config::set_graph(const Graph& graph) {
  ClearModel();
  graph_ = std::make_shared<Graph>(graph);
}

}  // namespace lite

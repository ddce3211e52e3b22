#include "lite/core/names.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "lite/core/error.h"

namespace lite {

std::string ListNames(std::span<const std::string_view> names) {
  std::string list;
  for (size_t i = 0; i < names.size(); ++i) list += StrCat(i == 0 ? "" : ", ", names[i]);
  return names.empty() ? "none" : list;
}

size_t IndexOfName(std::span<const std::string_view> names, std::string_view name,
                   std::string_view what) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return i;
  }
  LITE_THROW(kInvalid, "unknown ", what, " \"", name, "\"; the choices are: ", ListNames(names));
}

std::string TypeName(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return name != nullptr ? name.get() : type.name();
}

}  // namespace lite

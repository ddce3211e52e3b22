#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>

namespace lite {

// "a, b, c"
std::string ListNames(std::span<const std::string_view> names);

// The position of `name`. Its absence is an error that says `what` was sought and lists `names`.
size_t IndexOfName(std::span<const std::string_view> names, std::string_view name,
                   std::string_view what);

// lite::operators::ConvParam
std::string TypeName(const std::type_info& type);

}  // namespace lite

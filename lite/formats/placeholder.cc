#include "lite/formats/placeholder.h"

#include <algorithm>
#include <string>

#include "lite/core/error.h"

namespace lite {

void RefusePlaceholder(std::string_view bytes, std::string_view path) {
  constexpr size_t kLongestIndent = 1024;
  bytes = bytes.substr(0, kLongestIndent);
  bytes.remove_prefix(std::min(bytes.find_first_not_of(" \t\r\n\xef\xbb\xbf"), bytes.size()));
  const auto starts_with = [&](std::string_view start) {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    return std::ranges::equal(bytes.substr(0, start.size()), start, {}, lower);
  };
  const std::string subject = path.empty() ? "this" : StrCat("\"", path, "\"");
  LITE_ENSURE(!starts_with("version https://git-lfs"), subject,
              " is a Git LFS pointer, not the file that it stands for; fetch that with `git lfs "
              "pull`");
  // Five characters could begin a file of bare weights by chance, but those are not all text.
  const bool is_page = starts_with("<!doctype html") || starts_with("<html") ||
                       starts_with("<head") || starts_with("<!--") || starts_with("<?xml");
  LITE_ENSURE(!is_page || std::ranges::any_of(bytes, [](unsigned char c) { return c < '\t'; }),
              subject,
              " is an HTML or XML page, as a download from the wrong address or without a "
              "login leaves; download the raw file");
}

}  // namespace lite

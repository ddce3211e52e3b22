#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace lite::paddle {

// Splits at single spaces.
inline std::vector<std::string_view> Words(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(words.back().size() + 1, text.size()));
  }
  return words;
}

}  // namespace lite::paddle

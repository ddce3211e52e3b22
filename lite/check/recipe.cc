#include "lite/check/recipe.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "lite/core/error.h"

namespace lite::check {

std::string ToString(const Recipe& recipe) {
  std::string text = StrCat(recipe.seed);
  for (std::vector<int64_t> stream : recipe.streams) {
    while (!stream.empty() && stream.back() == 0) stream.pop_back();
    text += '/';
    for (size_t i = 0; i < stream.size(); ++i) text += StrCat(i == 0 ? "" : ".", stream[i]);
  }
  return text.substr(0, text.find_last_not_of('/') + 1);
}

Recipe ParseRecipe(std::string_view text) {
  Recipe recipe;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    if (*at == '/') recipe.streams.emplace_back();
    if (*at == '/' || *at == '.') {
      ++at;
      continue;
    }
    int64_t& value = recipe.streams.empty() ? recipe.seed : recipe.streams.back().emplace_back();
    const auto [next, error] = std::from_chars(at, end, value);
    LITE_ENSURE(error == std::errc() && value >= 0, "\"", text,
                "\" is not a case that a failure printed");
    at = next;
  }
  return recipe;
}

int64_t Draws::Take(int64_t most, int64_t fresh) {
  if (position_ == stream_.size()) stream_.push_back(fresh);
  return std::min(stream_[position_++], most);
}

int64_t Draws::Index(int64_t count) {
  LITE_ENSURE(count > 0, "a generator picks among ", count, " choices");
  return Take(count - 1, IsFresh() ? random_->Below(count) : 0);
}

int64_t Draws::Int(int64_t least, int64_t most) {
  LITE_ENSURE(least <= most, "a generator draws from ", least, " to ", most);
  const int64_t span = most - least;
  int64_t fresh = 0;
  if (IsFresh()) {
    const double kind = random_->Unit();
    const auto logarithmic = static_cast<int64_t>(std::pow(span + 2.0, random_->Unit())) - 1;
    fresh = kind < 0.05 ? span : kind < 0.6 ? random_->Below(span + 1) : logarithmic;
  }
  return least + Take(span, fresh);
}

bool Draws::Chance(double probability) {
  if (probability >= 1 || probability <= 0) return probability >= 1;
  return Take(1, IsFresh() && random_->Unit() < probability ? 1 : 0) != 0;
}

}  // namespace lite::check

// Shrinks greedily: it tries a single run, then lower draws, then fewer draws, keeps every change
// after which the trial still fails, and repeats until nothing helps or the attempts run out.

#include "lite/check/shrink.h"

#include <algorithm>
#include <utility>

#include "lite/check/trial.h"

namespace lite::check {
namespace {

constexpr int kShrinkAttempts = 1500;
// Counts and ranks come first in a stream. They are lowered first, as that removes many later
// draws.
constexpr size_t kLeadingDraws = 6;

class Shrinker {
 public:
  Shrinker(Recipe recipe, FunctionRef<bool(Recipe&)> fails)
      : best_(std::move(recipe)),
        fails_(fails),
        streams_(std::max<size_t>(best_.streams.size(), kFirstSizes + 1)) {
    best_.streams.resize(streams_);
  }

  void Run() {
    KeepOneRun();
    while (std::exchange(shrunk_, false)) {
      for (size_t stream = 0; stream < streams_; ++stream) {
        if (stream < kFirstSizes) {
          LowerDraws(stream, best_.streams[stream].size());
          continue;
        }
        for (size_t width = kMaxWidth; width > 0; width /= 2) {
          if (width > best_.streams[stream].size()) continue;
          LowerDraws(stream, kLeadingDraws);
          DropDraws(stream, width);
        }
        LowerDraws(stream, best_.streams[stream].size());
      }
    }
  }

 private:
  static constexpr size_t kMaxWidth = 4096;

  bool Try(Recipe candidate) {
    if (++attempts_ > kShrinkAttempts || !fails_(candidate)) return false;
    best_ = std::move(candidate);
    best_.streams.resize(streams_);
    shrunk_ = true;
    return true;
  }

  // Tries each run as the only one, since most failures do not depend on the runs before.
  void KeepOneRun() {
    if (best_.streams[kSetup].empty()) return;
    for (size_t run = kFirstSizes; run < streams_; ++run) {
      Recipe candidate = best_;
      candidate.streams[kFirstSizes] = best_.streams[run];
      candidate.streams[kSetup][0] = 0;
      if (Try(candidate)) return;
    }
  }

  // Tries steps of every size. Bisection would miss failures that depend on a size's remainder.
  void LowerDraws(size_t stream, size_t count) {
    const auto draw = [&](size_t i) {
      return i < best_.streams[stream].size() ? best_.streams[stream][i] : 0;
    };
    const auto lower = [&](size_t i, int64_t value) {
      Recipe candidate = best_;
      candidate.streams[stream][i] = value;
      return Try(candidate);
    };
    for (size_t i = 0; i < count; ++i) {
      for (int64_t value = 0; value < draw(i); value = std::max<int64_t>(1, 2 * value)) {
        if (lower(i, value)) break;
      }
      for (int64_t step = draw(i) / 2; step > 0; step /= 2) {
        while (draw(i) > step && lower(i, draw(i) - step)) {
        }
      }
    }
  }

  // Removes `width` draws at a time, so that later sequences or axes replace earlier ones.
  void DropDraws(size_t stream, size_t width) {
    const size_t first = width > 1 ? 1 : 0;
    for (size_t at = first; at < best_.streams[stream].size() && attempts_ < kShrinkAttempts;) {
      Recipe candidate = best_;
      auto& draws = candidate.streams[stream];
      draws.erase(draws.begin() + at, draws.begin() + std::min(at + width, draws.size()));
      if (!Try(candidate)) at += std::max<size_t>(1, width / 2);
    }
  }

  Recipe best_;
  FunctionRef<bool(Recipe&)> fails_;
  size_t streams_;
  int attempts_ = 0;
  bool shrunk_ = true;
};

}  // namespace

void ShrinkRecipe(Recipe recipe, FunctionRef<bool(Recipe&)> fails) {
  Shrinker(std::move(recipe), fails).Run();
}

}  // namespace lite::check

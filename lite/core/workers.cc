#include "lite/core/workers.h"

#include <algorithm>

namespace lite {
namespace {

// Handing work to a spinning thread costs about as much as touching this many elements.
constexpr double kElementsPerRange = 8192;
// Enough ranges for a thread that falls behind to be helped out.
constexpr int kRangesPerWorker = 4;
// A run can be cancelled only between two ranges, so none is longer than this many of the shortest.
constexpr double kLongestRange = 256;
constexpr double kMaxRangesPerWorker = 1 << 20;

}  // namespace

Workers::~Workers() = default;

int Workers::size() const { return 1; }

void Workers::For(int64_t count, FunctionRef<void(int64_t, int)> task) {
  for (int64_t index = 0; index < count; ++index) task(index, 0);
}

void Workers::ForRanges(int64_t count, int64_t item_cost,
                        FunctionRef<void(int64_t, int64_t, int)> task) {
  if (count <= 0) return;
  const int threads = size();
  const double worth =
      static_cast<double>(count) * static_cast<double>(item_cost) / kElementsPerRange;
  if (worth < (threads == 1 ? 2 * kLongestRange : 2)) {
    task(0, count, 0);
    return;
  }
  const double share = worth / threads;
  const double usual = threads == 1 ? 1 : std::clamp<double>(share, 1, kRangesPerWorker);
  const auto each =
      static_cast<int64_t>(std::clamp(share / kLongestRange, usual, kMaxRangesPerWorker));
  const int64_t ranges = std::min(count, each * threads);
  const auto start = [whole = count / ranges, rest = count % ranges, ranges](int64_t i) {
    return whole * i + rest * i / ranges;
  };
  For(ranges, [&](int64_t i, int worker) { task(start(i), start(i + 1), worker); });
}

Workers& Workers::Inline() {
  static Workers workers;
  return workers;
}

}  // namespace lite

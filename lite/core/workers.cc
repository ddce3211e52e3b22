#include "lite/core/workers.h"

#include <algorithm>

namespace lite {
namespace {

// Handing work to a spinning thread costs about as much as touching this many elements.
constexpr double kElementsPerRange = 8192;
// Enough ranges for a thread that falls behind to be helped out.
constexpr int kRangesPerWorker = 4;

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
  if (threads == 1 || worth < 2) {
    task(0, count, 0);
    return;
  }
  const auto each = static_cast<int64_t>(std::clamp<double>(worth / threads, 1, kRangesPerWorker));
  const int64_t ranges = std::min(count, each * threads);
  For(ranges,
      [&](int64_t i, int worker) { task(count * i / ranges, count * (i + 1) / ranges, worker); });
}

Workers& Workers::Inline() {
  static Workers workers;
  return workers;
}

}  // namespace lite

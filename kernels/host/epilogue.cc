#include "kernels/host/epilogue.h"

namespace lite::kernels::host {

void ForEachIndex(const DDim& dims, int64_t cost, Workers& workers,
                  FunctionRef<void(int64_t, const DDim&)> visit) {
  workers.ForRanges(dims.production(), cost, [&](int64_t begin, int64_t end, int /*worker*/) {
    DDim index = dims;
    int64_t rest = begin;
    for (size_t axis = dims.size(); axis-- > 0; rest /= dims[axis]) index[axis] = rest % dims[axis];
    for (int64_t position = begin; position < end; ++position, NextIndex(index, dims)) {
      visit(position, index);
    }
  });
}

}  // namespace lite::kernels::host

#include "operators/view.h"

#include "kernels/host/elements.h"
#include "lite/core/op_registry.h"
#include "operators/slice.h"
#include "operators/transpose.h"

namespace lite::kernels::host {
namespace {

// The loop is built on each run, since a slice can move while no shape changes.
void CopyView(const operators::StridedView& p, Workers& workers) {
  CopyElements(MutableElementsOf(*p.Out), ElementsOf(*p.X) + p.offset,
               StridedLoop(p.dims, {RowMajorStrides(p.dims), p.strides}), workers);
}

template <class P>
class HostView : public AnyTypeKernel {
 public:
  void Run() override { CopyView(Param<P>(), workers()); }
};

// Each axis of Out is two loops: one over the copies, and one within a copy.
class HostTile : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::TileParam>();
    const DDim to = p.Out->strides();
    const DDim from = RowMajorStrides(p.x_dims);
    StridedLoop loop;
    for (size_t axis = 0; axis < to.size(); ++axis) {
      const int64_t size = p.x_dims[axis];
      loop.AddAxis(p.Out->dims()[axis] / size, {size * to[axis], 0});
      loop.AddAxis(size, {to[axis], from[axis]});
    }
    CopyElements(MutableElementsOf(*p.Out), ElementsOf(*p.X), loop, workers());
  }
};

#define LITE_HOST_VIEW(op, ParamType) \
  REGISTER_LITE_KERNEL(op, kHost, kAny, kNCHW, HostView<operators::ParamType>, def).Finalize()

LITE_HOST_VIEW(transpose, TransposeParam);
LITE_HOST_VIEW(depth_to_space, DepthToSpaceParam);
LITE_HOST_VIEW(space_to_depth, DepthToSpaceParam);
LITE_HOST_VIEW(slice, SliceParam);
LITE_HOST_VIEW(expand, ExpandParam);
REGISTER_LITE_KERNEL(tile, kHost, kAny, kNCHW, HostTile, def).Finalize();

}  // namespace
}  // namespace lite::kernels::host

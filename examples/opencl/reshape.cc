#include "operators/reshape.h"

#include "device.h"

namespace opencl {
namespace {

// Where it can, the planner gives the output the input's buffer, and there is nothing to do.
template <class P>
class Reshape : public FloatKernel {
 public:
  void Run() override {
    const P& p = Param<P>();
    if (p.Out->raw_data() != p.X->raw_data()) copy_.Start(p.Out, p.X);
  }

 private:
  Function copy_{"copy"};
};

#define REGISTER_RESHAPE(op, ParamType)                                                      \
  REGISTER_LITE_KERNEL(op, kOpenCL, kFloat, kNCHW, Reshape<lite::operators::ParamType>, def) \
      .Aliases(lite::Aliasing::kView)                                                        \
      .Finalize()

REGISTER_RESHAPE(reshape, ReshapeParam);
REGISTER_RESHAPE(flatten, FlattenParam);
REGISTER_RESHAPE(merge_axes, MergeAxesParam);
REGISTER_RESHAPE(squeeze, SqueezeParam);

}  // namespace
}  // namespace opencl

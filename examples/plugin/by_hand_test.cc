// A test that drives one kernel itself, with no model.

#include <gtest/gtest.h>

#include <vector>

#include "lite/core/kernel_registry.h"
#include "operators/sequence_expand.h"

TEST(Expand, RepeatsEachRow) {
  const auto kernels = lite::KernelRegistry::Global().Create("sequence_expand");
  lite::StandaloneKernel& kernel = *kernels.front();  // Your own come first.

  const lite::Tensor x = lite::Tensor::From<float>({2, 1}, {7, 8});
  lite::Tensor y(PRECISION(kFloat), {3, 1});
  y.set_lod({{0, 2, 3}});
  lite::Tensor out;

  lite::operators::SequenceExpandParam param;
  param.X = &x;
  param.Y = &y;
  param.Out = &out;
  param.ref_level = 0;
  kernel.SetParam(param);
  kernel.Launch();

  const auto values = out.values<float>();
  EXPECT_EQ(std::vector(values.begin(), values.end()), (std::vector<float>{7, 7, 8}));
}

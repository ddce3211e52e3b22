// A kernel from outside that was written for version 0.1.0 gets no node in a form that came later.

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "lite/core/op_registry.h"
#include "lite/core/registry.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

// It is only ever picked, and never run.
class Idle : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void Run() override {}
};

REGISTER_LITE_KERNEL(attention, kHost, kFloat, kNCHW, Idle, older).Finalize();
REGISTER_LITE_KERNEL(rotary_embedding, kHost, kFloat, kNCHW, Idle, older).Finalize();
REGISTER_LITE_KERNEL(attention, kHost, kFloat, kNCHW, Idle, newer)
    .BindInput("Length", {LiteType::GetTensorTy(TARGET(kHost), PRECISION(kInt64))})
    .Finalize();

// Why the kernel declines the node; empty if it takes it.
std::string Refusal(const char* op, const char* alias, const std::vector<const Tensor*>& inputs,
                    const Attributes& attributes = {}) {
  Operator node(registry::GetOp(op), attributes);
  Tensor out;
  node.Bind(inputs, std::vector{&out});
  node.InferShape();
  for (const KernelInfo* kernel : registry::KernelsOf(op)) {
    if (kernel->alias == alias) return kernel->Rejects(node, 0);
  }
  return "no such kernel";
}

using ::testing::EndsWith;

TEST(OutsideAttention, GetsLaterFormsOnlyIfItBindsLength) {
  const Tensor x(PRECISION(kFloat), {1, 2, 3, 4});
  const Tensor narrow(PRECISION(kFP16), x.dims());
  const Tensor starts = I64({1}, {0});
  const std::vector plain = {&x, &x, &x};
  std::vector with_starts = plain;
  with_starts.resize(7);
  with_starts.push_back(&starts);
  EXPECT_EQ(Refusal("attention", "older", plain, {{"causal", true}, {"scores_stage", "masked"}}),
            "");
  EXPECT_THAT(Refusal("attention", "older", with_starts), EndsWith("Starts"));
  EXPECT_THAT(Refusal("attention", "older", {&x, &narrow, &narrow}), EndsWith("in K"));
  for (const char* name : {"left_window", "last_query_sees_all", "masked_score"}) {
    EXPECT_THAT(Refusal("attention", "older", plain, {{name, 1}}), EndsWith(name));
  }
  EXPECT_EQ(Refusal("attention", "newer", with_starts, {{"left_window", 1}}), "");
}

TEST(OutsideRotaryEmbedding, GetsNoTables) {
  const Tensor x(PRECISION(kFloat), {1, 2, 3, 4});
  const Tensor angles(PRECISION(kFloat), {1, 3, 2});
  const Tensor table(PRECISION(kFloat), {9, 2});
  const Tensor first = I64({1}, {0});
  EXPECT_EQ(Refusal("rotary_embedding", "older", {&x, &angles, &angles}, {{"interleaved", 1}}), "");
  EXPECT_THAT(Refusal("rotary_embedding", "older", {&x, &table, &table, &first}),
              EndsWith("Positions"));
}

}  // namespace
}  // namespace lite::test

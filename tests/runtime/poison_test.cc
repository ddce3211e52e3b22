// AddressSanitizer must see a kernel that strays, though all its memory lies in one arena.

#include <gtest/gtest.h>

#include <string>

#include "lite/core/op_registry.h"
#include "lite/core/sanitizer.h"
#include "tests/support/support.h"

namespace lite::test {
namespace {

struct StrayParam {
  void Describe(Fields& fields) {
    fields.Input("X", X);
    fields.Output("Out", Out);
    fields.Attr("memory", memory);
    fields.Attr("index", index);
  }
  void InferShape() const { Out->Resize(X->dims()); }

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  std::string memory;
  int index = 0;
};

// Reads one float of its input, output or scratch, which are all of one size.
class Stray : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
  void ReInitWhenNeeded() override { RequestScratch(Param<StrayParam>().X->bytes()); }
  void Run() override {
    const auto& p = Param<StrayParam>();
    auto* out = p.Out->mutable_data<float>();
    const float* from = p.memory == "input"    ? p.X->data<float>()
                        : p.memory == "output" ? out
                                               : scratch<float>();
    out[0] = from[p.index];
  }
};

REGISTER_LITE_OP(stray, StrayParam).Finalize();
REGISTER_LITE_KERNEL(stray, kHost, kFloat, kNCHW, Stray, def).Finalize();

void ReadAt(const char* memory, int size, int index) {
  Graph graph;
  const ValueId x = graph.Add("neg", {graph.AddInput("x")});
  const ValueId y = graph.Add("stray", {x}, {{"memory", memory}, {"index", index}});
  graph.AddOutput("y", graph.Add("add", {x, y}));
  RunGraph(graph, {Iota({size})});
}

TEST(ArenaPoison, ExposesAReadOfOneElementTooManyOrTooFew) {
#ifndef OARLOCK_SANITIZE
  GTEST_SKIP() << "needs AddressSanitizer";
#endif
  for (const char* memory : {"input", "output", "scratch"}) {
    ReadAt(memory, 16, 15);
    EXPECT_DEATH(ReadAt(memory, 16, 16), "AddressSanitizer") << memory;  // A whole cache line.
    EXPECT_DEATH(ReadAt(memory, 5, 5), "AddressSanitizer") << memory;
    EXPECT_DEATH(ReadAt(memory, 16, -1), "AddressSanitizer") << memory;
  }
}

}  // namespace
}  // namespace lite::test

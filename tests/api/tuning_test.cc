#include "lite/api/tuning.h"

#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "lite/api/predictor.h"
#include "lite/core/op_registry.h"
#include "lite/core/registry.h"
#include "lite/runtime/report.h"
#include "tests/support/support.h"

namespace lite {
namespace {

// Comes from the application, so it is picked unless a tuning file says otherwise.
class IdleNeg : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
  void Run() override {}
};
REGISTER_LITE_KERNEL(neg, kHost, kFloat, kNCHW, IdleNeg, idle).Finalize();

constexpr const char* kUsual = "neg/host/float32/NCHW/idle";

class Tuning : public testing::Test {
 protected:
  ~Tuning() override { std::remove(path_.c_str()); }

  static Config ConfigOf(int64_t size) {
    Graph graph;
    graph.AddOutput("y", graph.Add("neg", {graph.AddInput("x", PRECISION(kFloat), DDim{size})}));
    Config config;
    config.set_graph(graph);
    config.set_optimize(false);
    config.set_valid_places({{TARGET(kHost)}});
    return config;
  }

  std::string KernelWith(const std::string& text, int64_t size = 4) const {
    std::ofstream(path_, std::ios::binary) << text;
    Config config = ConfigOf(size);
    config.set_tuning_file(path_);
    return Predictor(config).Explain()[0].kernel->FullName();
  }

  std::string Edited(const std::string& from, const std::string& to) const {
    return std::string(saved_).replace(saved_.find(from), from.size(), to);
  }

  const std::string path_ = StrCat(testing::TempDir(), "tuning_test_", getpid());
  const std::string chosen_ = Predictor(ConfigOf(4)).Explain()[0].candidates[1]->FullName();
  const std::string saved_ = SerializeTuning(LoadGraph(ConfigOf(4)), {{0, chosen_}});
};

TEST_F(Tuning, OverridesTheRuntimesChoice) {
  EXPECT_NE(chosen_, kUsual);
  EXPECT_EQ(KernelWith(saved_), chosen_);
}

TEST_F(Tuning, ReadsAFileAsAnEditorSavesIt) {
  for (const char* ending : {"\r\n", "\r", " \n"}) {
    std::string text = "\xef\xbb\xbf";
    for (const char c : saved_) text += c == '\n' ? ending : std::string(1, c);
    EXPECT_EQ(KernelWith(text), chosen_);
  }
}

TEST_F(Tuning, IgnoresAFileForAnotherModelCpuOrVersion) {
  EXPECT_EQ(KernelWith(saved_, 5), kUsual);
  EXPECT_EQ(KernelWith(Edited("cpu ", "cpu other ")), kUsual);
  EXPECT_EQ(KernelWith(Edited("tuning 1", "tuning 2")), kUsual);
}

TEST_F(Tuning, PassesOverAKernelThatIsNotRegistered) {
  EXPECT_EQ(KernelWith(Edited(chosen_, "neg/host/float32/NCHW/gone")), kUsual);
}

TEST_F(Tuning, KeepsAFloatKernelForAn8BitNode) {
  Graph graph;
  graph.AddOutput("y", graph.Add("quantized_matmul", {graph.AddInput("x")}));
  const KernelChoices choices = {{0, registry::KernelsOf("matmul")[0]->FullName()}};
  std::ofstream(path_, std::ios::binary) << SerializeTuning(graph, choices);
  EXPECT_EQ(ReadTuning(path_, graph, Arithmetic::kFloat32), choices);
}

TEST_F(Tuning, RefusesADamagedFile) {
  EXPECT_TRUE(test::Throws([&] { KernelWith("words"); }, "not a file from `oarlock tune`"));
  EXPECT_TRUE(test::Throws([&] { KernelWith(Edited("end\n", "")); }, "cut short at line 5"));
  EXPECT_TRUE(test::Throws([&] { KernelWith(Edited("\n0 ", "\n7 ")); }, "line 4"));
  EXPECT_TRUE(test::Throws([&] { KernelWith(Edited("\nmodel ", "\n")); }, "line 3"));
}

}  // namespace
}  // namespace lite

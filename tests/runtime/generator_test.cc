// Expected logits come from the same graph on the host kernels, given all the tokens at once.

#include "lite/api/generator.h"

#include <gmock/gmock.h>

#include <vector>

#include "tests/support/predictors.h"
#include "tests/support/tiny_decoder.h"

namespace lite::test {
namespace {

void ExpectLogitsOfWholeText(const Generator& generator, float tolerance) {
  const std::vector<int64_t> read(generator.tokens().begin(), generator.tokens().end() - 1);
  const Tensor nothing(PRECISION(kFloat), {1, 1, 0, kTinyHeadSize});
  Predictor reference(ReferenceConfigOf(TinyDecoder()));
  const Tensor all =
      Feed(reference, {Tensor::From({1, std::ssize(read)}, read), nothing, nothing})[0];
  const std::span<const float> expected = all.values<float>().last(kTinyVocabulary);
  ASSERT_EQ(generator.logits().size(), expected.size());
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_NEAR(generator.logits()[i], expected[i], tolerance);
}

TEST(Generator, KeepsItsCacheAsItGrows) {
  for (const Arithmetic precision : {Arithmetic::kFloat32, Arithmetic::kHalf}) {
    Config config = ConfigOf(TinyDecoder(), 2);
    config.set_precision(precision);
    Generator generator(config);
    const float tolerance = precision == Arithmetic::kHalf ? 0.1F : 1e-3F;
    EXPECT_EQ(
        generator.Generate(std::vector<int64_t>{3, 1, 4, 1, 5, 9}, {.max_new_tokens = 3}).size(),
        3);
    ExpectLogitsOfWholeText(generator, tolerance);
    generator.Generate(generator.tokens(),
                       {.max_new_tokens = 70, .temperature = 5, .seed = 1, .resume = true});
    EXPECT_EQ(generator.tokens().size(), 88);
    ExpectLogitsOfWholeText(generator, tolerance);
  }
}

TEST(Generator, StopsWhenTheCallerSaysSo) {
  Generator generator(ConfigOf(TinyDecoder()));
  int seen = 0;
  EXPECT_EQ(
      generator.Generate(std::vector<int64_t>{1}, {}, [&](int64_t) { return ++seen < 4; }).size(),
      4);
}

class Canceller : public StepObserver {
 public:
  explicit Canceller(Generator& generator) : generator_(generator) {}
  void Before(const Event& event) override {
    if (event.kernel.op == "attention") generator_.Cancel();
  }
  void After(const Event& /*event*/) override {}

 private:
  Generator& generator_;
};

TEST(Generator, GoesOnAfterAStepThatWasCancelled) {
  Generator generator(ConfigOf(TinyDecoder()));
  generator.Start(std::vector<int64_t>{2, 7, 1, 8});
  generator.Next();
  Canceller canceller(generator);
  generator.set_observer(&canceller);
  EXPECT_EQ(CodeOf([&] { generator.Next(); }), ErrorCode::kCancelled);
  generator.set_observer(nullptr);
  generator.Next();
  EXPECT_EQ(generator.tokens().size(), 6);
  ExpectLogitsOfWholeText(generator, 1e-3F);
}

TEST(Generator, CacheCountsTowardsTheMemoryLimit) {
  Config config = ConfigOf(TinyDecoder());
  config.set_limits({.max_memory_bytes = 1 << 20});
  Generator generator(config);
  EXPECT_EQ(CodeOf([&] { generator.Start(std::vector<int64_t>(10'000)); }), ErrorCode::kLimit);
  generator.Generate(std::vector<int64_t>{1, 2}, {.max_new_tokens = 2});
  ExpectLogitsOfWholeText(generator, 1e-3F);
}

}  // namespace
}  // namespace lite::test

// A 512 x 512 x 512 product against the core's own multiply-add peak, measured in turns. Both use
// AVX2 on x86, and NEON on Arm.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <memory>

#include "lite/api/predictor.h"
#include "lite/graph/graph.h"

#if defined(__x86_64__)
#define OARLOCK_ISA_AVX2
#endif
#include "backends/simd/vec.h"

namespace {

constexpr int64_t kSide = 512;
constexpr double kFlops = 2.0 * kSide * kSide * kSide;

}  // namespace

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// As many multiply-adds as the product has, on registers alone.
[[gnu::noinline, gnu::flatten]] static float BareMultiplyAdds(float seed) {
  constexpr int kChains = 12;
  Vec sums[kChains];
  Unroll<kChains>([&](auto i) { sums[i] = Splat(seed + static_cast<float>(i)); });
  const Vec factor = Splat(seed);
  for (int64_t i = 0; i < kSide * kSide * kSide / kLanes / kChains; ++i) {
    Unroll<kChains>([&](auto j) { sums[j] = Fma(factor, factor, sums[j]); });
  }
  Unroll<kChains - 1>([&](auto i) { sums[0] = sums[0] + sums[i + 1]; });
  return ReduceSum(sums[0]);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace {

template <class Work>
double Seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void GemmAgainstPeak(benchmark::State& state) {
  if ((lite::ThisCpu().features & lite::simd::kFeatures) == 0) {
    state.SkipWithError("this CPU has no fused multiply-add");
    return;
  }
  lite::Tensor ones(PRECISION(kFloat), {kSide, kSide});
  std::ranges::fill(ones.mutable_values<float>(), 1.0F);
  lite::Graph graph;
  const lite::ValueId x = graph.AddInput("x");
  graph.AddOutput("y", graph.Add("matmul", {x, graph.AddConstant(ones)}));
  lite::Config config;
  config.set_graph(graph);
  config.set_isa(lite::FeatureNames(lite::simd::kFeatures));
  lite::Predictor predictor(config);
  predictor.GetInput(0)->CopyFrom(ones);

  double gemm = 1e9;
  double peak = 1e9;
  for ([[maybe_unused]] auto round : state) {
    float seed = 0.5F;
    benchmark::DoNotOptimize(seed);
    gemm = std::min(gemm, Seconds([&] { predictor.Run(); }));
    peak = std::min(peak,
                    Seconds([&] { benchmark::DoNotOptimize(lite::simd::BareMultiplyAdds(seed)); }));
  }
  state.counters["gemm_gflops"] = kFlops / gemm / 1e9;
  state.counters["peak_gflops"] = kFlops / peak / 1e9;
  state.counters["percent_of_peak"] = 100 * peak / gemm;
}
BENCHMARK(GemmAgainstPeak)->MinTime(2);

}  // namespace

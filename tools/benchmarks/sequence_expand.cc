// sequence_expand's speed as a share of memcpy's, which writes as many bytes to the same memory.
// The two take turns. `kernel` times the kernel alone, and `run` all of Predictor::Run, which also
// checks the LoD.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <random>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/graph/graph.h"
#include "lite/runtime/report.h"

namespace lite {
namespace {

using Clock = std::chrono::steady_clock;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double Median(std::vector<double>& values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct KernelTimer : StepObserver {
  void Before(const Event& /*event*/) override { start = Clock::now(); }
  void After(const Event& /*event*/) override { seconds.push_back(SecondsSince(start)); }

  Clock::time_point start;
  std::vector<double> seconds;
};

// Each row is repeated from 0 to twice `repeats` times, at random.
void SequenceExpand(benchmark::State& state) {
  const int64_t width = state.range(0);
  const int64_t repeats = state.range(1);
  const int64_t rows = state.range(2) * 1024 / (4 * width * repeats);
  std::mt19937 random(1);
  LoD::Level lengths(rows);
  for (uint64_t& length : lengths) length = random() % (2 * repeats + 1);
  const LoD lod = LoD::FromLengths({lengths});

  Graph graph;
  const ValueId x = graph.AddInput("x");
  graph.AddOutput("out", graph.Add("sequence_expand", {x, graph.AddInput("y")}));
  Config config;
  config.set_graph(graph);
  const auto predictor = CreatePredictor(config);
  predictor->GetInput(0)->CopyFrom(Tensor(PRECISION(kFloat), {rows, width}));
  predictor->GetInput(1)->CopyFrom(
      Tensor(PRECISION(kFloat), {static_cast<int64_t>(lod[0].back()), 1}));
  predictor->GetInput(1)->set_lod(lod);
  predictor->Run();
  const Tensor source = predictor->GetOutput(0)->Clone();
  void* target = const_cast<void*>(predictor->GetOutput(0)->raw_data());

  KernelTimer timer;
  predictor->set_observer(&timer);
  std::vector<double> runs;
  std::vector<double> copies;
  while (state.KeepRunning()) {
    // Each goes twice, so that each has had the caches to itself.
    for (int turn = 0; turn < 2; ++turn) {
      const auto start = Clock::now();
      predictor->Run();
      if (turn == 1) runs.push_back(SecondsSince(start));
      if (turn == 0) timer.seconds.pop_back();
    }
    for (int turn = 0; turn < 2; ++turn) {
      const auto start = Clock::now();
      std::memcpy(target, source.raw_data(), source.bytes());
      benchmark::ClobberMemory();
      if (turn == 1) copies.push_back(SecondsSince(start));
    }
  }
  state.counters["memcpy_GB/s"] = static_cast<double>(source.bytes()) / Median(copies) / 1e9;
  state.counters["kernel_%"] = 100 * Median(copies) / Median(timer.seconds);
  state.counters["run_%"] = 100 * Median(copies) / Median(runs);
}

BENCHMARK(SequenceExpand)
    ->ArgNames({"floats", "repeats", "KiB"})
    ->ArgsProduct({{64, 1}, {4, 8, 32}, {256, 4096}})
    ->MinTime(0.1);

}  // namespace
}  // namespace lite

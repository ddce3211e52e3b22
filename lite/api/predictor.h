#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lite/api/config.h"
#include "lite/core/function_ref.h"
#include "lite/core/padding_report.h"
#include "lite/core/tensor.h"
#include "lite/platform/export.h"

LITE_EXPORT_BEGIN

namespace lite {

class Graph;
class StepObserver;
struct StepReport;

// An input or output as the model declares it.
struct TensorInfo {
  std::string name;
  PrecisionType precision = PRECISION(kAny);  // kAny if not declared.
  std::optional<DDim> dims;                   // -1 for a size that is not fixed.
  std::vector<std::string> dim_names;         // Empty, or one for each axis.
};

// A model that is ready to run, on one thread at a time. Every failure is a lite::Error, after
// which the predictor still works.
//
//   Config config;
//   config.set_model_file("model.onnx");
//   auto predictor = CreatePredictor(config);
//   Tensor* input = predictor->GetInput(0);
//   input->Resize({1, 3, 224, 224});
//   Fill(input->mutable_data<float>());
//   predictor->Run();
//   const float* scores = predictor->GetOutput(0)->data<float>();
class Predictor {
 public:
  explicit Predictor(const Config& config);
  Predictor(const Predictor&) = delete;
  Predictor& operator=(const Predictor&) = delete;
  ~Predictor();

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  std::vector<std::string> GetInputNames() const;
  std::vector<std::string> GetOutputNames() const;

  // The predictor owns its tensors. An input starts with its declared type and, if that is fixed,
  // shape, and keeps its values from run to run.
  Tensor* GetInput(size_t index);
  Tensor* GetInputByName(std::string_view name);

  void Run();
  // The same, and calls `poll` on this thread about every 30 ms, between tasks. It may Cancel or
  // throw. A tailored runtime has neither this nor CloneSharingThreads.
  void Run(FunctionRef<void()> poll);

  // Row-major. The pointer lasts as long as the predictor, and the values until the next Run,
  // Prepare or SetWorkspace.
  const Tensor* GetOutput(size_t index) const;
  const Tensor* GetOutputByName(std::string_view name) const;
  // An output whose memory is the caller's to keep: a copy, unless Config::set_fresh_outputs is on.
  Tensor TakeOutput(size_t index);

  // Another predictor that shares this one's weights, and may run at the same time.
  std::shared_ptr<Predictor> Clone() const;
  // The same, but while the two run at once, each uses only its share of the config's threads.
  std::shared_ptr<Predictor> CloneSharingThreads() const;

  // Stops the Run that is under way with a kCancelled error. May be called from any thread.
  void Cancel();
  // Each Run fails with kCancelled once it has taken this long. Zero means never.
  void set_timeout(std::chrono::nanoseconds timeout);

  // Picks kernels and plans memory for the inputs' present shapes and LoDs, without a run. The
  // constructor has done so where all shapes are fixed or bounded; else the first Run does. What
  // follows a shape that depends on data can be prepared only by a run.
  void Prepare();

  // The shapes of an output at the inputs' smallest, optimal and largest shapes. An error unless
  // every input is fixed or bounded.
  ShapeRange GetOutputRange(size_t index) const;

  // The bytes that activations, outputs and scratch need, for all shapes in range, or all since
  // memory was last given back.
  int64_t workspace_bytes() const;
  // Gives back the working memory, and with it the outputs. The next Run takes what it needs.
  void ShrinkMemory();
  // Works in the caller's memory from now on. It must be 64-byte aligned and outlive its use; if
  // it is too small, the error says how many bytes are missing.
  void SetWorkspace(std::span<std::byte> memory);

  // The graph as lowered for its kernels. Weights that kernels have packed no longer have data.
  const Graph& graph() const;
  // The steps prepared so far, in the order of a run. See lite/runtime/report.h.
  std::vector<StepReport> Explain() const;
  // Whether a batch's padding is left out, and which input a LoD can take the place of.
  const PaddingReport& padding() const;
  // Null for none.
  void set_observer(StepObserver* observer);

 private:
  struct Impl;
  explicit Predictor(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

std::shared_ptr<Predictor> CreatePredictor(const Config& config);

// The config's model as a valid graph, with the plugins loaded and the portable passes run.
Graph LoadGraph(const Config& config);

}  // namespace lite

LITE_EXPORT_END

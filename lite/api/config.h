#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lite/core/arithmetic.h"
#include "lite/core/dims.h"
#include "lite/core/limits.h"
#include "lite/core/place.h"
#include "lite/platform/export.h"
#include "lite/platform/file.h"

LITE_EXPORT_BEGIN

namespace lite {

class Graph;

// The shapes that a tensor may take, axis by axis, and the one to pick kernels for.
struct ShapeRange {
  DDim min;
  DDim opt;
  DDim max;
};

// What to load, and how to run it.
class Config {
 public:
  // The model: the last of these calls holds. A path is an ONNX, .oar or Paddle file, or a folder
  // that holds a Paddle model.
  void set_model_file(std::string path);
  void set_model_dir(std::string path) { set_model_file(std::move(path)); }
  // Copies the bytes. `params` is for Paddle's combined weights.
  void set_model_buffer(std::span<const std::byte> model, std::span<const std::byte> params = {});
  // Uses the bytes in place. They must outlive the predictor, unless they have an owner.
  void set_model_view(SharedBytes model, SharedBytes params = {});
  void set_graph(const Graph& graph);
  // Paddle's combined weights, where they do not lie beside the program under a usual name.
  void set_param_file(std::string path) { param_file_ = std::move(path); }
  // Maps the model's files instead of reading them, so that processes share the weights that stay
  // unpacked. The files must then be neither written to nor cut short while the model lives.
  void set_map_files(bool map) { map_files_ = map; }

  // The places to take kernels from, best first. Host always follows. By default, all there are.
  void set_valid_places(std::vector<Place> places) { valid_places_ = std::move(places); }
  void set_threads(int threads) { threads_ = threads; }
  // kHalf allows the fastest 16-bit arithmetic that this CPU has, wherever it beats float32.
  void set_precision(Arithmetic precision) { precision_ = precision; }
  // Leaves a batch's padding out even where an output shows it: those positions become zeros.
  void set_skip_padding(bool skip) { skip_padding_ = skip; }
  // The newest instruction set to use, such as "sse2", "avx2" or "neon".
  void set_isa(std::string isa) { isa_ = std::move(isa); }
  // Passes over the kernels whose full name holds this text, such as "winograd".
  void disable_kernels(std::string text) { disabled_kernels_.push_back(std::move(text)); }
  // Picks the kernel of this full name for the node at this index of Predictor::graph(), if it can.
  void prefer_kernel(int node, std::string kernel) { preferred_kernels_[node] = std::move(kernel); }
  // Choices that `oarlock tune` saved. A file for another CPU or model is ignored with a warning.
  void set_tuning_file(std::string path) { tuning_file_ = std::move(path); }
  // Loads a shared library of kernels, operators and passes before the model.
  void add_plugin(std::string path) { plugins_.push_back(std::move(path)); }

  // Bounds an input's shape. With every input fixed or bounded, memory is planned once and Run
  // allocates nothing.
  void set_shape_range(const std::string& input, const ShapeRange& range) {
    shape_ranges_[input] = range;
  }
  // The predictor gets its working memory from Predictor::SetWorkspace and allocates none itself.
  void set_external_workspace(bool external) { external_workspace_ = external; }

  // Each Run gives its outputs memory of their own, so Predictor::TakeOutput has nothing to copy.
  void set_fresh_outputs(bool fresh) { fresh_outputs_ = fresh; }

  // Off, the graph runs as it was imported, with nothing folded or fused.
  void set_optimize(bool optimize) { optimize_ = optimize; }
  // Makes the random operators repeat from one predictor to the next.
  void set_seed(uint64_t seed) { seed_ = seed; }
  void set_limits(const Limits& limits) { limits_ = limits; }
  // Making a predictor or a clone fails with kCancelled once it has taken this long. Zero means
  // never. Runs have Predictor::set_timeout.
  void set_load_timeout(std::chrono::nanoseconds timeout) { load_timeout_ = timeout; }

  const std::string& model_file() const { return model_file_; }
  const std::string& param_file() const { return param_file_; }
  bool map_files() const { return map_files_; }
  const SharedBytes& model_bytes() const { return model_bytes_; }
  const SharedBytes& param_bytes() const { return param_bytes_; }
  const Graph* graph() const { return graph_.get(); }
  const std::vector<Place>& valid_places() const { return valid_places_; }
  int threads() const { return threads_; }
  Arithmetic precision() const { return precision_; }
  bool skip_padding() const { return skip_padding_; }
  const std::string& isa() const { return isa_; }
  const std::vector<std::string>& disabled_kernels() const { return disabled_kernels_; }
  const std::map<int, std::string>& preferred_kernels() const { return preferred_kernels_; }
  const std::string& tuning_file() const { return tuning_file_; }
  const std::vector<std::string>& plugins() const { return plugins_; }
  const std::map<std::string, ShapeRange>& shape_ranges() const { return shape_ranges_; }
  bool external_workspace() const { return external_workspace_; }
  bool fresh_outputs() const { return fresh_outputs_; }
  bool optimize() const { return optimize_; }
  std::optional<uint64_t> seed() const { return seed_; }
  const Limits& limits() const { return limits_; }
  std::chrono::nanoseconds load_timeout() const { return load_timeout_; }

 private:
  void ClearModel();

  std::string model_file_;
  std::string param_file_;
  bool map_files_ = false;
  SharedBytes model_bytes_;
  SharedBytes param_bytes_;
  std::shared_ptr<const Graph> graph_;
  std::vector<Place> valid_places_;
  int threads_ = 1;
  Arithmetic precision_ = Arithmetic::kFloat32;
  bool skip_padding_ = false;
  std::string isa_;
  std::vector<std::string> disabled_kernels_;
  std::map<int, std::string> preferred_kernels_;
  std::string tuning_file_;
  std::vector<std::string> plugins_;
  std::map<std::string, ShapeRange> shape_ranges_;
  bool external_workspace_ = false;
  bool fresh_outputs_ = false;
  bool optimize_ = true;
  std::optional<uint64_t> seed_;
  Limits limits_;
  std::chrono::nanoseconds load_timeout_{0};
};

}  // namespace lite

LITE_EXPORT_END

#pragma once

// The configs of paddle_api.h. They only hold settings, which CreatePaddlePredictor reads.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "paddle_place.h"

namespace paddle {
namespace lite_api {

enum class L3CacheSetMethod { kDeviceL3Cache, kDeviceL2Cache, kAbsolute };

// A Paddle model in memory: its program, and its combined weights.
class CxxModelBuffer {
 public:
  CxxModelBuffer() = default;
  CxxModelBuffer(const char* program, size_t program_size, const char* params, size_t params_size)
      : program_(program, program + program_size), params_(params, params + params_size) {}
  CxxModelBuffer(std::string&& program, std::string&& params)
      : program_(std::move(program)), params_(std::move(params)) {}

  const std::string& get_program() const { return program_; }
  const std::string& get_params() const { return params_; }
  bool is_empty() const { return program_.empty(); }

 private:
  std::string program_;
  std::string params_;
};

class ConfigBase {
 public:
  explicit ConfigBase(PowerMode mode = LITE_POWER_NO_BIND, int threads = 1)
      : power_mode_(mode), threads_(threads) {}

  void set_model_dir(const std::string& folder) { model_dir_ = folder; }
  const std::string& model_dir() const { return model_dir_; }
  // Copies the bytes. A model in memory goes before a file, and a file before a folder.
  void set_model_buffer(const char* program, size_t program_size, const char* params,
                        size_t params_size) {
    buffer_ = std::make_shared<CxxModelBuffer>(program, program_size, params, params_size);
  }
  void set_model_buffer(std::shared_ptr<CxxModelBuffer> buffer) { buffer_ = std::move(buffer); }
  const CxxModelBuffer& get_model_buffer() const;
  bool is_model_from_memory() const { return buffer_ != nullptr; }
  bool model_from_memory() const { return buffer_ != nullptr; }

  // The larger of the two counts is used, up to the number of cores.
  void set_threads(int threads) { threads_ = threads; }
  int threads() const { return threads_; }
  void set_x86_math_num_threads(int threads) { math_threads_ = threads; }
  int x86_math_num_threads() const { return math_threads_; }
  void set_x86_math_library_num_threads(int threads) { math_threads_ = threads; }
  int x86_math_library_num_threads() const { return math_threads_; }

  // The rest has no effect: threads are not bound to cores, and everything runs on the CPU.
  void set_power_mode(PowerMode mode) { power_mode_ = mode; }
  PowerMode power_mode() const { return power_mode_; }
  void set_device_id(int id) { device_id_ = id; }
  int get_device_id() const { return device_id_; }
  void add_discarded_pass(const std::string&) {}
  void set_opencl_binary_path_name(const std::string&, const std::string&) {}
  void set_opencl_tune(CLTuneMode = CL_TUNE_NONE, const std::string& = "", const std::string& = "",
                       size_t = 4) {}
  void set_opencl_precision(CLPrecisionType = CL_PRECISION_AUTO) {}
  void set_metal_lib_path(const std::string&) {}
  void set_metal_use_mps(bool) {}
  void set_metal_use_aggressive(bool) {}
  void set_metal_use_memory_reuse(bool) {}
  void set_metal_device(void*) {}
  void set_subgraph_model_cache_dir(const std::string&) {}
  void set_subgraph_model_cache_buffers(const std::string&, const std::vector<char>&,
                                        const std::vector<char>&) {}
  bool check_nnadapter_device_name(const std::string&) const { return false; }
  void set_nnadapter_device_names(const std::vector<std::string>&) {}
  void set_nnadapter_context_properties(const std::string&) {}
  void set_nnadapter_context_callback(int (*)(int, void*)) {}
  void set_nnadapter_model_cache_dir(const std::string&) {}
  void set_nnadapter_model_cache_buffers(const std::string&, const std::vector<char>&) {}
  void set_nnadapter_dynamic_shape_info(
      const std::map<std::string, std::vector<std::vector<int64_t>>>&) {}

 private:
  std::string model_dir_;
  std::shared_ptr<CxxModelBuffer> buffer_;
  PowerMode power_mode_;
  int threads_;
  int math_threads_ = 1;
  int device_id_ = 0;
};

// For a Paddle model. Like MobileConfig, it takes every format that Oarlock reads.
class CxxConfig : public ConfigBase {
 public:
  void set_model_file(const std::string& path) { model_file_ = path; }
  std::string model_file() const { return model_file_; }
  void set_param_file(const std::string& path) { param_file_ = path; }
  std::string param_file() const { return param_file_; }

  // This CPU's best kernels run, whatever the targets. kFP16 on a CPU allows 16-bit arithmetic.
  void set_valid_places(const std::vector<Place>& places) { valid_places_ = places; }
  const std::vector<Place>& valid_places() const { return valid_places_; }

  // Makes SaveOptimizedModel store the weights as int8, or for QUANT_INT16 as float16.
  void set_quant_model(bool quantize) { quant_model_ = quantize; }
  bool quant_model() const { return quant_model_; }
  void set_quant_type(QuantType type) { quant_type_ = type; }
  QuantType quant_type() const { return quant_type_; }

  // The rest has no effect.
  void set_preferred_place(const Place&) {}
  void set_passes_internal(const std::vector<std::string>& = {}) {}
  void set_sparse_model(bool) {}
  void set_sparse_threshold(float) {}
  void set_nnadapter_subgraph_partition_config_path(const std::string&) {}
  void set_nnadapter_subgraph_partition_config_buffer(const std::string&) {}
  void set_nnadapter_mixed_precision_quantization_config_path(const std::string&) {}
  void set_nnadapter_mixed_precision_quantization_config_buffer(const std::string&) {}
  void set_xpu_dev_per_thread(int = 0) {}
  void set_xpu_workspace_l3_size_per_thread(int = 0) {}
  void set_xpu_l3_cache_method(size_t, bool = false) {}

 private:
  std::string model_file_;
  std::string param_file_;
  std::vector<Place> valid_places_;
  bool quant_model_ = false;
  QuantType quant_type_ = QuantType::QUANT_INT16;
};

// For a model in one file, such as .nb or .oar.
class MobileConfig : public ConfigBase {
 public:
  void set_model_from_file(const std::string& path) {
    set_model_buffer(nullptr);
    model_file_ = path;
  }
  const std::string& lite_model_file() const { return model_file_; }
  void set_model_from_buffer(std::string bytes) {
    set_model_buffer(std::make_shared<CxxModelBuffer>(std::move(bytes), std::string()));
  }
  void set_model_from_buffer(const char* bytes, size_t size) {
    set_model_buffer(bytes, size, "", 0);
  }
  const std::string& model_buffer() const { return get_model_buffer().get_program(); }
  const std::string& param_buffer() const { return get_model_buffer().get_params(); }

  // LITE_PRECISION_LOW allows 16-bit arithmetic.
  void set_precision_mode(PrecisionMode mode) { precision_mode_ = mode; }
  PrecisionMode precision_mode() const { return precision_mode_; }
  // Whether a model that was converted for float16 runs here. It does on every CPU.
  bool check_fp16_valid() const { return true; }

  // Has no effect.
  void SetArmL3CacheSize(L3CacheSetMethod = L3CacheSetMethod::kDeviceL3Cache, int = -1) {}

 private:
  std::string model_file_;
  PrecisionMode precision_mode_ = LITE_PRECISION_NORMAL;
};

}  // namespace lite_api
}  // namespace paddle

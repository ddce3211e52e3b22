#pragma once

// The target `opencl`, and how its kernels start their work.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdint>

#include "lite/core/device.h"
#include "lite/core/op_registry.h"
#include "operators/activation_function.h"

LITE_DECLARE_TARGET(kOpenCL, "opencl");

namespace opencl {

// The OpenCL C source of all the kernels.
const char* ProgramSource();

// Throws unless `status` is CL_SUCCESS.
void Check(cl_int status, const char* call);

// The first GPU, or else the first device of any kind, with one queue that works in order.
class Device final : public lite::Device {
 public:
  Device();

  static Device& Get() { return lite::DeviceOf<Device>(TARGET(kOpenCL)); }

  void* Allocate(int64_t bytes) override;
  void Free(void* memory) noexcept override;
  void CopyToDevice(void* to, const void* from, int64_t bytes) override;
  void CopyToHost(void* to, const void* from, int64_t bytes) override;
  void Wait() override;

  cl_command_queue queue() const { return queue_; }
  cl_program program() const { return program_; }

 private:
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  cl_program program_ = nullptr;
};

// A __kernel function of the program. It holds its arguments, so threads cannot share one.
class Function {
 public:
  explicit Function(const char* name);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  ~Function();

  // Queues one work item for each element of `out`. The function takes the number of elements,
  // `out`, and then these arguments.
  template <class... Arguments>
  void Start(lite::Tensor* out, const Arguments&... arguments) {
    next_ = 0;
    Pass(out->numel());
    Pass(out);
    (Pass(arguments), ...);
    Enqueue(out->numel());
  }

 private:
  void Pass(const void* value, size_t bytes);
  void Pass(const lite::Tensor* tensor);  // Null stays null.
  void Pass(int64_t value) { Pass(&value, sizeof(cl_long)); }
  void Pass(float value) { Pass(&value, sizeof(cl_float)); }
  void Pass(const lite::DDim& height_and_width) { Pass(height_and_width.data(), sizeof(cl_long2)); }
  void Pass(const lite::Activation& act);
  void Enqueue(int64_t items);

  cl_command_queue queue_;
  cl_kernel kernel_ = nullptr;
  cl_uint next_ = 0;
};

using FloatKernel = lite::KernelLite<TARGET(kOpenCL), PRECISION(kFloat)>;

}  // namespace opencl

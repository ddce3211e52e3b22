#include "device.h"

#include <array>
#include <string>

namespace opencl {
namespace {

// Every function runs in groups of this size, so a driver compiles it only once.
constexpr size_t kGroupSize = 64;

cl_mem BufferOf(const void* memory) { return static_cast<cl_mem>(const_cast<void*>(memory)); }

cl_device_id FindDevice() {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint count = 0;
  clGetPlatformIDs(platforms.size(), platforms.data(), &count);
  for (const cl_device_type type :
       std::array<cl_device_type, 2>{CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL}) {
    for (size_t i = 0; i < count && i < platforms.size(); ++i) {
      cl_device_id device = nullptr;
      if (clGetDeviceIDs(platforms[i], type, 1, &device, nullptr) == CL_SUCCESS) return device;
    }
  }
  LITE_THROW(kUnsupported, "no OpenCL driver with a device is installed");
}

std::string BuildLog(cl_program program, cl_device_id device) {
  size_t size = 0;
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, ' ');
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  return log;
}

}  // namespace

void Check(cl_int status, const char* call) {
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_INVALID_BUFFER_SIZE)
    LITE_THROW(kLimit, call, " found too little memory on the device");
  LITE_ENSURE(status == CL_SUCCESS, call, " failed with OpenCL error ", status);
}

Device::Device() {
  cl_device_id device = FindDevice();
  cl_int status = CL_SUCCESS;
  context_ = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  Check(status, "clCreateContext");
  queue_ = clCreateCommandQueue(context_, device, 0, &status);
  Check(status, "clCreateCommandQueue");
  const char* source = ProgramSource();
  program_ = clCreateProgramWithSource(context_, 1, &source, nullptr, &status);
  Check(status, "clCreateProgramWithSource");
  status = clBuildProgram(program_, 1, &device, "", nullptr, nullptr);
  LITE_ENSURE(status == CL_SUCCESS, "its kernels do not compile: ", BuildLog(program_, device));
}

void* Device::Allocate(int64_t bytes) {
  cl_int status = CL_SUCCESS;
  cl_mem buffer = clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status);
  Check(status, "clCreateBuffer");
  return buffer;
}

void Device::Free(void* memory) noexcept { clReleaseMemObject(BufferOf(memory)); }

void Device::CopyToDevice(void* to, const void* from, int64_t bytes) {
  Check(clEnqueueWriteBuffer(queue_, BufferOf(to), CL_TRUE, 0, bytes, from, 0, nullptr, nullptr),
        "clEnqueueWriteBuffer");
}

void Device::CopyToHost(void* to, const void* from, int64_t bytes) {
  Check(clEnqueueReadBuffer(queue_, BufferOf(from), CL_TRUE, 0, bytes, to, 0, nullptr, nullptr),
        "clEnqueueReadBuffer");
}

void Device::Wait() { Check(clFinish(queue_), "clFinish"); }

REGISTER_LITE_TARGET(kOpenCL, Device);

Function::Function(const char* name) : queue_(Device::Get().queue()) {
  cl_int status = CL_SUCCESS;
  kernel_ = clCreateKernel(Device::Get().program(), name, &status);
  Check(status, "clCreateKernel");
}

Function::~Function() { clReleaseKernel(kernel_); }

void Function::Pass(const void* value, size_t bytes) {
  Check(clSetKernelArg(kernel_, next_++, bytes, value), "clSetKernelArg");
}

void Function::Pass(const lite::Tensor* tensor) {
  cl_mem buffer = tensor != nullptr ? BufferOf(tensor->raw_data()) : nullptr;
  Pass(static_cast<const void*>(&buffer), sizeof(cl_mem));
}

void Function::Pass(const lite::Activation& act) {
  const std::array constants = {act.alpha, act.beta, act.scale, act.shift};
  Pass(static_cast<int64_t>(act.kind));
  Pass(constants.data(), sizeof(cl_float4));
}

void Function::Enqueue(int64_t items) {
  const auto size = static_cast<size_t>(lite::RoundUp(items, kGroupSize));
  Check(
      clEnqueueNDRangeKernel(queue_, kernel_, 1, nullptr, &size, &kGroupSize, 0, nullptr, nullptr),
      "clEnqueueNDRangeKernel");
}

}  // namespace opencl

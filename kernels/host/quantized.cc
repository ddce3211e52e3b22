#include "operators/quantized.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/host/conv_taps.h"
#include "kernels/host/epilogue.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

using operators::Quantization;
using QuantizedKernel = KernelLite<TARGET(kHost), PRECISION(kAny)>;

// The integers of an 8-bit tensor.
class Steps {
 public:
  explicit Steps(const Tensor& tensor)
      : bytes_(static_cast<const uint8_t*>(tensor.raw_data())),
        is_signed_(tensor.precision() == PRECISION(kInt8)) {}

  int64_t operator[](int64_t i) const {
    return is_signed_ ? static_cast<int8_t>(bytes_[i]) : bytes_[i];
  }

 private:
  const uint8_t* bytes_;
  bool is_signed_;
};

// Out = quantize(act(real(position, index))), where `real` takes about `cost` steps.
void FillQuantized(Tensor& out, const Quantization& coding, const Activation& act, int64_t cost,
                   Workers& workers, FunctionRef<double(int64_t, const DDim&)> real) {
  void* data = out.mutable_raw_data();
  const double scale = coding.scale();
  const int zero = coding.zero();
  ForEachIndex(out.dims(), cost, workers, [&](int64_t position, const DDim& index) {
    const double value = act(real(position, index));
    const double step = std::rint(value / scale) + zero;
    if (out.precision() == PRECISION(kFloat)) {
      static_cast<float*>(data)[position] = static_cast<float>(value);
    } else if (out.precision() == PRECISION(kInt32)) {
      static_cast<int32_t*>(data)[position] = static_cast<int32_t>(static_cast<int64_t>(value));
    } else if (out.precision() == PRECISION(kInt8)) {
      static_cast<int8_t*>(data)[position] = Narrow<int8_t>(step);
    } else {
      static_cast<uint8_t*>(data)[position] = Narrow<uint8_t>(step);
    }
  });
}

class QuantizedConvCompute : public QuantizedKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::QuantizedConvParam>();
    const Window& window = p.window;
    const Steps x(*p.X);
    const Steps w(*p.W);
    const int x_zero = p.x.zero();
    const int64_t channels = p.W->dims()[1];
    const int64_t pixels = window.input.production();
    const int64_t taps = window.kernel.production();
    FillQuantized(*p.Out, p.out, p.act, p.depth, workers(), [&](int64_t position, const DDim& at) {
      const int64_t filter = at[1];
      const int64_t image = (at[0] * p.group + filter / (p.filters / p.group)) * channels * pixels;
      const int w_zero = p.w.zero(filter);
      int64_t sum = 0;
      ForEachConvTap(
          window.kernel, window.input,
          [&](size_t axis, int64_t k) { return window.At(axis, at[2 + axis], k); },
          [&](int64_t pixel, int64_t tap) {
            for (int64_t c = 0; c < channels; ++c) {
              sum += (x[image + c * pixels + pixel] - x_zero) *
                     (w[filter * p.depth + c * taps + tap] - w_zero);
            }
          });
      const double real = static_cast<double>(sum) * p.ScaleOf(filter) + p.BiasOf(filter);
      if (p.Residual == nullptr) return real;
      return real + static_cast<double>(Steps(*p.Residual)[position] - p.residual.zero()) *
                        p.residual.scale();
    });
  }
};

class QuantizedConvTransposeCompute : public QuantizedKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::QuantizedConvTransposeParam>();
    const Window& window = p.window;
    const Steps x(*p.X);
    const Steps w(*p.W);
    const int x_zero = p.x.zero();
    const int64_t channels = p.W->dims()[0] / p.group;
    const int64_t per_group = p.W->dims()[1];
    const int64_t pixels = window.output.production();
    const int64_t taps = window.kernel.production();
    FillQuantized(*p.Out, p.out, p.act, p.depth, workers(), [&](int64_t, const DDim& at) {
      const int64_t filter = at[1];
      const int64_t first = filter / per_group * channels;
      const int w_zero = p.w.zero(filter);
      int64_t sum = 0;
      ForEachTransposedTap(window, at, [&](int64_t pixel, int64_t tap) {
        for (int64_t c = first; c < first + channels; ++c) {
          sum += (x[(at[0] * p.X->dims()[1] + c) * pixels + pixel] - x_zero) *
                 (w[(c * per_group + filter % per_group) * taps + tap] - w_zero);
        }
      });
      return static_cast<double>(sum) * p.ScaleOf(filter) + p.BiasOf(filter);
    });
  }
};

class QuantizedMatMulCompute : public QuantizedKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::QuantizedMatMulParam>();
    const Steps x(*p.X);
    const Steps w(*p.W);
    const int x_zero = p.x.zero();
    FillQuantized(*p.Out, p.out, p.act, p.depth, workers(), [&](int64_t position, const DDim& at) {
      const int64_t n = at.back();
      const int w_zero = p.w.zero(n);
      int64_t sum = 0;
      for (int64_t k = 0; k < p.depth; ++k) {
        sum += (x[position / p.filters * p.depth + k] - x_zero) *
               (w[p.transpose_y ? n * p.depth + k : k * p.filters + n] - w_zero);
      }
      return static_cast<double>(sum) * p.ScaleOf(n) + p.BiasOf(n);
    });
  }
};

class QuantizedBatchMatMulCompute : public QuantizedKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::QuantizedBatchMatMulParam>();
    const Steps x(*p.X);
    const Steps w(*p.W);
    const int x_zero = p.x.zero();
    FillQuantized(*p.Out, p.out, p.act, p.depth, workers(), [&](int64_t, const DDim& at) {
      const DDim matrix = at.Slice(0, p.batch.size());
      const int64_t n = at.back();
      const int64_t row = Dot(matrix, p.x_batch_strides) + at[p.batch.size()] * p.depth;
      const int64_t column = Dot(matrix, p.w_batch_strides) + n;
      const int w_zero = p.w.zero(n);
      int64_t sum = 0;
      for (int64_t k = 0; k < p.depth; ++k) {
        sum += (x[row + k] - x_zero) * (w[column + k * p.filters] - w_zero);
      }
      return static_cast<double>(sum) * p.ScaleOf(n) + p.BiasOf(n);
    });
  }
};

class QuantizedAddCompute : public QuantizedKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::QuantizedAddParam>();
    const auto reader = [&](const Tensor& tensor, const Quantization& coding) {
      return [steps = Steps(tensor), strides = BroadcastStrides(tensor, p.Out->dims()),
              scale = double{coding.scale()}, zero = coding.zero()](const DDim& at) {
        return static_cast<double>(steps[Dot(at, strides)] - zero) * scale;
      };
    };
    const auto x = reader(*p.X, p.x);
    const auto y = reader(p.adds ? *p.Y : *p.X, p.y);
    FillQuantized(*p.Out, p.out, p.act, 1, workers(),
                  [&](int64_t, const DDim& at) { return x(at) + (p.adds ? y(at) : 0); });
  }
};

class QuantizedPoolCompute : public QuantizedKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::QuantizedPoolParam>();
    const Steps x(*p.X);
    const int zero = p.x.zero();
    const double scale = p.x.scale();
    const int64_t pixels = p.window.input.production();
    const int64_t cost = p.window.kernel.production();
    FillQuantized(*p.Out, p.out, {}, cost, workers(), [&](int64_t, const DDim& at) {
      DDim first;
      DDim counts;
      double divisor = 1;
      for (size_t axis = 0; axis < p.window.rank(); ++axis) {
        const auto [start, count, counted] = p.SpanOf(axis, at[2 + axis]);
        first.push_back(start);
        counts.push_back(count);
        divisor *= static_cast<double>(counted);
      }
      const int64_t image = (at[0] * p.X->dims()[1] + at[1]) * pixels;
      int64_t sum = 0;
      double most = -std::numeric_limits<double>::infinity();
      const auto locate = [&](size_t axis, int64_t k) {
        return k < counts[axis] ? first[axis] + k * p.window.dilation[axis] : -1;
      };
      ForEachConvTap(counts, p.window.input, locate, [&](int64_t pixel, int64_t /*tap*/) {
        const int64_t step = x[image + pixel] - zero;
        sum += step;
        most = std::max(most, static_cast<double>(step) * scale);
      });
      const bool is_max = p.kind == operators::PoolParam::Kind::kMax;
      return is_max ? most : static_cast<double>(sum) * scale / std::max(divisor, 1.0);
    });
  }
};

}  // namespace

REGISTER_LITE_KERNEL(quantized_conv, kHost, kAny, kNCHW, QuantizedConvCompute, def).Finalize();
REGISTER_LITE_KERNEL(quantized_conv_transpose, kHost, kAny, kNCHW, QuantizedConvTransposeCompute,
                     def)
    .Finalize();
REGISTER_LITE_KERNEL(quantized_matmul, kHost, kAny, kNCHW, QuantizedMatMulCompute, def).Finalize();
REGISTER_LITE_KERNEL(quantized_batch_matmul, kHost, kAny, kNCHW, QuantizedBatchMatMulCompute, def)
    .Finalize();
REGISTER_LITE_KERNEL(integer_conv, kHost, kAny, kNCHW, QuantizedConvCompute, def).Finalize();
REGISTER_LITE_KERNEL(integer_matmul, kHost, kAny, kNCHW, QuantizedMatMulCompute, def).Finalize();
REGISTER_LITE_KERNEL(integer_batch_matmul, kHost, kAny, kNCHW, QuantizedBatchMatMulCompute, def)
    .Finalize();
REGISTER_LITE_KERNEL(quantized_add, kHost, kAny, kNCHW, QuantizedAddCompute, def).Finalize();
REGISTER_LITE_KERNEL(requantize, kHost, kAny, kNCHW, QuantizedAddCompute, def).Finalize();
REGISTER_LITE_KERNEL(quantized_pool, kHost, kAny, kNCHW, QuantizedPoolCompute, def).Finalize();

}  // namespace lite::kernels::host

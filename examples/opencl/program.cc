// The code that runs on the device. Each work item computes one element of a row-major output.

#include "device.h"

namespace opencl {

const char* ProgramSource() {
  return R"cl(
#define OUTPUT long count, __global float* out
#define INPUT __global const float*
#define ACTIVATION long kind, float4 act
// The last group of work items may reach past the end.
#define THIS_ELEMENT(i) const long i = get_global_id(0); if (i >= count) return

// Unlike clamp and fmax, comparisons let a NaN through.
float clip(float x, float low, float high) {
  x = x < low ? low : x;
  return high < x ? high : x;
}

float sigmoid(float x) { return x < 0 ? exp(x) / (1 + exp(x)) : 1 / (1 + exp(-x)); }

// The cases are those of lite::Activation::Kind, and `act` holds alpha, beta, scale and shift.
float activate(float x, ACTIVATION) {
  switch (kind) {
    case 1: x = x < 0 ? 0 : x; break;
    case 2: x = clip(x, act.x, act.y); break;
    case 3: x = x < 0 ? act.x * x : x; break;
    case 4: x = clip(act.x * x + act.y, 0, 1); break;
    case 5: x *= clip(act.x * x + act.y, 0, 1); break;
    case 6: x = sigmoid(x); break;
    case 7: x *= sigmoid(act.x * x); break;
    case 8: x = isnan(x) ? x : tanh(x); break;
    case 9: x = isinf(x) ? fmax(x, 0) : 0.5f * x * erfc(-x * M_SQRT1_2_F); break;
    case 10: x *= sigmoid(1.59576912f * (x + 0.044715f * x * x * x)); break;
  }
  return act.w == 0 ? act.z * x : fma(act.z, x, act.w);
}

__kernel void activation(OUTPUT, INPUT x, ACTIVATION) {
  THIS_ELEMENT(i);
  out[i] = activate(x[i], kind, act);
}

__kernel void add(OUTPUT, INPUT x, INPUT y) {
  THIS_ELEMENT(i);
  out[i] = x[i] + y[i];
}

__kernel void copy(OUTPUT, INPUT x) {
  THIS_ELEMENT(i);
  out[i] = x[i];
}

// In a pair of sizes, s0 is the height and s1 the width. `channels` are those of one group.
__kernel void conv(OUTPUT, INPUT x, INPUT w, INPUT bias, INPUT residual, long groups, long channels,
                   long filters, long2 in, long2 size, long2 taps, long2 stride, long2 dilation,
                   long2 pad, ACTIVATION) {
  THIS_ELEMENT(i);
  const long plane = i / (size.s0 * size.s1);
  const long filter = plane % filters;
  const long2 corner = (long2)(i / size.s1 % size.s0, i % size.s1) * stride - pad;
  x += (plane / filters * groups + filter / (filters / groups)) * channels * in.s0 * in.s1;
  w += filter * channels * taps.s0 * taps.s1;
  float sum = 0;
  for (long row = 0; row < taps.s0; ++row) {
    for (long column = 0; column < taps.s1; ++column) {
      const long2 at = corner + (long2)(row, column) * dilation;
      if (at.s0 < 0 || at.s0 >= in.s0 || at.s1 < 0 || at.s1 >= in.s1) continue;
      for (long c = 0; c < channels; ++c) {
        sum += x[(c * in.s0 + at.s0) * in.s1 + at.s1] * w[(c * taps.s0 + row) * taps.s1 + column];
      }
    }
  }
  out[i] = activate(sum + (bias ? bias[filter] : 0) + (residual ? residual[i] : 0), kind, act);
}

// The steps go to the next row and the next column of a matrix.
__kernel void matmul(OUTPUT, INPUT x, INPUT y, INPUT bias, INPUT residual, long depth, long columns,
                     long2 x_steps, long2 y_steps, float alpha, ACTIVATION) {
  THIS_ELEMENT(i);
  const long row = i / columns;
  const long column = i % columns;
  float sum = 0;
  for (long k = 0; k < depth; ++k) {
    sum += x[row * x_steps.s0 + k * x_steps.s1] * y[k * y_steps.s0 + column * y_steps.s1];
  }
  out[i] = activate(alpha * sum + (bias ? bias[column] : 0) + (residual ? residual[i] : 0), kind, act);
}

// For each output row, and then each output column, `spans` holds a lite::WindowSpan.
__kernel void pool(OUTPUT, INPUT x, __global const long* spans, long2 in, long2 size, long2 dilation,
                   long is_max) {
  THIS_ELEMENT(i);
  const long3 rows = vload3(i / size.s1 % size.s0, spans);
  const long3 columns = vload3(size.s0 + i % size.s1, spans);
  x += i / (size.s0 * size.s1) * in.s0 * in.s1;
  float result = is_max ? -INFINITY : 0;
  for (long row = 0; row < rows.s1; ++row) {
    for (long column = 0; column < columns.s1; ++column) {
      const float value = x[(rows.s0 + row * dilation.s0) * in.s1 + columns.s0 + column * dilation.s1];
      result = !is_max ? result + value : value > result || isnan(value) ? value : result;
    }
  }
  out[i] = is_max ? result : result / (rows.s2 * columns.s2);
}
)cl";
}

}  // namespace opencl

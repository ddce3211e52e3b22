#include "backends/simd/sequence.h"

#include <algorithm>

#include "backends/simd/activation.h"
#include "backends/simd/reduce.h"
#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

[[gnu::noinline]] void MultiplyRow(int64_t width, float* out, const float* a, const float* b) {
  Map(width, out, [](Vec x, Vec y) { return x * y; }, a, b);
}

// out += a * b
[[gnu::noinline]] void AddProductToRow(int64_t width, float* out, const float* a, const float* b) {
  Map(width, out, [](Vec sum, Vec x, Vec y) { return Fma(x, y, sum); }, out, a, b);
}

// The sink that adds the bias and a product to the gates from `column` on.
Sink GateSink(const CellStep& step, int64_t column, const Activation& act) {
  return Sink{step.gates, step.bias, {step.gates.data, step.gates.pitch}, act}.From(0, column);
}

// out[j] = scale times the fold, over the rows i, of term(i, in[i, j]).
template <class Term, class Fold>
[[gnu::always_inline]] inline void FoldColumns(const float* in, int64_t rows, int64_t width,
                                               float scale, float* out, const Term& term,
                                               const Fold& fold) {
  if (width < kLanes) {
    Vec result = term(0, LoadPartial(in, width));
    for (int64_t i = 1; i < rows; ++i) {
      // Lanes past the row's end may hold later rows, as long as there are some.
      const float* row = in + i * width;
      result =
          fold(result, term(i, (rows - i) * width >= kLanes ? Load(row) : LoadPartial(row, width)));
    }
    return StorePartial(out, result * Splat(scale), width);
  }
  // Two columns of vectors at a time, so that one need not wait for its own result.
  for (int64_t start = 0; start < width; start += 2 * kLanes) {
    const int64_t left = Overlapped(start, width);
    const int64_t right = Overlapped(start + kLanes, width);
    Vec a = term(0, Load(in + left));
    Vec b = term(0, Load(in + right));
    for (int64_t i = 1; i < rows; ++i) {
      a = fold(a, term(i, Load(in + i * width + left)));
      b = fold(b, term(i, Load(in + i * width + right)));
    }
    Store(out + left, a * Splat(scale));
    Store(out + right, b * Splat(scale));
  }
}

}  // namespace

void GruStep(const CellStep& step, const PackedMatrix& gate_weights,
             const PackedMatrix& candidate_weights, bool origin_mode, Workers& workers) {
  const int64_t d = step.width;
  const Rows reset = step.gates.From(0, d);
  Gemm(step.rows, {step.hidden.data, step.hidden.pitch}, gate_weights, GateSink(step, 0, step.gate),
       workers);
  const Sink sink = GateSink(step, 2 * d, step.candidate);
  if (step.reset_after) {
    Gemm(step.rows, {step.hidden.data, step.hidden.pitch}, candidate_weights,
         {step.cell, sink.bias}, workers);
    for (int64_t i = 0; i < step.rows; ++i) AddProductToRow(d, sink.out[i], reset[i], step.cell[i]);
    Activate(step.candidate, sink.out, step.rows, d);
  } else {
    for (int64_t i = 0; i < step.rows; ++i) MultiplyRow(d, reset[i], reset[i], step.hidden[i]);
    Gemm(step.rows, {reset.data, reset.pitch}, candidate_weights, sink, workers);
  }
  for (int64_t i = 0; i < step.rows; ++i) {
    float* hidden = step.hidden[i];
    const float* candidate = step.gates[i] + 2 * d;
    Map(
        d, hidden, [](Vec update, Vec from, Vec to) { return Fma(update, to - from, from); },
        step.gates[i], origin_mode ? candidate : hidden, origin_mode ? hidden : candidate);
  }
}

void LstmStep(const CellStep& step, const PackedMatrix& weights, const float* peepholes,
              const Activation& squash, Workers& workers, LstmOrder order) {
  const int64_t d = step.width;
  const Rows candidate = step.gates.From(0, order.candidate * d);
  const Rows input = step.gates.From(0, order.input * d);
  const Rows forget = step.gates.From(0, order.forget * d);
  const Rows output = step.gates.From(0, order.output * d);
  const auto peephole = [&](int gate) { return peepholes + (gate - order.input) * d; };
  Gemm(step.rows, {step.hidden.data, step.hidden.pitch}, weights, GateSink(step, 0, {}), workers);
  for (int64_t i = 0; peepholes != nullptr && i < step.rows; ++i) {
    AddProductToRow(d, input[i], peepholes, step.cell[i]);
    AddProductToRow(d, forget[i], peephole(order.forget), step.cell[i]);
  }
  Activate(step.candidate, candidate, step.rows, d);
  Activate(step.gate, input, step.rows, d);
  Activate(step.gate, forget, step.rows, d);
  for (int64_t i = 0; i < step.rows; ++i) {
    MultiplyRow(d, step.cell[i], step.cell[i], forget[i]);
    AddProductToRow(d, step.cell[i], input[i], candidate[i]);
    if (peepholes != nullptr) AddProductToRow(d, output[i], peephole(order.output), step.cell[i]);
  }
  Activate(step.gate, output, step.rows, d);
  Activate(squash, {step.cell.data, step.cell.pitch}, step.hidden, step.rows, d);
  for (int64_t i = 0; i < step.rows; ++i) MultiplyRow(d, step.hidden[i], step.hidden[i], output[i]);
}

void FoldRows(RowFold fold, const float* in, int64_t rows, int64_t width, float scale, float* out) {
  const auto term = [](int64_t /*row*/, Vec x) { return x; };
  if (fold == RowFold::kSum && rows > 256) {  // It sums in blocks.
    ReduceColumns(Reduction::kSum, {in, width}, rows, width, out);
    Map(width, out, [=](Vec sum) { return sum * Splat(scale); }, out);
    return;
  }
  if (fold == RowFold::kSum) {
    FoldColumns(in, rows, width, scale, out, term, [](Vec a, Vec b) { return a + b; });
    return;
  }
  // The least is minus the greatest of the negatives.
  const float sign = fold == RowFold::kMax ? 1 : -1;
  FoldColumns(
      in, rows, width, scale * sign, out, [=](int64_t /*row*/, Vec x) { return x * Splat(sign); },
      [](Vec most, Vec x) { return MaxKeepingNan(x, most); });
}

void MaxPlusProduct(const float* before, const float* moves, int64_t size, float* best) {
  FoldColumns(
      moves, size, size, 1, best, [=](int64_t from, Vec x) { return x + Splat(before[from]); },
      [](Vec a, Vec b) { return IfLess(a, b, b, a); });
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

#pragma once

// Arithmetic on the sequences of a ragged batch.

#include <cstdint>

#include "backends/simd/gemm.h"

namespace lite::simd::inline LITE_ISA {

// One step of some sequences, each of which has a row here. `gates` comes with the projected input
// in it, and is used up. See operators/sequence_model.h for the formulas.
struct CellStep {
  int64_t rows = 0;
  int64_t width = 0;
  Rows gates;
  Rows hidden;
  Rows cell;                    // An LSTM's state, and scratch for `reset_after`.
  const float* bias = nullptr;  // May be null.
  Activation gate;
  Activation candidate;
  bool reset_after = false;  // A GRU's reset gate scales the product with the state, and its bias.
};

// Where each of an LSTM's gates is in a row, in widths. The peepholes are in the same order, and
// the input gate's come first.
struct LstmOrder {
  int candidate = 0;
  int input = 1;
  int forget = 2;
  int output = 3;
};

void GruStep(const CellStep& step, const PackedMatrix& gate_weights,
             const PackedMatrix& candidate_weights, bool origin_mode, Workers& workers);

// `peepholes` may be null.
void LstmStep(const CellStep& step, const PackedMatrix& weights, const float* peepholes,
              const Activation& squash, Workers& workers, LstmOrder order = {});

enum class RowFold : uint8_t { kSum, kMax, kMin };

// Folds `rows` >= 1 adjacent rows into one, and multiplies that by `scale`.
void FoldRows(RowFold fold, const float* in, int64_t rows, int64_t width, float scale, float* out);

// best[k] = the greatest of before[from] + moves[from, k], for a square matrix `moves`.
void MaxPlusProduct(const float* before, const float* moves, int64_t size, float* best);

}  // namespace lite::simd::inline LITE_ISA

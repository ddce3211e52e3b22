#include "kernels/simd/product.h"

#include <algorithm>

#include "backends/simd/activation.h"
#include "backends/simd/binary.h"

namespace lite::simd::inline LITE_ISA {

void ProductKernel::PrepareForRun() {
  weight_dims_ = weights().dims();
  if (weights().is_constant()) {
    packed_ = Share([&] {
      const DenormalScope flush(Denormals::kFlush);
      multiplier_ = MultiplierFor(multiplier_, weights(), RowAxis());
      PackedWeights packed{{}, multiplier_};
      packed.floats.Resize({SetUp()});
      PackWeights(packed.floats.mutable_data<float>());
      return packed;
    });
    multiplier_ = packed_->multiplier;
  }
  packed_floats_ = SetUp();
}

void ProductKernel::ReInitWhenNeeded() {
  if (weights().dims() != weight_dims_) {
    packed_floats_ = SetUp();
    weight_dims_ = weights().dims();
  }
  const operators::Epilogue& p = epilogue();
  product_.Resize(p.product_dims);
  product_.set_precision(PRECISION(kFloat));
  product_.set_layout(p.Out->layout());
  packed_offset_ = RoundUp(Plan(), 16);
  // Even weights without values get a place, since the routines count on from it.
  const int64_t room = RoundUp(std::max<int64_t>(packed_floats_, 1), 16);
  product_offset_ = CheckedAdd(packed_offset_, packed_ != nullptr ? 0 : room);
  const int64_t floats = CheckedAdd(product_offset_, p.ResidualFits() ? 0 : product_.numel());
  RequestScratch(CheckedMul(floats, sizeof(float)));
}

void ProductKernel::Run() {
  const operators::Epilogue& p = epilogue();
  auto* memory = scratch<float>();
  const float* packed =
      packed_ != nullptr ? packed_->floats.data<float>() : memory + packed_offset_;

  Sink sink{.out = {}, .bias = p.Bias != nullptr ? p.Bias->data<float>() : nullptr};
  if (p.ResidualFits()) {
    sink.out = {p.Out->mutable_data<float>(), PitchOf(*p.Out)};
    if (p.Residual != nullptr) sink.residual = {p.Residual->data<float>(), PitchOf(*p.Residual)};
    sink.act = p.act;
  } else {
    sink.out = {memory + product_offset_, PitchOf(product_)};
  }
  {
    const DenormalScope flush(Denormals::kFlush);
    if (packed_ == nullptr) PackWeights(memory + packed_offset_);
    Compute(packed, sink, memory);
  }
  if (!p.ResidualFits()) AddBroadcastResidual();
}

void ProductKernel::AddBroadcastResidual() {
  const operators::Epilogue& p = epilogue();
  Tensor& out = *p.Out;
  const DDim& dims = out.dims();
  BinaryLoop(dims, BroadcastStrides(product_, dims), BroadcastStrides(*p.Residual, dims),
             out.strides())
      .Add(scratch<float>() + product_offset_, p.Residual->data<float>(), out.mutable_data<float>(),
           workers());
  if (p.act.IsIdentity()) return;
  const RowShape shape = RowShapeOf(out);
  Activate(p.act, {out.mutable_data<float>(), RowPitch(out)}, shape.rows, shape.width);
}

}  // namespace lite::simd::inline LITE_ISA

#include "lite/api/ragged.h"

#include <algorithm>
#include <cstring>

#include "lite/core/visit_type.h"

namespace lite {
namespace {

// An input that is declared as [batch, length, ...], and given as [tokens, ...] with a LoD. Ids may
// also be a column, as Paddle has them, unless the mask's shape shows that to be a padded batch.
bool HoldsSequences(const TensorInfo& info, const Tensor& tensor, const Tensor& mask) {
  if (tensor.lod().empty() || !info.dims || info.dims->rank() < 2 || (*info.dims)[1] != -1)
    return false;
  const bool is_column = info.dims->rank() == 2 && tensor.rank() == 2 && tensor.dims()[1] == 1;
  const bool is_masked = mask.has_data() && mask.dims() == tensor.dims();
  return (is_column && !is_masked) || tensor.rank() == info.dims->rank() - 1;
}

// Calls copy(padded offset, ragged offset, bytes) for each sequence.
template <class Copy>
void ForEachSequence(const LoD::Level& offsets, const Tensor& padded, Copy copy) {
  const auto token = static_cast<size_t>(BytesOf(padded.precision(), padded.dims().count(2)));
  const auto row = token * static_cast<size_t>(padded.dims()[1]);
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    const auto bytes = static_cast<size_t>(offsets[i + 1] - offsets[i]) * token;
    if (bytes != 0) copy(i * row, static_cast<size_t>(offsets[i]) * token, bytes);
  }
}

Tensor Padded(const Tensor& ragged, const LoD::Level& offsets, const DDim& dims,
              int64_t max_bytes) {
  if (BytesOf(ragged.precision(), dims.production()) > max_bytes) {
    LITE_THROW(kLimit, "the sequences make a batch of shape ", dims,
               ", which is above the limit max_memory_bytes of ", max_bytes);
  }
  Tensor padded(ragged.precision(), dims);
  auto* to = static_cast<std::byte*>(padded.mutable_raw_data());
  const auto* from = static_cast<const std::byte*>(ragged.raw_data());
  ForEachSequence(offsets, padded, [&](size_t padded_at, size_t ragged_at, size_t bytes) {
    std::memcpy(to + padded_at, from + ragged_at, bytes);
  });
  return padded;
}

Tensor OnesOf(PrecisionType precision, int64_t count) {
  Tensor ones(precision, {count});
  VisitType<kAllTypes>(precision, [&]<class T>() {
    std::ranges::fill(ones.mutable_values<T>(), static_cast<T>(1.0F));
  });
  return ones;
}

}  // namespace

bool RaggedBatch::IsGiven(const Signature& signature, Inputs input) {
  const Tensor& mask = input(signature.padding.mask_input);
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    if (HoldsSequences(signature.inputs[i], input(i), mask)) return true;
  }
  return false;
}

RaggedBatch::RaggedBatch(const Signature& signature, size_t mask, Inputs input, int64_t max_bytes) {
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    const Tensor& given = given_.emplace_back(input(i));
    inputs_.push_back(&input(i));
    if (!HoldsSequences(signature.inputs[i], given, input(mask))) continue;
    try {
      LITE_ENSURE(i != mask, "is the mask, which the LoD of the other inputs takes the place of");
      LITE_ENSURE(given.has_data(), "has no data for ", given);
      given.lod().Validate(given.dims()[0]);
      LITE_ENSURE(lod_.empty() || lod_ == given.lod(), "has another LoD than the input before it");
    } catch (const Error& error) {
      throw error.In(StrCat("input \"", signature.inputs[i].name, "\""));
    }
    lod_ = given.lod();
  }

  const LoD::Level& offsets = lod_.back();
  DDim batch{std::ssize(offsets) - 1, 1};
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    batch[1] = std::max(batch[1], static_cast<int64_t>(offsets[i + 1] - offsets[i]));
  }
  if (signature.ranges[mask]) batch[1] = std::max(batch[1], signature.ranges[mask]->min[1]);
  batch_ = batch;

  std::vector<Tensor> padded = given_;
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    const TensorInfo& info = signature.inputs[i];
    if (!HoldsSequences(info, given_[i], given_[mask])) continue;
    DDim dims = batch;
    if (info.dims->rank() > 2) dims.Append(given_[i].dims().Slice(1));
    padded[i] = Padded(given_[i], offsets, dims, max_bytes);
  }
  const auto tokens = static_cast<int64_t>(offsets.back());
  padded[mask] =
      Padded(OnesOf(signature.inputs[mask].precision, tokens), offsets, batch, max_bytes);
  for (size_t i = 0; i < signature.inputs.size(); ++i) input(i) = padded[i];
}

RaggedBatch::~RaggedBatch() {
  for (size_t i = 0; i < inputs_.size(); ++i) *inputs_[i] = given_[i];
}

Tensor RaggedBatch::Unpad(const Tensor& padded) const {
  if (padded.dims().Slice(0, 2) != batch_) return padded;
  const LoD::Level& offsets = lod_.back();
  DDim dims = padded.dims().Slice(1);
  dims[0] = static_cast<int64_t>(offsets.back());
  Tensor ragged(padded.precision(), dims);
  ragged.set_lod(lod_);
  auto* to = static_cast<std::byte*>(ragged.mutable_raw_data());
  const auto* from = static_cast<const std::byte*>(padded.raw_data());
  ForEachSequence(offsets, padded, [&](size_t padded_at, size_t ragged_at, size_t bytes) {
    std::memcpy(to + ragged_at, from + padded_at, bytes);
  });
  return ragged;
}

}  // namespace lite

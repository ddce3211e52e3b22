#include "lite/api/signature.h"

#include <algorithm>

#include "lite/core/names.h"
#include "lite/graph/graph.h"

namespace lite {
namespace {

TensorInfo InfoOf(const std::string& name, const Value& value) {
  return {name, value.precision, value.dims, value.dim_names};
}

// [batch,3,?,?]
std::string DeclaredShape(const TensorInfo& info, const DDim& dims) {
  Strings sizes;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const bool named = axis < info.dim_names.size() && !info.dim_names[axis].empty();
    const std::string unknown = named ? info.dim_names[axis] : "?";
    sizes.push_back(dims[axis] >= 0 ? StrCat(dims[axis]) : unknown);
  }
  return StrCat(sizes);
}

void CheckDeclaredShape(const TensorInfo& info, const DDim& dims) {
  const auto fits = [](int64_t declared, int64_t size) { return declared < 0 || declared == size; };
  LITE_ENSURE(!info.dims || std::ranges::equal(*info.dims, dims, fits), "has shape ", dims,
              ", but the model expects ", DeclaredShape(info, *info.dims));
}

bool IsWithin(const DDim& low, const DDim& dims, const DDim& high) {
  return std::ranges::equal(low, dims, std::less_equal()) &&
         std::ranges::equal(dims, high, std::less_equal());
}

}  // namespace

Signature::Signature(const Graph& graph, const std::map<std::string, ShapeRange>& stated_ranges)
    : has_stated_ranges(!stated_ranges.empty()) {
  for (const ValueId id : graph.inputs()) {
    const std::optional<DDim>& dims = graph.value(id).dims;
    inputs.push_back(InfoOf(graph.value(id).name, graph.value(id)));
    ranges.emplace_back();
    if (dims && std::ranges::all_of(*dims, [](int64_t size) { return size >= 0; })) {
      ranges.back() = ShapeRange{*dims, *dims, *dims};
    }
  }
  for (const Graph::Output& output : graph.outputs()) {
    outputs.push_back(InfoOf(output.name, graph.value(output.value)));
  }
  for (const auto& [name, range] : stated_ranges) {
    const size_t index = IndexOf(inputs, name, "input");
    try {
      const DDim zeros = DDim::Filled(range.min.size(), 0);
      LITE_ENSURE(IsWithin(zeros, range.min, range.opt) && IsWithin(zeros, range.opt, range.max),
                  "needs 0 <= min <= opt <= max on every axis, but they are ", range.min, ", ",
                  range.opt, " and ", range.max);
      CheckDeclaredShape(inputs[index], range.min);
      CheckDeclaredShape(inputs[index], range.max);
    } catch (const Error& error) {
      throw error.In(StrCat("the shape range of input \"", name, "\""));
    }
    ranges[index] = range;
  }
}

void Signature::CheckInput(size_t index, const Tensor& tensor) const {
  const TensorInfo& info = inputs[index];
  const std::optional<ShapeRange>& range = ranges[index];
  try {
    LITE_ENSURE(tensor.precision() != PRECISION(kAny), "has not been set");
    LITE_ENSURE(info.precision == PRECISION(kAny) || info.precision == tensor.precision(), "is ",
                tensor.precision(), ", but the model expects ", info.precision);
    CheckDeclaredShape(info, tensor.dims());
    LITE_ENSURE(!range || IsWithin(range->min, tensor.dims(), range->max), "has shape ",
                tensor.dims(), ", outside its range from ", range->min, " to ", range->max);
    LITE_ENSURE(tensor.layout() == DATALAYOUT(kNCHW), "must be row-major");
    if (!tensor.lod().empty()) {
      LITE_ENSURE(tensor.rank() > 0, "is a scalar, which cannot have a LoD");
      tensor.lod().Validate(tensor.dims()[0]);
    }
  } catch (const Error& error) {
    throw error.In(StrCat("input \"", info.name, "\""));
  }
}

std::vector<std::string> NamesOf(const std::vector<TensorInfo>& tensors) {
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const TensorInfo& info : tensors) names.push_back(info.name);
  return names;
}

size_t IndexOf(const std::vector<TensorInfo>& tensors, std::string_view name, const char* side) {
  const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
  if (found != tensors.end()) return found - tensors.begin();
  const std::vector<std::string> names = NamesOf(tensors);
  return IndexOfName(std::vector<std::string_view>(names.begin(), names.end()), name, side);
}

}  // namespace lite

#include "operators/window.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace lite::operators {
namespace {

using AutoPad = WindowAttrs::AutoPad;

constexpr std::array<std::string_view, 6> kAutoPadNames = {
    "explicit", "valid", "same_upper", "same_lower", "same_kernel", "same_as_conv"};

// Keeps every product of two window numbers inside 64 bits.
constexpr int64_t kMaxWindowNumber = (int64_t{1} << 31) - 1;

void CheckWindowRange(const char* name, std::span<const int64_t> values, int64_t least) {
  for (const int64_t value : values) {
    LITE_ENSURE(value >= least && value <= kMaxWindowNumber, name, " ", values, " must be from ",
                least, " to ", kMaxWindowNumber);
  }
}

DDim PerSpatialAxis(const char* name, const Ints& values, size_t rank, int64_t least) {
  CheckWindowRange(name, values, least);
  if (values.size() <= 1) return DDim::Filled(rank, values.empty() ? least : values[0]);
  LITE_ENSURE(values.size() == rank, name, " ", values, " has ", values.size(),
              " values, but the input has ", rank, " spatial axes");
  return values;
}

// Everything but the sizes and the automatic padding.
Window StatedWindow(const WindowAttrs& attrs, const DDim& kernel) {
  const size_t rank = kernel.size();
  CheckWindowRange("the window's size", kernel, 1);
  Window window;
  window.kernel = kernel;
  window.stride = PerSpatialAxis("strides", attrs.strides, rank, 1);
  window.dilation = PerSpatialAxis("dilations", attrs.dilations, rank, 1);

  const Ints& pads = attrs.pads;
  // Exporters write all-zero pads beside auto_pad, and mean nothing by them.
  LITE_ENSURE(attrs.auto_pad == AutoPad::kExplicit ||
                  std::ranges::all_of(pads, [](int64_t pad) { return pad == 0; }),
              "pads ", pads, " cannot be given together with auto_pad ",
              kAutoPadNames[static_cast<size_t>(attrs.auto_pad)]);
  if (pads.size() == 2 * rank) {
    CheckWindowRange("pads", pads, 0);
    window.pad_begin = std::span(pads).first(rank);
    window.pad_end = std::span(pads).last(rank);
  } else {
    window.pad_begin = window.pad_end = PerSpatialAxis("pads", pads, rank, 0);
  }
  return window;
}

void SplitPadding(Window& window, size_t axis, int64_t total, bool larger_first) {
  const int64_t smaller = total >> 1;  // Rounds down below zero too.
  window.pad_begin[axis] = larger_first ? total - smaller : smaller;
  window.pad_end[axis] = total - window.pad_begin[axis];
}

bool KeepsSize(AutoPad mode) { return mode == AutoPad::kSameUpper || mode == AutoPad::kSameLower; }

// Pads so that a convolution gives one output for each stride of `size`, rounded up.
void PadToSame(Window& window, size_t axis, int64_t size, bool larger_first) {
  const int64_t stride = window.stride[axis];
  const int64_t total = (CeilDiv(size, stride) - 1) * stride + window.Extent(axis) - size;
  SplitPadding(window, axis, std::max<int64_t>(total, 0), larger_first);
}

}  // namespace

void WindowAttrs::Describe(Fields& f) {
  f.Attr("kernel_shape", kernel_shape);
  f.Attr("strides", strides);
  f.Attr("dilations", dilations);
  f.Attr("pads", pads);
  f.Attr("auto_pad", auto_pad, kAutoPadNames);
}

Window WindowAttrs::Resolve(const DDim& input, const DDim& kernel, bool ceil_mode,
                            bool may_overhang, bool always_rounds_up) const {
  Window window = StatedWindow(*this, kernel);
  window.input = input;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const int64_t stride = window.stride[axis];
    const int64_t extent = window.Extent(axis);
    if (KeepsSize(auto_pad) || auto_pad == AutoPad::kSameAsConv) {
      PadToSame(window, axis, input[axis], auto_pad == AutoPad::kSameLower);
      if (!ceil_mode || !always_rounds_up) {
        window.output.push_back(CeilDiv(input[axis], stride));
        continue;
      }
    }
    if (auto_pad == AutoPad::kSameKernel) SplitPadding(window, axis, extent - 1, true);

    const int64_t padded = input[axis] + window.pad_begin[axis] + window.pad_end[axis];
    // ONNX's formula for VALID gives the same size with and without ceil_mode.
    const bool round_up = ceil_mode && (always_rounds_up || auto_pad != AutoPad::kValid);
    const int64_t room = padded - extent + (round_up ? stride - 1 : 0);
    LITE_ENSURE(room >= 0 || (may_overhang && room > -stride && input[axis] > 0),
                "the window spans ", extent, " (size ", kernel, ", dilations ", window.dilation,
                "), but spatial axis ", axis, " has only ", padded, " with its padding");
    int64_t output = room / stride + 1;
    // Rounding up must not make a window that starts in the end padding.
    if (round_up && !always_rounds_up && window.At(axis, output - 1, 0) >= input[axis]) --output;
    window.output.push_back(output);
  }
  return window;
}

SymbolicShape WindowAttrs::OpenOutput(const SymbolicShape& input, bool ceil_mode) const {
  // A window that does not fit is an error, so only an empty input can give an empty output.
  const bool never_empty = !KeepsSize(auto_pad) && auto_pad != AutoPad::kSameAsConv && !ceil_mode;
  SymbolicShape output;
  for (const SymbolicSize size : input)
    output.push_back(SymbolicSize::Unknown(never_empty || size.IsPositive()));
  return output;
}

Window WindowAttrs::ResolveTransposed(const DDim& input, const DDim& kernel,
                                      const Ints& output_padding, const Ints& output_shape) const {
  const size_t rank = input.size();
  Window window = StatedWindow(*this, kernel);
  window.output = input;
  const DDim extra = PerSpatialAxis("output_padding", output_padding, rank, 0);
  LITE_ENSURE(
      output_shape.empty() || output_shape.size() == rank || output_shape.size() == rank + 2,
      "output_shape ", output_shape, " does not fit an input with ", rank, " spatial axes");
  const auto wanted = std::span(output_shape).last(std::min(rank, output_shape.size()));
  CheckWindowRange("output_shape", wanted, 1);

  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t stride = window.stride[axis];
    LITE_ENSURE(extra[axis] < std::max(stride, window.dilation[axis]), "output_padding ", extra,
                " must be less than strides ", window.stride, " or dilations ", window.dilation);
    const int64_t full =
        CheckedAdd(CheckedMul(input[axis] - 1, stride), window.Extent(axis) + extra[axis]);
    const bool larger_first = auto_pad != AutoPad::kSameUpper;
    if (!wanted.empty()) {
      // An output beyond the kernel's reach grows at its end, as with output_padding.
      SplitPadding(window, axis, std::max<int64_t>(full - wanted[axis], 0), larger_first);
      window.pad_end[axis] = full - wanted[axis] - window.pad_begin[axis];
    } else if (KeepsSize(auto_pad)) {
      SplitPadding(window, axis, full - CheckedMul(input[axis], stride), larger_first);
    } else if (auto_pad == AutoPad::kSameKernel) {
      SplitPadding(window, axis, window.Extent(axis) - 1, true);
    } else if (auto_pad == AutoPad::kSameAsConv) {
      PadToSame(window, axis, input[axis], false);
    }
    const int64_t size = CheckedAdd(full, -window.pad_begin[axis] - window.pad_end[axis]);
    LITE_ENSURE(size >= 1, "pads ", window.pad_begin, " and ", window.pad_end,
                " leave nothing of the ", full, " outputs on spatial axis ", axis);
    window.input.push_back(size);
  }
  return window;
}

}  // namespace lite::operators

#include "tools/oarlock/picture.h"

#include <gflags/gflags.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <utility>
#include <vector>

#include "lite/api/image.h"
#include "tools/oarlock/orientation.h"
#include "tools/oarlock/text.h"

DEFINE_string(resize, "",
              "Scales a picture to H,W, or its short side to N. Default: to the model.");
DEFINE_string(crop, "", "Then keeps the middle H,W. Default: the model's size, if that is fixed.");
DEFINE_string(mean, "0", "Subtracted from each channel: one number, or one for each.");
DEFINE_string(std, "1", "Then divides each channel.");
DEFINE_double(pixel_max, 1, "What a pixel of 255 counts as, before --mean and --std.");
DEFINE_bool(bgr, false, "Gives the model blue first. --mean and --std follow the model's order.");

namespace lite::cli {
namespace {

constexpr int64_t kMaxPixels = int64_t{1} << 28;

// Where a model's input keeps the picture's axes. Sizes that are not fixed are -1.
struct PictureAxes {
  int rank = 4;
  bool channels_last = false;
  int channels = 3;
  PictureSize size;
};

PictureAxes AxesOf(const TensorInfo& input) {
  if (!input.dims) return {};
  const DDim dims = UsualDims(input);
  const int rank = dims.rank();
  const auto is_channels = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
  if (rank == 2) return {rank, false, 1, {dims[0], dims[1]}};
  if (rank >= 3 && std::all_of(dims.begin(), dims.end() - 3,
                               [](int64_t size) { return size == 1 || size == -1; })) {
    const DDim last = dims.Slice(rank - 3);
    if (is_channels(last[0])) return {rank, false, static_cast<int>(last[0]), {last[1], last[2]}};
    if (is_channels(last[2])) return {rank, true, static_cast<int>(last[2]), {last[0], last[1]}};
    if (last[0] == -1) return {rank, false, 3, {last[1], last[2]}};
  }
  LITE_THROW(kInvalid, "it is one picture of 1, 3 or 4 channels, but input \"", input.name,
             "\" has shape ", dims);
}

void CheckSize(const PictureSize& size) {
  LITE_ENSURE(size.height > 0 && size.width > 0 && size.height <= kMaxPixels / size.width,
              "a picture must have between 1 and ", kMaxPixels, " pixels, not ", size.height, "x",
              size.width);
}

Picture Decode(std::string_view file, int channels) {
  LITE_ENSURE(std::in_range<int>(file.size()), "it is too large for a picture");
  const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
  const auto length = static_cast<int>(file.size());
  int width = 0;
  int height = 0;
  int stored = 0;
  if (stbi_info_from_memory(bytes, length, &width, &height, &stored) != 0) {
    CheckSize({height, width});
  }
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(bytes, length, &width, &height, &stored, channels), stbi_image_free);
  const char* reason = stbi_failure_reason();
  LITE_ENSURE(pixels != nullptr, "the picture cannot be decoded: ", reason ? reason : "damaged");
  return {{height, width}, channels, {pixels.get(), pixels.get() + width * height * channels}};
}

Picture Resize(const Picture& from, const PictureSize& size) {
  if (size.height == from.size.height && size.width == from.size.width) return from;
  CheckSize(size);
  Picture to{size, from.channels, std::vector<uint8_t>(size.height * size.width * from.channels)};
  // An antialiased bilinear filter, which is what most models were trained with.
  const int resized = stbir_resize_uint8_generic(
      from.pixels.data(), from.size.width, from.size.height, 0, to.pixels.data(), size.width,
      size.height, 0, from.channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
      STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr);
  if (resized == 0) LITE_THROW(kLimit, "there is no memory to resize the picture");
  return to;
}

Picture CropMiddle(const Picture& from, const PictureSize& size) {
  LITE_ENSURE(size.height <= from.size.height && size.width <= from.size.width, "the picture is ",
              from.size.height, "x", from.size.width, " after resizing, too small to crop to ",
              size.height, "x", size.width, "; raise --resize");
  Picture to{size, from.channels, {}};
  const int64_t top = (from.size.height - size.height) / 2;
  const int64_t left = (from.size.width - size.width) / 2;
  for (int64_t y = top; y < top + size.height; ++y) {
    const uint8_t* row = from.pixels.data() + (y * from.size.width + left) * from.channels;
    to.pixels.insert(to.pixels.end(), row, row + size.width * from.channels);
  }
  return to;
}

// "N", "H,W" or "HxW".
std::vector<int64_t> ParsePictureSize(std::string text, std::string_view flag) {
  std::ranges::replace(text, 'x', ',');
  std::vector<int64_t> sizes = ParseSizes(text, flag);
  LITE_ENSURE(sizes.size() <= 2, flag, " takes N or H,W");
  if (!sizes.empty()) CheckSize({sizes.front(), sizes.back()});
  return sizes;
}

// `fixed`, with its free sides from `other`.
PictureSize Complete(const PictureSize& fixed, const PictureSize& other) {
  return {fixed.height >= 0 ? fixed.height : other.height,
          fixed.width >= 0 ? fixed.width : other.width};
}

Picture Fit(const Picture& picture, const PictureSize& model) {
  const std::vector<int64_t> resize = ParsePictureSize(FLAGS_resize, "--resize");
  const std::vector<int64_t> crop = ParsePictureSize(FLAGS_crop, "--crop");
  PictureSize size = crop.empty() ? Complete(model, picture.size) : picture.size;
  if (resize.size() == 2) size = {resize[0], resize[1]};
  if (resize.size() == 1) {
    const int64_t side = std::min(picture.size.height, picture.size.width);
    size = {picture.size.height * resize[0] / side, picture.size.width * resize[0] / side};
  }
  return CropMiddle(Resize(picture, size),
                    crop.empty() ? Complete(model, size) : PictureSize{crop.front(), crop.back()});
}

std::vector<float> PerChannel(const std::string& text, std::string_view flag, int channels) {
  std::vector<float> values = ParseReals(text, flag);
  if (values.size() == 1) values.resize(channels, values[0]);
  LITE_ENSURE(std::cmp_equal(values.size(), channels), flag, " has ", values.size(),
              " numbers, but the model takes ", channels, " channels");
  return values;
}

// Floats in the order [channel, pixel].
Tensor Normalize(const Picture& picture) {
  std::vector<float> mean = PerChannel(FLAGS_mean, "--mean", picture.channels);
  std::vector<float> deviation = PerChannel(FLAGS_std, "--std", picture.channels);
  LITE_ENSURE(std::ranges::count(deviation, 0.0F) == 0, "--std may not hold 0");
  LITE_ENSURE(FLAGS_pixel_max > 0, "--pixel_max must be above 0");
  LITE_ENSURE(std::ranges::max(mean) <= FLAGS_pixel_max, "--mean is beyond ", FLAGS_pixel_max,
              ", the brightest pixel; for a mean out of 255, add --pixel_max=255");
  for (float& value : mean) value *= 255 / FLAGS_pixel_max;
  for (float& value : deviation) value *= 255 / FLAGS_pixel_max;
  const auto [height, width] = picture.size;
  Tensor tensor;
  ImageToTensor({picture.pixels, height, width, picture.channels}, {mean, deviation}, tensor);
  tensor.Resize({picture.channels, height * width});
  return tensor;
}

template <class T>
Tensor Transposed(const Tensor& matrix) {
  const int64_t rows = matrix.dims()[0];
  const int64_t columns = matrix.numel() / rows;
  Tensor result(matrix.precision(), {columns, rows});
  const T* in = matrix.data<T>();
  T* out = result.mutable_data<T>();
  for (int64_t i = 0; i < matrix.numel(); ++i) out[i] = in[i % rows * columns + i / rows];
  return result;
}

}  // namespace

DDim UsualDims(const TensorInfo& input) {
  DDim dims = *input.dims;
  for (size_t axis = 1; axis < std::min(dims.size(), input.dim_names.size()); ++axis) {
    const std::string& name = input.dim_names[axis];
    if (dims[axis] != -1 || !name.starts_with('~')) continue;
    std::from_chars(name.data() + 1, name.data() + name.size(), dims[axis]);
  }
  return dims;
}

bool IsPicture(std::string_view file) {
  return file.starts_with("\x89PNG") || file.starts_with("\xff\xd8\xff");
}

Tensor ParsePicture(std::string_view file, const TensorInfo& input) {
  const PictureAxes axes = AxesOf(input);
  Picture picture = Fit(TurnUpright(Decode(file, axes.channels), ReadOrientation(file)), axes.size);
  for (size_t i = 0; FLAGS_bgr && axes.channels >= 3 && i < picture.pixels.size();
       i += axes.channels) {
    std::swap(picture.pixels[i], picture.pixels[i + 2]);
  }
  const auto [height, width] = picture.size;

  Tensor tensor;
  if (input.precision == PRECISION(kUInt8)) {
    LITE_ENSURE(FLAGS_mean == "0" && FLAGS_std == "1", "input \"", input.name,
                "\" takes the pixels as they are, so leave out --mean and --std");
    tensor = Tensor::From({height * width, axes.channels}, picture.pixels);
    if (!axes.channels_last) tensor = Transposed<uint8_t>(tensor);
  } else {
    tensor = Normalize(picture);
    if (axes.channels_last) tensor = Transposed<float>(tensor);
  }
  DDim dims = DDim::Filled(std::max(axes.rank - 3, 0), 1);
  if (axes.rank > 2 && !axes.channels_last) dims.push_back(axes.channels);
  dims.Append(DDim{height, width});
  if (axes.channels_last) dims.push_back(axes.channels);
  tensor.Resize(dims);
  return tensor;
}

}  // namespace lite::cli

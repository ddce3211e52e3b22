#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lite/api/predictor.h"

// Giving a predictor its inputs, from files or made up.
namespace lite::cli {

inline constexpr const char* kInputFlags = "lod resize crop mean std pixel_max bgr";

// Reads a .npy, .pb, PNG or JPEG file. A picture is fitted to `input`.
Tensor ReadTensor(const std::string& path, const TensorInfo& input = {});

// The reader of ONNX's tensor files, which only a build with the importer has.
bool RegisterProtoReader(Tensor (*parse)(std::string_view file));

// Sets every input from arguments of the form [NAME=]FILE, and from --lod.
void FeedFiles(Predictor& predictor, std::span<const std::string> files);

// The same, but makes up the inputs that have no file, in the shapes of --input_shape. Runs the
// model once, and returns the milliseconds that picking kernels and planning took before that.
double FeedSamples(Predictor& predictor, const Config& config, std::span<const std::string> files);

// "image float32[1,3,224,224], ..."
std::string DescribeInputs(Predictor& predictor);

void CopyInputs(Predictor& from, Predictor& to);

}  // namespace lite::cli

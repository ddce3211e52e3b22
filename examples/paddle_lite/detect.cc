// Prints what an SSD finds in a picture: each box's class, score, left, top, right and bottom.
//
// Usage: detect MODEL.nb PICTURE.ppm

#include <iostream>
#include <sstream>

#include "paddle_api.h"
#include "picture.h"

using namespace paddle::lite_api;  // NOLINT(google-build-using-namespace)

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: detect MODEL.nb PICTURE.ppm");
  // From memory, as an app has it from its assets.
  std::ostringstream model;
  if (!(model << std::ifstream(argv[1], std::ios::binary).rdbuf())) {
    throw std::runtime_error(std::string("cannot read ") + argv[1]);
  }
  MobileConfig config;
  config.set_model_from_buffer(model.str());
  const auto predictor = CreatePaddlePredictor<MobileConfig>(config);
  const auto input = predictor->GetInputByName(predictor->GetInputNames().at(0));
  const auto output = predictor->GetOutput(0);

  const Picture picture(argv[2]);
  input->Resize({1, picture.channels, picture.height, picture.width});
  picture.ToPlanes(0.5F, 0.5F, input->mutable_data<float>());
  predictor->Run();

  // A row for each box, with its edges from 0 to 1. A single -1 means that there is none.
  const shape_t shape = output->shape();
  if (shape.size() != 2 || shape[1] != 6) return 0;
  for (int64_t row = 0; row < shape[0]; ++row) {
    const float* box = output->data<float>() + row * 6;
    std::cout << box[0] << ' ' << box[1] << ' ' << box[2] * picture.width << ' '
              << box[3] * picture.height << ' ' << box[4] * picture.width << ' '
              << box[5] * picture.height << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "detect: " << error.what() << '\n';
  return 1;
}

// Prints a picture's three likeliest classes, each with its score.
//
// Usage: classify MODEL.nb PICTURE.pgm

#include <algorithm>
#include <iostream>
#include <numeric>

#include "paddle_api.h"
#include "paddle_use_kernels.h"
#include "paddle_use_ops.h"
#include "picture.h"

using namespace paddle::lite_api;  // NOLINT(google-build-using-namespace)

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: classify MODEL.nb PICTURE.pgm");
  MobileConfig config;
  config.set_model_from_file(argv[1]);
  config.set_threads(2);
  config.set_power_mode(LITE_POWER_HIGH);
  const std::shared_ptr<PaddlePredictor> predictor = CreatePaddlePredictor<MobileConfig>(config);

  const Picture picture(argv[2]);
  const std::unique_ptr<Tensor> input = predictor->GetInput(0);
  input->Resize({1, picture.channels, picture.height, picture.width});
  picture.ToPlanes(0, 1, input->mutable_data<float>());
  predictor->Run();

  const std::unique_ptr<const Tensor> output = predictor->GetOutput(0);
  const float* scores = output->data<float>();
  std::vector<int> classes(output->shape().at(1));
  std::iota(classes.begin(), classes.end(), 0);
  std::sort(classes.begin(), classes.end(), [&](int a, int b) { return scores[a] > scores[b]; });
  classes.resize(std::min<size_t>(classes.size(), 3));
  for (const int index : classes) std::cout << index << ' ' << scores[index] << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "classify: " << error.what() << '\n';
  return 1;
}

// Prints every kernel that it was linked with, then runs a model on zeros and prints its shape.

#include <algorithm>
#include <cstdio>

#include "lite/api/predictor.h"
#include "lite/core/registry.h"

int main(int argc, char** argv) {
  if (argc != 2) return 1;
  for (const lite::OpInfo* op : lite::registry::Ops()) {
    for (const lite::KernelInfo* kernel : lite::registry::KernelsOf(op->name)) {
      std::puts(kernel->FullName().c_str());
    }
  }
  lite::Config config;
  config.set_model_file(argv[1]);
  const auto predictor = lite::CreatePredictor(config);
  std::ranges::fill(predictor->GetInput(0)->mutable_values<float>(), 0.0F);
  predictor->Run();
  std::puts(ToString(*predictor->GetOutput(0)).c_str());
}

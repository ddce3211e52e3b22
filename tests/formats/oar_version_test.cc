#include <gtest/gtest.h>

#include "lite/api/predictor.h"
#include "tests/support/support.h"

namespace lite::test {
namespace {

// version1.oar is the digits model as release 0.1.0 wrote it. It stands for the files that users
// have deployed, so a failure here is mended in the reader or the operators, never in the file.
TEST(OarVersion, AFileOfVersion1StillRuns) {
  Config config;
  config.set_model_file(OARLOCK_SOURCE_DIR "/tests/formats/version1.oar");
  Predictor predictor(config);
  const std::span<float> picture = predictor.GetInputByName("picture")->mutable_values<float>();
  for (size_t i = 0; i < picture.size(); ++i) picture[i] = i % 11 == 0 ? 0 : 1;
  predictor.Run();

  // From ONNX Runtime, on the ONNX file.
  const Tensor expected =
      F32({1, 10}, {0.000543375F, 0.158474F, 7.97316e-05F, 0.831116F, 3.83069e-05F, 0.000410378F,
                    3.02244e-05F, 0.000152908F, 0.00195533F, 0.00719898F});
  EXPECT_TRUE(Near(*predictor.GetOutput(0), expected, 1e-4));
}

}  // namespace
}  // namespace lite::test

// One test for each built-in kernel, against the host reference: --gtest_filter='conv.*'

#include "lite/check/gtest.h"

int main(int argc, char** argv) {
  lite::registry::Validate();
  lite::check::RegisterKernelTests(true);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}

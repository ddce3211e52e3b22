// The main of a program made by oarlock_add_kernel_test.

#include <cstdio>

#include "lite/check/gtest.h"

int main(int argc, char** argv) {
  try {
    lite::registry::Validate();
    LITE_ENSURE(lite::check::RegisterKernelTests(false) > 0, "the sources register no kernel");
  } catch (const lite::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}

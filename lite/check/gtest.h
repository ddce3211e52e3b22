#pragma once

// GoogleTest tests taken from the registry. It is a header, so that the check library itself needs
// no GoogleTest.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "lite/check/check.h"
#include "lite/core/registry.h"

namespace lite::check {

// The environment variables OARLOCK_CHECK_CASES, _SEED and _THREADS change the defaults.
class KernelTest : public testing::Test {
 public:
  explicit KernelTest(const KernelInfo& kernel) : kernel_(kernel) {}

  void TestBody() override {
    Options options;
    if (const char* cases = std::getenv("OARLOCK_CHECK_CASES")) options.cases = std::stoi(cases);
    if (const char* seed = std::getenv("OARLOCK_CHECK_SEED")) options.seed = std::stoull(seed);
    if (const char* count = std::getenv("OARLOCK_CHECK_THREADS"))
      options.threads = std::stoi(count);
    // A reference kernel is only compared with itself here. Other tests check its values.
    const bool reference = kernel_.builtin && kernel_.place.target == TARGET(kHost);
    if (reference) options.cases = static_cast<int>(CeilDiv(options.cases, 4));
    const Result result = CheckKernel(kernel_, options);
    if (result.status == Result::Status::kSkipped) GTEST_SKIP() << result.report;
    if (result.status == Result::Status::kPassed) {
      if (result.report.empty()) return;
      // Built-in kernels must not allocate in Run. For a plugin's kernel it is only a warning.
      if (kernel_.builtin) FAIL() << result.report;
      std::printf("warning: %s\n", result.report.c_str());
      return;
    }
    const std::string replay =
        StrCat("  replay:     oarlock check ", kernel_.op, " --kernel=", kernel_.FullName(),
               " --replay=", result.recipe, kernel_.builtin ? "" : " --plugin=...");
    FAIL() << result.report << (result.recipe.empty() ? "" : replay);
  }

 private:
  const KernelInfo& kernel_;
};

// Adds a test such as conv.x86_float32_NHWC_winograd_avx2 for each kernel that is built in, or for
// each that is not. Call it from main, before RUN_ALL_TESTS. Returns how many it added.
inline int RegisterKernelTests(bool builtin) {
  int count = 0;
  for (const OpInfo* op : registry::Ops()) {
    for (const KernelInfo* kernel : registry::KernelsOf(op->name)) {
      if (kernel->builtin != builtin) continue;
      std::string name = kernel->FullName().substr(op->name.size() + 1);
      std::ranges::replace(name, '/', '_');
      testing::RegisterTest(std::string(op->name).c_str(), name.c_str(), nullptr, nullptr,
                            std::string(kernel->file).c_str(), 1,
                            [kernel]() -> testing::Test* { return new KernelTest(*kernel); });
      ++count;
    }
  }
  return count;
}

}  // namespace lite::check

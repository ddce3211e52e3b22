#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <random>
#include <string>

#include "lite/platform/standard_path.h"

namespace lite::test {

// A new folder, whose name fits no legacy code page. The caller removes it.
inline std::string MakeTemporaryFolder() {
  for (std::random_device random;;) {
    std::string folder = testing::TempDir() + "oarlock_模型_é🚣_" + std::to_string(random());
    if (std::filesystem::create_directory(ToStandardPath(folder))) return folder;
  }
}

}  // namespace lite::test

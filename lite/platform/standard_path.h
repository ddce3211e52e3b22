#pragma once

// Between the paths of paths.h and those of <filesystem> and <fstream>. The standard conversions
// will not do: on Windows they take a string to be in a legacy code page.

#include <filesystem>
#include <string>

namespace lite {

#ifdef _WIN32

inline std::filesystem::path ToStandardPath(const std::string& path) {
  return std::u8string(path.begin(), path.end());
}

inline std::string FromStandardPath(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

#else

inline std::filesystem::path ToStandardPath(const std::string& path) { return path; }
inline std::string FromStandardPath(const std::filesystem::path& path) { return path; }

#endif

}  // namespace lite

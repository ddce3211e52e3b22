#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace lite {

// Writes a file whole or not at all. The bytes go to a new file beside `path`, which replaces it
// on Commit and is removed otherwise. Every failure is an error with code kIo.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void Write(std::span<const std::byte> bytes);
  void Commit();

 private:
  void Check(bool succeeded) const;

  std::string path_;
  std::string partial_path_;
  int descriptor_ = -1;
};

}  // namespace lite

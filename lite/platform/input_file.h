#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "lite/platform/file.h"
#include "lite/platform/file_stamp.h"

namespace lite {

struct FileRange {
  size_t offset;
  size_t size;
};

// An open regular file, for a reader that takes its parts at different times.
class InputFile {
 public:
  InputFile(std::string path, const Limits& limits);

  size_t size() const { return size_; }

  // It is an error if the file has been written to since it was opened.
  void Read(size_t offset, std::span<std::byte> to) const;
  // As ReadFile, but the bytes of the `holes`, which are in order, are zeros that take no memory.
  SharedBytes ReadAll(std::span<const FileRange> holes = {}) const;
  // As MapFile.
  SharedBytes Map() const;

 private:
  struct Descriptor {
    explicit Descriptor(int number) : number(number) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    int number;
  };

  std::string path_;
  Descriptor descriptor_;
  FileStamp stamp_{};
  size_t size_ = 0;
};

}  // namespace lite

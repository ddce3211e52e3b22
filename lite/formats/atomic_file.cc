#include "lite/formats/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "lite/core/error.h"

namespace lite {

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  // Renaming would replace a device or a pipe instead of writing to it.
  struct stat status{};
  if (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    LITE_THROW(kIo, "cannot write ", path_, ": it is not a regular file");
  }
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    partial_path_ = StrCat(path_, ".partial", attempt);
    descriptor_ = open(partial_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    Check(descriptor_ >= 0 || errno == EEXIST);
  }
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!partial_path_.empty()) unlink(partial_path_.c_str());
}

void AtomicFile::Write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    Check(written >= 0 || errno == EINTR);
    if (written > 0) bytes = bytes.subspan(written);
  }
}

void AtomicFile::Commit() {
  Check(fsync(descriptor_) == 0 && std::rename(partial_path_.c_str(), path_.c_str()) == 0);
  partial_path_.clear();
}

void AtomicFile::Check(bool succeeded) const {
  if (succeeded) return;
  LITE_THROW(kIo, "cannot write ", path_, ": ", std::string_view(std::strerror(errno)));
}

}  // namespace lite

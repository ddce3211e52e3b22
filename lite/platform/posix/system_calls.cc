#include "lite/platform/system_calls.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace lite::os {
namespace {

FileStamp StampOf(const struct stat& file) {
#ifdef __APPLE__
  const timespec& written = file.st_mtimespec;
#else
  const timespec& written = file.st_mtim;
#endif
  return {static_cast<uint64_t>(file.st_dev), file.st_ino, static_cast<uint64_t>(file.st_size),
          static_cast<uint64_t>(written.tv_sec), static_cast<uint64_t>(written.tv_nsec)};
}

}  // namespace

int OpenToRead(const std::string& path) {
  return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

void Close(int descriptor) { close(descriptor); }

ptrdiff_t ReadAt(int descriptor, size_t offset, std::span<std::byte> to) {
  return pread(descriptor, to.data(), to.size(), static_cast<off_t>(offset));
}

bool StampOpenFile(int descriptor, FileStamp& stamp) {
  struct stat status;
  if (fstat(descriptor, &status) != 0) return false;
  stamp = StampOf(status);
  return S_ISREG(status.st_mode);
}

bool StampPath(const std::string& path, FileStamp& stamp) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0) return false;
  stamp = StampOf(status);
  return true;
}

size_t PageSize() { return sysconf(_SC_PAGESIZE); }

std::byte* MapPages(size_t size, int descriptor) {
  const bool of_file = descriptor >= 0;
  void* data = mmap(nullptr, size, of_file ? PROT_READ : PROT_READ | PROT_WRITE,
                    of_file ? MAP_PRIVATE : MAP_PRIVATE | MAP_ANONYMOUS, descriptor, 0);
  return data != MAP_FAILED ? static_cast<std::byte*>(data) : nullptr;
}

void UnmapPages(std::span<std::byte> pages, bool /*of_file*/) {
  munmap(pages.data(), pages.size());
}

#ifdef __linux__

void DiscardPages(std::span<std::byte> pages, bool /*of_file*/) {
  madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

void AllowHugePages(std::span<std::byte> pages, bool allowed) {
  madvise(pages.data(), pages.size(), allowed ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void PrepareToWrite(std::span<std::byte> pages) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which a wheel's old headers lack.
  madvise(pages.data(), pages.size(), kPopulateWrite);
}

#else

// Only Linux frees written pages on advice. Elsewhere new ones are mapped over them.
void DiscardPages(std::span<std::byte> pages, bool of_file) {
  if (of_file) {
    madvise(pages.data(), pages.size(), MADV_DONTNEED);
  } else {
    mmap(pages.data(), pages.size(), PROT_READ | PROT_WRITE,
         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  }
}

void AllowHugePages(std::span<std::byte> /*pages*/, bool /*allowed*/) {}
void PrepareToWrite(std::span<std::byte> /*pages*/) {}

#endif

}  // namespace lite::os

#include "lite/platform/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "lite/core/error.h"
#include "lite/platform/file_stamp.h"
#include "lite/platform/memory.h"

namespace lite {
namespace {

// The memory that holds one file, with a count of the holders of each page.
class FilePages {
 public:
  // Maps the file, or for a descriptor of -1 makes room to read it. Without room, data() is null.
  FilePages(size_t size, int descriptor)
      : size_(size), writable_(descriptor < 0), holders_((size + page_ - 1) / page_) {
    void* data = mmap(nullptr, size, writable_ ? PROT_READ | PROT_WRITE : PROT_READ,
                      writable_ ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_PRIVATE, descriptor, 0);
    if (data != MAP_FAILED) data_ = static_cast<std::byte*>(data);
  }
  FilePages(const FilePages&) = delete;
  FilePages& operator=(const FilePages&) = delete;
  ~FilePages() {
    if (data_ != nullptr) munmap(data_, size_);
  }

  std::byte* data() const { return data_; }
  bool writable() const { return writable_; }

  void Hold(std::span<const std::byte> part) {
    const size_t end = PageAbove(part.data() + part.size());
    for (size_t page = PageBelow(part.data()); page < end; ++page) ++holders_[page];
  }

  void Release(std::span<const std::byte> part) {
    GiveBack(PageBelow(part.data()), PageAbove(part.data() + part.size()), 1);
  }

  void Discard(std::span<const std::byte> part) {
    GiveBack(PageAbove(part.data()), PageBelow(part.data() + part.size()), 0);
  }

 private:
  size_t PageBelow(const std::byte* at) const { return (at - data_) / page_; }
  size_t PageAbove(const std::byte* at) const { return (at - data_ + page_ - 1) / page_; }

  // Takes `leaving` holders off each page, and frees each run of those that had only one.
  void GiveBack(size_t first, size_t end, uint32_t leaving) {
    for (size_t page = first; page <= end; ++page) {
      if (page < end && holders_[page].fetch_sub(leaving) == 1) continue;
      if (page > first) madvise(data_ + first * page_, (page - first) * page_, MADV_DONTNEED);
      first = page + 1;
    }
  }

  size_t page_ = sysconf(_SC_PAGESIZE);
  size_t size_;
  bool writable_;
  std::vector<std::atomic<uint32_t>> holders_;
  std::byte* data_ = nullptr;
};

// The deleter of an owner, by which the owner leads back to its file's pages.
struct ReleasePart {
  void operator()(const void* /*data*/) const { pages->Release(part); }

  std::shared_ptr<FilePages> pages;
  std::span<const std::byte> part;
};

std::shared_ptr<const void> MakeOwner(std::shared_ptr<FilePages> pages,
                                      std::span<const std::byte> part) {
  pages->Hold(part);
  return {part.data(), ReleasePart{std::move(pages), part}};
}

[[noreturn]] void ThrowFileError(const char* action, const std::string& path) {
  const int cause = errno;
  throw Error(cause == ENOMEM ? ErrorCode::kLimit : ErrorCode::kIo,
              StrCat("cannot ", action, " \"", path, "\": ", std::string_view(strerror(cause))));
}

// Most of the cost of reading is in making the pages. So they are huge where the system allows, and
// are made a piece at a time, which is then still in the cache when it is filled.
size_t ReadInto(std::span<std::byte> memory, int descriptor, const std::string& path) {
  constexpr size_t kPiece = size_t{2} << 20;
  madvise(memory.data(), memory.size(), MADV_HUGEPAGE);
  size_t done = 0;
  while (done < memory.size()) {
    std::byte* to = memory.data() + done;
    const size_t bytes =
        std::min(memory.size() - done, kPiece - reinterpret_cast<uintptr_t>(to) % kPiece);
#ifdef MADV_POPULATE_WRITE
    madvise(to, bytes, MADV_POPULATE_WRITE);
#endif
    const ssize_t got = read(descriptor, to, bytes);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) ThrowFileError("read", path);
    if (got > 0) done += got;
  }
  // Or Linux would later fill the pages that were given back, to make huge ones again.
  madvise(memory.data(), memory.size(), MADV_NOHUGEPAGE);
  return done;
}

SharedBytes OpenFile(const std::string& path, const Limits& limits, bool map) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) ThrowFileError("open", path);
  const std::unique_ptr<int, void (*)(int*)> closer(&descriptor, [](int* open) { close(*open); });

  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    LITE_THROW(kIo, "\"", path, "\" is not a regular file");
  }
  if (status.st_size > limits.max_file_bytes || !std::in_range<ptrdiff_t>(status.st_size)) {
    LITE_THROW(kLimit, "\"", path, "\" has ", status.st_size,
               " bytes, above the limit max_file_bytes of ", limits.max_file_bytes);
  }
  if (!map && status.st_size > UsableMemory()) {
    LITE_THROW(kLimit, "\"", path, "\" has ", status.st_size, " bytes, but this process may use ",
               UsableMemory(), " of memory; a model can be mapped instead, with map_files");
  }
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  auto pages = std::make_shared<FilePages>(size, map ? descriptor : -1);
  if (pages->data() == nullptr) ThrowFileError(map ? "map" : "read", path);
  const std::span<std::byte> bytes(pages->data(), size);
  if (struct stat after{};
      !map && (ReadInto(bytes, descriptor, path) != size || fstat(descriptor, &after) != 0 ||
               StampOf(after) != StampOf(status))) {
    LITE_THROW(kIo, "\"", path, "\" changed while it was being read");
  }
  return {bytes, MakeOwner(std::move(pages), bytes)};
}

}  // namespace

SharedBytes ReadFile(const std::string& path, const Limits& limits) {
  return OpenFile(path, limits, false);
}

SharedBytes MapFile(const std::string& path, const Limits& limits) {
  return OpenFile(path, limits, true);
}

std::shared_ptr<const void> HoldPart(const SharedBytes& file, std::span<const std::byte> part) {
  const auto* whole = std::get_deleter<ReleasePart>(file.owner);
  return whole != nullptr ? MakeOwner(whole->pages, part) : file.owner;
}

void DiscardPart(const SharedBytes& file, std::span<const std::byte> part) {
  if (const auto* whole = std::get_deleter<ReleasePart>(file.owner)) whole->pages->Discard(part);
}

std::span<const std::byte> AlignPart(const SharedBytes& file, std::span<const std::byte> part,
                                     size_t alignment, size_t spare) {
  const auto* whole = std::get_deleter<ReleasePart>(file.owner);
  const size_t shift = reinterpret_cast<uintptr_t>(part.data()) % alignment;
  if (whole == nullptr || !whole->pages->writable() || shift == 0 || shift > spare) return part;
  std::byte* to = const_cast<std::byte*>(part.data()) - shift;
  std::memmove(to, part.data(), part.size());
  return {to, part.size()};
}

}  // namespace lite

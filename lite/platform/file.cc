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
#include "lite/platform/input_file.h"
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

}  // namespace

InputFile::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(std::string path, const Limits& limits)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_.number < 0) ThrowFileError("open", path_);
  struct stat status{};
  if (fstat(descriptor_.number, &status) != 0 || !S_ISREG(status.st_mode)) {
    LITE_THROW(kIo, "\"", path_, "\" is not a regular file");
  }
  if (status.st_size > limits.max_file_bytes || !std::in_range<ptrdiff_t>(status.st_size)) {
    LITE_THROW(kLimit, "\"", path_, "\" has ", status.st_size,
               " bytes, above the limit max_file_bytes of ", limits.max_file_bytes);
  }
  stamp_ = StampOf(status);
  size_ = static_cast<size_t>(status.st_size);
}

// Most of the cost of reading is in making the pages. So they are made a piece at a time, which is
// then still in the cache when it is filled.
void InputFile::Read(size_t offset, std::span<std::byte> to) const {
  constexpr size_t kPiece = size_t{2} << 20;
  while (!to.empty()) {
    const size_t bytes =
        std::min(to.size(), kPiece - reinterpret_cast<uintptr_t>(to.data()) % kPiece);
#ifdef MADV_POPULATE_WRITE
    if (bytes >= kPiece / 32) madvise(to.data(), bytes, MADV_POPULATE_WRITE);
#endif
    const ssize_t got = pread(descriptor_.number, to.data(), bytes, static_cast<off_t>(offset));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) ThrowFileError("read", path_);
    if (got < 0) continue;
    to = to.subspan(got);
    offset += got;
  }
  if (struct stat now{};
      !to.empty() || fstat(descriptor_.number, &now) != 0 || StampOf(now) != stamp_) {
    LITE_THROW(kIo, "\"", path_, "\" changed while it was being read");
  }
}

SharedBytes InputFile::ReadAll(std::span<const FileRange> holes) const {
  if (std::cmp_greater(size_, UsableMemory())) {
    LITE_THROW(kLimit, "\"", path_, "\" has ", size_, " bytes, but this process may use ",
               UsableMemory(), " of memory; a model can be mapped instead, with map_files");
  }
  if (size_ == 0) return {};
  auto pages = std::make_shared<FilePages>(size_, -1);
  if (pages->data() == nullptr) ThrowFileError("read", path_);
  const std::span<std::byte> bytes(pages->data(), size_);
  // Huge pages are quicker to make, but would fill the holes.
  madvise(bytes.data(), size_, holes.empty() ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  size_t done = 0;
  for (const FileRange& hole : holes) {
    Read(done, bytes.subspan(done, hole.offset - done));
    done = hole.offset + hole.size;
  }
  Read(done, bytes.subspan(done));
  // Or Linux would later fill the pages that were given back, to make huge ones again.
  madvise(bytes.data(), size_, MADV_NOHUGEPAGE);
  return {bytes, MakeOwner(std::move(pages), bytes)};
}

SharedBytes InputFile::Map() const {
  if (size_ == 0) return {};
  auto pages = std::make_shared<FilePages>(size_, descriptor_.number);
  if (pages->data() == nullptr) ThrowFileError("map", path_);
  const std::span<std::byte> bytes(pages->data(), size_);
  return {bytes, MakeOwner(std::move(pages), bytes)};
}

SharedBytes ReadFile(const std::string& path, const Limits& limits) {
  return InputFile(path, limits).ReadAll();
}

SharedBytes MapFile(const std::string& path, const Limits& limits) {
  return InputFile(path, limits).Map();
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

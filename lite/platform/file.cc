#include "lite/platform/file.h"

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
#include "lite/platform/system_calls.h"

namespace lite {
namespace {

// The memory that holds one file, with a count of the holders of each page.
class FilePages {
 public:
  // Maps the file, or for a descriptor of -1 makes room to read it. Without room, data() is null.
  FilePages(size_t size, int descriptor)
      : size_(size),
        writable_(descriptor < 0),
        holders_((size + page_ - 1) / page_),
        data_(os::MapPages(size, descriptor)) {}
  FilePages(const FilePages&) = delete;
  FilePages& operator=(const FilePages&) = delete;
  ~FilePages() {
    if (data_ != nullptr) os::UnmapPages({data_, size_}, !writable_);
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
      if (page > first) {
        os::DiscardPages({data_ + first * page_, (page - first) * page_}, !writable_);
      }
      first = page + 1;
    }
  }

  size_t page_ = os::PageSize();
  size_t size_;
  bool writable_;
  std::vector<std::atomic<uint32_t>> holders_;
  std::byte* data_;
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
  if (number >= 0) os::Close(number);
}

InputFile::InputFile(std::string path, const Limits& limits)
    : path_(std::move(path)), descriptor_(os::OpenToRead(path_)) {
  if (descriptor_.number < 0) ThrowFileError("open", path_);
  if (!os::StampOpenFile(descriptor_.number, stamp_)) {
    LITE_THROW(kIo, "\"", path_, "\" is not a regular file");
  }
  const int64_t size = os::SizeIn(stamp_);
  if (size > limits.max_file_bytes || !std::in_range<ptrdiff_t>(size)) {
    LITE_THROW(kLimit, "\"", path_, "\" has ", size, " bytes, above the limit max_file_bytes of ",
               limits.max_file_bytes);
  }
  size_ = static_cast<size_t>(size);
}

// Most of the cost of reading is in making the pages. So they are made a piece at a time, which is
// then still in the cache when it is filled.
void InputFile::Read(size_t offset, std::span<std::byte> to) const {
  constexpr size_t kPiece = size_t{2} << 20;
  while (!to.empty()) {
    const size_t bytes =
        std::min(to.size(), kPiece - reinterpret_cast<uintptr_t>(to.data()) % kPiece);
    if (bytes >= kPiece / 32) os::PrepareToWrite(to.first(bytes));
    const ptrdiff_t got = os::ReadAt(descriptor_.number, offset, to.first(bytes));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) ThrowFileError("read", path_);
    if (got < 0) continue;
    to = to.subspan(got);
    offset += got;
  }
  if (FileStamp now; !to.empty() || !os::StampOpenFile(descriptor_.number, now) || now != stamp_) {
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
  os::AllowHugePages(bytes, holes.empty());
  size_t done = 0;
  for (const FileRange& hole : holes) {
    Read(done, bytes.subspan(done, hole.offset - done));
    done = hole.offset + hole.size;
  }
  Read(done, bytes.subspan(done));
  // Or Linux would later fill the pages that were given back, to make huge ones again.
  os::AllowHugePages(bytes, false);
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

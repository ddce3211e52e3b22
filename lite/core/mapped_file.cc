#include "lite/core/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <utility>

#include "lite/core/error.h"

namespace lite {
namespace {

struct Unmap {
  size_t size;
  void operator()(const void* data) const { munmap(const_cast<void*>(data), size); }
};

}  // namespace

SharedBytes MapFile(const std::string& path, const Limits& limits) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    LITE_THROW(kIo, "cannot open \"", path, "\": ", std::string_view(std::strerror(errno)));
  }
  const std::unique_ptr<int, void (*)(int*)> closer(&descriptor, [](int* open) { close(*open); });

  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    LITE_THROW(kIo, "\"", path, "\" is not a regular file");
  }
  if (status.st_size > limits.max_file_bytes || !std::in_range<ptrdiff_t>(status.st_size)) {
    LITE_THROW(kLimit, "\"", path, "\" has ", status.st_size,
               " bytes, above the limit max_file_bytes of ", limits.max_file_bytes);
  }
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  const void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) {
    LITE_THROW(kIo, "cannot map \"", path, "\": ", std::string_view(std::strerror(errno)));
  }
  return {{static_cast<const std::byte*>(data), size}, {data, Unmap{size}}};
}

std::shared_ptr<const void> HoldPart(const SharedBytes& file, std::span<const std::byte> part) {
  // Only a file's pages come back when they are read again.
  if (std::get_deleter<Unmap>(file.owner) == nullptr) return file.owner;
  return {part.data(), [mapping = file.owner, size = part.size()](const void* data) {
            const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
            size_t rest = size;
            void* first = const_cast<void*>(data);
            if (std::align(page, page, first, rest) != nullptr) {
              madvise(first, rest / page * page, MADV_DONTNEED);
            }
          }};
}

}  // namespace lite

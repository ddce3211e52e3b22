#include "lite/platform/protected_files.h"

#include <mutex>
#include <optional>
#include <set>

#include "lite/core/error.h"
#include "lite/platform/system_calls.h"

namespace lite {
namespace {

struct ProtectedFiles {
  std::mutex mutex;
  std::set<FileStamp> stamps;
};

ProtectedFiles& Protected() {
  static ProtectedFiles files;
  return files;
}

std::optional<FileStamp> StampAt(const std::string& path) {
  FileStamp stamp;
  return os::StampPath(path, stamp) ? std::optional(stamp) : std::nullopt;
}

}  // namespace

void ProtectFile(const std::string& path) {
  const std::optional<FileStamp> stamp = StampAt(path);
  const std::scoped_lock lock(Protected().mutex);
  if (stamp) Protected().stamps.insert(*stamp);
}

void CheckNotProtected(const std::string& path) {
  const std::optional<FileStamp> stamp = StampAt(path);
  const std::scoped_lock lock(Protected().mutex);
  if (stamp && Protected().stamps.contains(*stamp)) {
    LITE_THROW(kIo, "cannot write ", path,
               ": that would overwrite a source, a file that was read; name another file");
  }
}

bool IsSameFile(const std::string& a, const std::string& b) {
  const std::optional<FileStamp> stamp = StampAt(a);
  return stamp && stamp == StampAt(b);
}

}  // namespace lite

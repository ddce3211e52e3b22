#include "lite/platform/atomic_file.h"

#include <io.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

#include "lite/core/error.h"
#include "lite/platform/paths.h"
#include "lite/platform/protected_files.h"
#include "lite/platform/windows/win32.h"

namespace lite {
namespace {

HANDLE WrittenHandle(int descriptor) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
}

// Windows deletes such a file when its handle is closed, even if that is because we were killed.
bool SetDeleteOnClose(HANDLE file, bool wanted) {
  FILE_DISPOSITION_INFO disposition{wanted};
  return SetFileInformationByHandle(file, FileDispositionInfo, &disposition, sizeof(disposition));
}

// A security descriptor with the file's access list. Empty if it has none, or does not exist.
std::vector<std::byte> AccessListOf(const std::string& path) {
  const std::wstring native = os::NativePath(path);
  DWORD size = 0;
  GetFileSecurityW(native.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<std::byte> list(size);
  if (!GetFileSecurityW(native.c_str(), DACL_SECURITY_INFORMATION, list.data(), size, &size)) {
    return {};
  }
  return list;
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  const bool exists = os::OpenExisting(path_, 0) != nullptr;
  Check(exists || GetLastError() == ERROR_FILE_NOT_FOUND);
  if (exists && !IsRegularFile(path_)) {
    LITE_THROW(kIo, "cannot write ", path_, ": it is not a regular file");
  }
  CheckNotProtected(path_);
  Check(!exists || os::OpenExisting(path_, GENERIC_WRITE) != nullptr);
  target_ = LinkChain(path_).back();

  std::vector<std::byte> access = AccessListOf(target_);
  SECURITY_ATTRIBUTES security{sizeof(security), access.empty() ? nullptr : access.data(), FALSE};
  // The name of another writer's file is refused as forbidden, since that is about to be deleted.
  constexpr int kMaxAttempts = 1000;
  HANDLE file = INVALID_HANDLE_VALUE;
  for (int attempt = 0; file == INVALID_HANDLE_VALUE; ++attempt) {
    partial_path_ = StrCat(FolderOf(target_), ".oarlock-partial-", attempt);
    const std::wstring native = os::NativePath(partial_path_);
    file = CreateFileW(native.c_str(), GENERIC_WRITE | DELETE, 0, &security, CREATE_NEW,
                       FILE_ATTRIBUTE_NORMAL, nullptr);
    const DWORD cause = GetLastError();
    const bool taken = cause == ERROR_FILE_EXISTS || cause == ERROR_ACCESS_DENIED ||
                       cause == ERROR_SHARING_VIOLATION;
    Check(file != INVALID_HANDLE_VALUE || (taken && attempt < kMaxAttempts));
  }
  os::Handle owner(file);
  Check(SetDeleteOnClose(file, true));
  descriptor_ = _open_osfhandle(reinterpret_cast<intptr_t>(file), 0);
  if (descriptor_ < 0) LITE_THROW(kIo, "cannot write ", path_, ": too many files are open");
  static_cast<void>(owner.release());
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) {
    _close(descriptor_);
  } else if (!partial_path_.empty()) {
    DeleteFileW(os::NativePath(partial_path_).c_str());
  }
}

void AtomicFile::Write(std::span<const std::byte> bytes) {
  constexpr size_t kMostAtOnce = size_t{16} << 20;
  while (!bytes.empty()) {
    DWORD written = 0;
    Check(::WriteFile(WrittenHandle(descriptor_), bytes.data(),
                      static_cast<DWORD>(std::min(bytes.size(), kMostAtOnce)), &written, nullptr));
    bytes = bytes.subspan(written);
  }
}

void AtomicFile::Commit() {
  const std::wstring from = os::NativePath(partial_path_);
  const std::wstring to = os::NativePath(target_);
  Check(FlushFileBuffers(WrittenHandle(descriptor_)));
  Check(SetDeleteOnClose(WrittenHandle(descriptor_), false));
  _close(std::exchange(descriptor_, -1));
  Check(MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
  partial_path_.clear();
}

void AtomicFile::Check(bool succeeded) const {
  if (succeeded) return;
  os::SetErrnoFromLastError();
  LITE_THROW(kIo, "cannot write ", path_, ": ", std::string_view(std::strerror(errno)));
}

}  // namespace lite

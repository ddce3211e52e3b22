#include "lite/platform/paths.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "lite/core/error.h"
#include "lite/platform/windows/win32.h"

namespace lite {
namespace {

// Those of what the path leads to. INVALID_FILE_ATTRIBUTES if that is nothing, a device or a pipe.
DWORD AttributesAt(const std::string& path) {
  const os::Handle handle = os::OpenExisting(path, 0);
  BY_HANDLE_FILE_INFORMATION file;
  const bool known = handle != nullptr && GetFileType(handle.get()) == FILE_TYPE_DISK &&
                     GetFileInformationByHandle(handle.get(), &file);
  return known ? file.dwFileAttributes : INVALID_FILE_ATTRIBUTES;
}

}  // namespace

bool IsFolder(const std::string& path) {
  const DWORD attributes = AttributesAt(path);
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
}

// INVALID_FILE_ATTRIBUTES has every bit set.
bool IsRegularFile(const std::string& path) {
  return (AttributesAt(path) & FILE_ATTRIBUTE_DIRECTORY) == 0;
}

std::vector<std::string> NamesInFolder(const std::string& folder) {
  std::vector<std::string> names;
  WIN32_FIND_DATAW entry;
  HANDLE search = FindFirstFileW(os::NativePath(folder + "/*").c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) return names;
  const std::unique_ptr<void, decltype(&FindClose)> closer(search, &FindClose);
  do {
    const std::wstring_view name = entry.cFileName;
    if (name != L"." && name != L"..") names.push_back(os::ToUtf8(name));
  } while (FindNextFileW(search, &entry));
  return names;
}

// Only the two ends of the chain.
std::vector<std::string> LinkChain(const std::string& path) {
  const DWORD own = GetFileAttributesW(os::NativePath(path).c_str());
  if ((own & FILE_ATTRIBUTE_REPARSE_POINT) == 0 || !IsRegularFile(path)) return {path};
  return {path, RealPath(path)};
}

std::string RealPath(const std::string& path) {
  const os::Handle handle = os::OpenExisting(path, 0);
  constexpr DWORD kLongestPath = 32768;
  std::wstring native(kLongestPath, L'\0');
  if (handle != nullptr) {
    native.resize(GetFinalPathNameByHandleW(handle.get(), native.data(), kLongestPath, 0));
    if (native.empty()) os::SetErrnoFromLastError();
  }
  if (handle == nullptr || native.empty()) {
    LITE_THROW(kIo, "cannot open \"", path, "\": ", std::string_view(std::strerror(errno)));
  }
  std::string real = os::ToUtf8(native);
  std::ranges::replace(real, '\\', '/');
  // It comes as //?/C:/folder, or as //?/UNC/server/share.
  return real.starts_with("//?/UNC/") ? "/" + real.substr(7) : real.substr(4);
}

}  // namespace lite

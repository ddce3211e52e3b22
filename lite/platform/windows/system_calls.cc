#include "lite/platform/system_calls.h"

#include <fcntl.h>
#include <io.h>

#include "lite/platform/windows/win32.h"

namespace lite::os {
namespace {

HANDLE HandleOf(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

uint64_t JoinHalves(DWORD high, DWORD low) { return uint64_t{high} << 32 | low; }

FileStamp StampOf(const BY_HANDLE_FILE_INFORMATION& file) {
  return {file.dwVolumeSerialNumber, JoinHalves(file.nFileIndexHigh, file.nFileIndexLow),
          JoinHalves(file.nFileSizeHigh, file.nFileSizeLow), file.ftLastWriteTime.dwHighDateTime,
          file.ftLastWriteTime.dwLowDateTime};
}

}  // namespace

int OpenToRead(const std::string& path) {
  Handle file = OpenExisting(path, GENERIC_READ);
  if (file == nullptr) return -1;
  const int descriptor =
      _open_osfhandle(reinterpret_cast<intptr_t>(file.get()), _O_RDONLY | _O_NOINHERIT);
  if (descriptor >= 0) static_cast<void>(file.release());  // The descriptor owns it now.
  return descriptor;
}

void Close(int descriptor) { _close(descriptor); }

ptrdiff_t ReadAt(int descriptor, size_t offset, std::span<std::byte> to) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD got = 0;
  if (::ReadFile(HandleOf(descriptor), to.data(), static_cast<DWORD>(to.size()), &got, &position) ||
      GetLastError() == ERROR_HANDLE_EOF) {
    return got;
  }
  SetErrnoFromLastError();
  return -1;
}

bool StampOpenFile(int descriptor, FileStamp& stamp) {
  HANDLE handle = HandleOf(descriptor);
  BY_HANDLE_FILE_INFORMATION file;
  if (GetFileType(handle) != FILE_TYPE_DISK || !GetFileInformationByHandle(handle, &file)) {
    return false;
  }
  stamp = StampOf(file);
  return (file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0;
}

bool StampPath(const std::string& path, FileStamp& stamp) {
  const Handle handle = OpenExisting(path, 0);
  BY_HANDLE_FILE_INFORMATION file;
  if (handle == nullptr || !GetFileInformationByHandle(handle.get(), &file)) return false;
  stamp = StampOf(file);
  return true;
}

size_t PageSize() {
  SYSTEM_INFO system;
  GetSystemInfo(&system);
  return system.dwPageSize;
}

std::byte* MapPages(size_t size, int descriptor) {
  void* data = nullptr;
  Handle mapping;  // The view keeps it alive.
  if (descriptor < 0) {
    data = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  } else {
    mapping.reset(CreateFileMappingW(HandleOf(descriptor), nullptr, PAGE_READONLY, 0, 0, nullptr));
    if (mapping != nullptr) data = MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, size);
  }
  if (data == nullptr) SetErrnoFromLastError();
  return static_cast<std::byte*>(data);
}

void UnmapPages(std::span<std::byte> pages, bool of_file) {
  if (of_file) {
    UnmapViewOfFile(pages.data());
  } else {
    VirtualFree(pages.data(), 0, MEM_RELEASE);
  }
}

void DiscardPages(std::span<std::byte> pages, bool of_file) {
  if (of_file) {
    VirtualUnlock(pages.data(), pages.size());  // Pages that are not locked leave the working set.
  } else {
    VirtualFree(pages.data(), pages.size(), MEM_DECOMMIT);
    VirtualAlloc(pages.data(), pages.size(), MEM_COMMIT, PAGE_READWRITE);
  }
}

// Large pages need a privilege that few accounts have.
void AllowHugePages(std::span<std::byte> /*pages*/, bool /*allowed*/) {}
void PrepareToWrite(std::span<std::byte> /*pages*/) {}

}  // namespace lite::os

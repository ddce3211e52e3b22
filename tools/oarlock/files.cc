#include "tools/oarlock/files.h"

#include <span>

#include "lite/formats/placeholder.h"
#include "lite/platform/atomic_file.h"
#include "lite/platform/protected_files.h"

namespace lite::cli {

SharedBytes ReadSource(const std::string& path) {
  SharedBytes file = ReadFile(path);
  ProtectFile(path);
  RefusePlaceholder(file.text(), path);
  return file;
}

void WriteFile(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.Write(std::as_bytes(std::span(bytes)));
  file.Commit();
}

void CheckWritable(const std::string& path) { const AtomicFile never_committed(path); }

}  // namespace lite::cli

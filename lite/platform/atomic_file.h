#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace lite {

// Writes a file whole or not at all. The bytes go to a file without a name, which takes the place
// of `path` on Commit, with the old file's permissions, and else vanishes even if the process is
// killed. A symbolic link is written through. A protected file (see protected_files.h) is refused.
// Only Linux has files without a name. Elsewhere the file is called .oarlock-partial-N till then.
// Every failure is an error with code kIo.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void Write(std::span<const std::byte> bytes);
  void Commit();

 private:
  std::string DescriptorPath() const;
  template <class Create>
  void MakePartial(const Create& create);
  void CopyPermissions() const;
  void Check(bool succeeded) const;

  std::string path_;
  std::string target_;        // Where the links of `path_` end.
  std::string partial_path_;  // The new file's name until it is renamed, if it has one.
  int descriptor_ = -1;
};

}  // namespace lite

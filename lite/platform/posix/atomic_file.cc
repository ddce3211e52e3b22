#include "lite/platform/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __APPLE__
#include <copyfile.h>
#else
#include <sys/xattr.h>
#endif

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "lite/core/error.h"
#include "lite/platform/paths.h"
#include "lite/platform/protected_files.h"

namespace lite {
namespace {

// Holds back this thread's signals, Ctrl-C among them, for as long as it lives.
class SignalBlock {
 public:
  SignalBlock() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalBlock(const SignalBlock&) = delete;
  SignalBlock& operator=(const SignalBlock&) = delete;
  ~SignalBlock() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

// `create` makes a file under the name that it is given, unless that is taken.
template <class Create>
void AtomicFile::MakePartial(const Create& create) {
  for (int attempt = 0; partial_path_.empty(); ++attempt) {
    std::string name = StrCat(FolderOf(target_), ".oarlock-partial-", attempt);
    if (create(name.c_str())) {
      partial_path_ = std::move(name);
    } else {
      Check(errno == EEXIST);
    }
  }
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  struct stat status{};
  const bool exists = stat(path_.c_str(), &status) == 0;
  Check(exists || errno == ENOENT);
  // Renaming would replace a device or a pipe instead of writing to it, and a read-only file too.
  if (exists && !S_ISREG(status.st_mode)) {
    LITE_THROW(kIo, "cannot write ", path_, ": it is not a regular file");
  }
  CheckNotProtected(path_);
  Check(!exists || faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) == 0);
  target_ = LinkChain(path_).back();

  const mode_t mode = exists ? 0600 : 0666;
#ifdef O_TMPFILE
  descriptor_ = open(FolderOf(target_).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
  if (descriptor_ >= 0 && access(DescriptorPath().c_str(), F_OK) == 0) return;
  // NFS and FAT have no files without a name, and without /proc such a file cannot be given one.
  if (descriptor_ >= 0) close(descriptor_);
#endif
  MakePartial([&](const char* name) {
    descriptor_ = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return descriptor_ >= 0;
  });
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!partial_path_.empty()) unlink(partial_path_.c_str());
}

void AtomicFile::Write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    Check(written >= 0 || errno == EINTR);
    if (written > 0) bytes = bytes.subspan(written);
  }
}

void AtomicFile::Commit() {
  CopyPermissions();
  Check(fsync(descriptor_) == 0);
  const SignalBlock block;
  if (partial_path_.empty()) {
    const auto link_as = [from = DescriptorPath()](const char* name) {
      return linkat(AT_FDCWD, from.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    };
    if (link_as(target_.c_str())) return;
    MakePartial(link_as);  // Only a rename can replace a file.
  }
  Check(std::rename(partial_path_.c_str(), target_.c_str()) == 0);
  partial_path_.clear();
}

std::string AtomicFile::DescriptorPath() const { return StrCat("/proc/self/fd/", descriptor_); }

// Where a step is not allowed, the new file is left with fewer permissions rather than more.
void AtomicFile::CopyPermissions() const {
  struct stat old{};
  if (stat(target_.c_str(), &old) != 0) return;
  const bool same_group = fchown(descriptor_, old.st_uid, old.st_gid) == 0 ||
                          fchown(descriptor_, static_cast<uid_t>(-1), old.st_gid) == 0;
#ifdef __APPLE__
  copyfile(target_.c_str(), partial_path_.c_str(), nullptr, COPYFILE_ACL);
#else
  constexpr const char* kAccessList = "system.posix_acl_access";
  std::array<char, 4096> list{};
  if (const ssize_t size = getxattr(target_.c_str(), kAccessList, list.data(), list.size());
      size > 0) {
    fsetxattr(descriptor_, kAccessList, list.data(), size, 0);
  } else {
    fremovexattr(descriptor_, kAccessList);  // The folder may have given it one.
  }
#endif
  fchmod(descriptor_, old.st_mode & (same_group ? 0777 : 0707));
}

void AtomicFile::Check(bool succeeded) const {
  if (succeeded) return;
  LITE_THROW(kIo, "cannot write ", path_, ": ", std::string_view(std::strerror(errno)));
}

}  // namespace lite

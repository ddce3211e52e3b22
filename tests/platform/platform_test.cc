#include <gtest/gtest.h>
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>

#include "lite/formats/oar/writer.h"
#include "lite/platform/atomic_file.h"
#include "lite/platform/cores.h"
#include "lite/platform/file.h"
#include "lite/platform/memory.h"
#include "lite/platform/paths.h"
#include "lite/platform/protected_files.h"
#include "tests/support/predictors.h"
#include "tests/support/temporary_folder.h"

namespace lite::test {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  ~Files() override { fs::remove_all(ToStandardPath(folder_)); }

  std::string At(const std::string& name) const { return folder_ + "/" + name; }
  std::string Put(const std::string& name, std::string_view text) const {
    fs::create_directories(ToStandardPath(At(name)).parent_path());
    std::ofstream(ToStandardPath(At(name)), std::ios::binary) << text;
    return At(name);
  }
  std::string Get(const std::string& name) const { return std::string(ReadFile(At(name)).text()); }
  void Replace(const std::string& name, std::string_view text) const {
    AtomicFile file(At(name));
    file.Write(std::as_bytes(std::span(text)));
    file.Commit();
  }
  int64_t CountFiles() const {
    return std::distance(fs::directory_iterator(ToStandardPath(folder_)), {});
  }

 private:
  std::string folder_ = MakeTemporaryFolder();
};

TEST_F(Files, AModelOutlivesItsFile) {
  const Tensor weights = Random({5000});
  SaveOar(OneNode("add", {weights}), At("m.oar"));
  Config config;
  config.set_model_file(At("m.oar"));
  Predictor predictor(config);
  for (const uintmax_t size : {fs::file_size(ToStandardPath(At("m.oar"))), uintmax_t{0}}) {
    Put("m.oar", std::string(size, 'x'));
    EXPECT_TRUE(Same(Feed(predictor, {F32({1}, {0})})[0], weights));
  }
}

TEST_F(Files, PartsKeepTheirBytesWhileTheRestIsGivenBack) {
#ifdef _WIN32
  const size_t page = 4096;
#else
  const size_t page = sysconf(_SC_PAGESIZE);
#endif
  SharedBytes file = ReadFile(Put("a", std::string(8 * page, 'x')));
  const std::span<const std::byte> all = file.bytes;
  auto first = HoldPart(file, all.subspan(page + 1, 2 * page));
  const auto second = HoldPart(file, all.subspan(3 * page - 1, 2 * page));
  // A page that was given back reads as zeros.
  const auto kept = [&] {
    std::string pages;
    for (size_t i = 0; i < 8; ++i) pages += all[i * page] == std::byte{} ? '-' : 'x';
    return pages;
  };
  DiscardPart(file, all.subspan(4 * page, 3 * page + 1));
  EXPECT_EQ(kept(), "xxxxx--x");
  file = {};
  EXPECT_EQ(kept(), "-xxxx---");
  first.reset();
  EXPECT_EQ(kept(), "--xxx---");
}

TEST_F(Files, SaveOarKeepsTheModelThatItCameFrom) {
  fs::copy_file(OARLOCK_SOURCE_DIR "/examples/digits/digits.onnx", ToStandardPath(At("m.onnx")));
#ifdef _WIN32
  fs::create_hard_link(ToStandardPath(At("m.onnx")), ToStandardPath(At("link.oar")));
#else
  fs::create_symlink("m.onnx", At("link.oar"));
#endif
  const std::string before = Get("m.onnx");
  Config config;
  config.set_model_file(At("m.onnx"));
  const Graph graph = LoadGraph(config);
  for (const char* name : {"m.onnx", "link.oar"}) {
    EXPECT_TRUE(Throws([&] { SaveOar(graph, At(name)); }, "overwrite a source"));
  }
  EXPECT_EQ(Get("m.onnx"), before);

  // A deployed file may be replaced with a newer one.
  SaveOar(graph, At("m.oar"));
  config.set_model_file(At("m.oar"));
  const Predictor deployed(config);
  EXPECT_NO_THROW(SaveOar(graph, At("m.oar")));
}

TEST_F(Files, PathsMayBeLongAndOutsideAscii) {
  const std::string name = "данные_" + std::string(200, 'x');
  Put(name, "old");
  Replace(name, "new");
  EXPECT_EQ(Get(name), "new");
  EXPECT_EQ(MapFile(At(name)).text(), "new");
  EXPECT_EQ(NamesInFolder(At("")), Strings{name});
  EXPECT_TRUE(IsRegularFile(At(name)) && !IsFolder(At(name)));
  EXPECT_TRUE(IsFolder(At("")) && !IsRegularFile(At("")));
  EXPECT_FALSE(IsFolder(At("absent")) || IsRegularFile(At("absent")));
  EXPECT_TRUE(RealPath(At("./" + name)).ends_with("/" + name));
  EXPECT_TRUE(IsSameFile(At(name), At("./" + name)));
}

TEST_F(Files, AFolderDoesNotHoldOneWhoseNameBeginsTheSame) {
  Put("a/file", "");
  const std::string outside = RealPath(Put("ab/file", ""));
  EXPECT_TRUE(IsInside(outside, At("ab")));
  EXPECT_FALSE(IsInside(outside, At("a")));
  EXPECT_FALSE(IsInside(outside, At("absent")));
}

TEST_F(Files, FailuresNameTheirCause) {
  EXPECT_TRUE(Throws([&] { Get("absent"); }, "No such file"));
  EXPECT_TRUE(Throws([&] { Get(""); }, "is not a regular file"));
  EXPECT_TRUE(Throws([&] { Replace("absent/a", ""); }, "No such file"));
  EXPECT_TRUE(Throws([&] { Replace("", ""); }, "is not a regular file"));
}

TEST_F(Files, WritersOfOneFolderDoNotMeetAndLeaveOnlyWhatTheyCommit) {
  {
    const AtomicFile abandoned(At("a"));
    Replace("b", "new");
  }
  EXPECT_EQ(NamesInFolder(At("")), Strings{"b"});
}

TEST(Paths, NamesThatLeadOutOfAFolderAreKnown) {
  for (const char* name : {"a", "a/b", "..a", "a../b", "./a"}) {
    EXPECT_FALSE(LeadsOutOfFolder(name)) << name;
  }
  for (const char* name : {"..", "../a", "a/../../b", "/a", "//server/a"}) {
    EXPECT_TRUE(LeadsOutOfFolder(name)) << name;
  }
  EXPECT_TRUE(LeadsOutOfFolder({"a\0b", 3}));
  const bool windows = fs::path::preferred_separator == '\\';
  for (const char* name : {"..\\a", "a\\../b", "\\a", "C:a", "C:/a"}) {
    EXPECT_EQ(LeadsOutOfFolder(name), windows) << name;
  }
}

// The rest is about modes, symbolic links, fork and control groups.
#ifndef _WIN32

// Runs `work` in a forked child, and returns its status. One that hangs is ended.
int InChild(FunctionRef<void()> work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    work();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST_F(Files, AReplacedFileKeepsItsMode) {
  for (const auto mode : {fs::perms{0600}, fs::perms{0640}, fs::perms{0777}}) {
    fs::permissions(Put("a", "old"), mode);
    Replace("a", "new");
    EXPECT_EQ(fs::status(At("a")).permissions(), mode);
    EXPECT_EQ(Get("a"), "new");
  }
  EXPECT_EQ(CountFiles(), 1);
}

TEST_F(Files, LinksAreWrittenThrough) {
  fs::create_directory(At("in"));
  fs::create_symlink("in/second", At("first"));
  fs::create_symlink("../end", At("in/second"));
  for (const char* text : {"made", "replaced"}) {
    Replace("first", text);
    EXPECT_EQ(Get("end"), text);
    EXPECT_TRUE(fs::is_symlink(At("first")) && fs::is_symlink(At("in/second")));
  }
  fs::create_symlink("loop", At("loop"));
  EXPECT_TRUE(Throws([&] { Replace("loop", ""); }, "cannot write"));
}

TEST_F(Files, AKilledWriterLeavesNothingBehind) {
  Put("a", "old");
  const int status = InChild([&] {
    AtomicFile file(At("a"));
    file.Write(std::as_bytes(std::span("new")));
    raise(SIGKILL);
  });
  EXPECT_TRUE(WIFSIGNALED(status));
  EXPECT_EQ(Get("a"), "old");
  EXPECT_EQ(CountFiles(), 1);
}

TEST_F(Files, ControlGroupOfVersion2HasTheLeastLimitAboveIt) {
  EXPECT_EQ(ControlGroupMemory(At("")), INT64_MAX);
  Put("proc/self/cgroup", "0::/a/b/c\n");
  Put("sys/fs/cgroup/a/b/c/memory.max", "max\n");
  EXPECT_EQ(ControlGroupMemory(At("")), INT64_MAX);
  Put("sys/fs/cgroup/a/b/memory.max", "9000000000\n");
  Put("sys/fs/cgroup/a/memory.max", "5000000000\n");
  Put("sys/fs/cgroup/other/memory.max", "1000\n");
  EXPECT_EQ(ControlGroupMemory(At("")), 5'000'000'000);
  Put("proc/self/cgroup", "0::/\n");
  Put("sys/fs/cgroup/memory.max", "7000\n");
  EXPECT_EQ(ControlGroupMemory(At("")), 7000);
}

TEST_F(Files, ControlGroupOfVersion1IsFoundFromInsideAContainer) {
  Put("proc/self/cgroup", "5:cpu,cpuacct:/x\n4:memory:/docker/abc\n0::/\n");
  Put("sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n");
  EXPECT_EQ(ControlGroupMemory(At("")), 536'870'912);
  Put("sys/fs/cgroup/memory/docker/abc/memory.limit_in_bytes", "4096\n");
  EXPECT_EQ(ControlGroupMemory(At("")), 4096);
}

TEST_F(Files, UsableCoresHeedTheQuotaOfEitherVersion) {
  const int all = UsableCores(At(""));
  Put("proc/self/cgroup", "0::/a/b\n");
  Put("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(UsableCores(At("")), all);
  for (const auto& [quota, cores] : {std::pair("250000", 2), {"150000", 1}, {"20000", 1}}) {
    Put("sys/fs/cgroup/a/cpu.max", StrCat(quota, " 100000\n"));
    EXPECT_EQ(UsableCores(At("")), std::min(all, cores));
  }
  Put("proc/self/cgroup", "5:cpu,cpuacct:/docker/abc\n");
  Put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000\n");
  Put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(UsableCores(At("")), all);
  Put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(UsableCores(At("")), 1);
}

TEST(Memory, TheDefaultLimitIsBelowWhatTheProcessMayUse) {
  const int64_t limit = Limits().max_memory_bytes;
  EXPECT_GT(limit, 0);
  EXPECT_LT(limit, int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE));
  EXPECT_LT(limit, ControlGroupMemory());
}

// tests/python/test_files.py runs one in the child, which under an emulator cannot start threads.
TEST(Fork, AChildCanDropAPredictorThatHasThreads) {
  auto predictor = CreatePredictor(ConfigOf(OneNode("relu"), 3));
  Feed(*predictor, {Iota({4})});
  EXPECT_EQ(InChild([&] { predictor.reset(); }), 0);
  EXPECT_TRUE(Same(Feed(*predictor, {Iota({4})})[0], Iota({4})));
}

#endif

}  // namespace
}  // namespace lite::test

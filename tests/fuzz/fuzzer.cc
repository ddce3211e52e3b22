// One libFuzzer program for every reader, and for loading and then running. `--target=NAME` picks
// which. A lite::Error is a proper end; anything else that ends a run is a finding.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>

#include "lite/api/predictor.h"
#include "lite/api/tuning.h"
#include "lite/formats/oar/checksum.h"
#include "lite/formats/oar/header.h"
#include "lite/formats/onnx/tensor_proto.h"
#include "lite/formats/proto_reader.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutators.h"
#include "tools/oarlock/npy.h"
#include "tools/oarlock/orientation.h"

// NOLINTNEXTLINE(*-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace lite::fuzz {
namespace {

void FuzzModel(std::string_view file) { Exercise(Import(file)); }

// Neither Paddle's programs nor ONNX's models use field 15, so it can carry a second file.
std::string SecondFile(std::string_view file) {
  std::string second;
  try {
    for (ProtoReader reader(std::as_bytes(std::span(file))); reader.Next();) {
      if (reader.field() == 15) second = reader.String();
    }
  } catch (const Error&) {
    second.clear();  // The damage is for the model's reader to find.
  }
  return second;
}

void FuzzPaddle(std::string_view file) { Exercise(Import(file, SecondFile(file))); }

class TemporaryFolder {
 public:
  TemporaryFolder() { std::filesystem::create_directory(path); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / StrCat("oarlock_fuzzer_", getpid());
};

// The second file holds the settings.
void FuzzGenerate(std::string_view file) {
  static const TemporaryFolder folder;
  const std::string settings = SecondFile(file);
  std::ofstream(folder.path / "model.onnx") << file;
  for (const char* name : {"config.json", "genai_config.json"}) {
    std::ofstream(folder.path / name) << (settings.empty() ? "{}" : settings);
  }
  Config config = ConfigFor({});
  config.set_model_file(folder.path);
  config.set_precision(file.size() % 2 == 0 ? Arithmetic::kFloat32 : Arithmetic::kHalf);
  ExerciseGenerator(config);
}

// The weights follow a zero byte.
void FuzzPir(std::string_view file) {
  const std::string program(file.substr(0, file.find('\0')));
  Exercise(Import(program, file.substr(std::min(program.size() + 1, file.size()))));
}

// The passes do not run on a .oar file.
void FuzzOar(std::string_view file) { Exercise(Import(file), false); }

// `oarlock run` reads a tensor from either kind of file.
void FuzzNpy(std::string_view file) {
  if (cli::IsNpy(file)) {
    cli::ParseNpy(file).Clone();
  } else {
    onnx::ReadTensorProto(std::as_bytes(std::span(file))).Clone();
  }
}

void FuzzExif(std::string_view file) {
  const int orientation = cli::ReadOrientation(file);
  if (orientation < 1 || orientation > 8) std::abort();
}

// A file that does not begin like a tuning file gets the lines for this CPU and model first.
void FuzzTuning(std::string_view file) {
  static const Config untuned = [] {
    Graph graph;
    ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{1, 4, 6, 6});
    for (const DDim& dims : {DDim{4, 4, 3, 3}, DDim{4, 4, 1, 1}}) {
      x = graph.Add("conv", {x, graph.AddConstant(Tensor(PRECISION(kFloat), dims))});
    }
    graph.AddOutput("y", graph.Add("softmax", {x}));
    Config config;
    config.set_graph(graph);
    return config;
  }();
  static const std::string empty = SerializeTuning(LoadGraph(untuned), {});
  static const int descriptor = memfd_create("tuning", 0);

  const std::string text =
      StrCat(file.starts_with("oarlock") ? "" : empty.substr(0, empty.rfind("end")), file);
  if (ftruncate(descriptor, 0) != 0 ||
      pwrite(descriptor, text.data(), text.size(), 0) != std::ssize(text)) {
    std::abort();
  }
  Config config = untuned;
  config.set_tuning_file(StrCat("/proc/self/fd/", descriptor));
  Predictor predictor(config);
  std::ranges::fill(predictor.GetInput(0)->mutable_values<float>(), 1);
  predictor.Run();
}

struct Target {
  std::string_view name;
  void (*test)(std::string_view file);
  // Null where libFuzzer's own changes to bytes will do.
  std::string (*mutate)(std::string_view file, std::string_view other, Dice& dice) = nullptr;
  int bytes_percent = 100;  // Of the changes, which are left to libFuzzer.
};

constexpr Target kTargets[] = {
    {"onnx", FuzzModel, MutateProto, 20},
    {"paddle", FuzzPaddle, MutateProto, 25},
    {"pir", FuzzPir, MutateJson, 15},
    {"nb", FuzzModel},
    {"oar", FuzzOar},
    {"npy", FuzzNpy},
    {"exif", FuzzExif},
    {"tuning", FuzzTuning},
    {"generate", FuzzGenerate, MutateProto, 25},
    {"run", FuzzModel, MutateGraph, 0},
};

const Target* target = nullptr;

std::string_view TextOf(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// Nearly every change to a .oar file would end at its header, unless that is put right. Now and
// then it is not.
void MendOarHeader(std::span<uint8_t> file, Dice& dice) {
  oar::Header header;
  if (file.size() < sizeof(header) || dice.OneIn(50)) return;
  std::memcpy(&header, file.data(), sizeof(header));
  if (header.magic != oar::kMagic || oar::WeightsStart(header) > file.size()) return;
  header.weight_bytes = file.size() - oar::WeightsStart(header);
  header.checksum = oar::Checksum(header, std::as_bytes(file.subspan(sizeof(header))));
  std::memcpy(file.data(), &header, sizeof(header));
}

// Writes a changed `file` to `out`, which may be the same memory, and returns its size.
size_t Mutate(std::string_view file, std::string_view other, std::span<uint8_t> out,
              unsigned seed) {
  Dice dice(seed);
  if (dice.Below(100) < target->bytes_percent) {
    const size_t kept = std::min(file.size(), out.size());
    std::memmove(out.data(), file.data(), kept);
    const size_t size = LLVMFuzzerMutate(out.data(), kept, out.size());
    MendOarHeader(out.first(size), dice);
    return size;
  }
  for (int attempt = 0; attempt < 8; ++attempt) {
    try {
      const std::string changed = target->mutate(file, other, dice);
      if (changed.size() > out.size() || changed == file) continue;
      std::ranges::copy(changed, out.begin());
      return changed.size();
    } catch (const Error&) {
      continue;
    }
  }
  return 0;
}

}  // namespace
}  // namespace lite::fuzz

using lite::fuzz::target;
using lite::fuzz::TextOf;

// NOLINTBEGIN(*-identifier-naming,*-non-const-parameter): libFuzzer fixes these.
extern "C" {

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (const std::string_view argument : std::span(*argv, *argc)) {
    for (const auto& known : lite::fuzz::kTargets) {
      if (argument == lite::StrCat("--target=", known.name)) target = &known;
    }
  }
  if (target != nullptr) return 0;
  std::fputs(
      "Name a target: --target=onnx, paddle, pir, nb, oar, npy, exif, tuning, generate or run\n",
      stderr);
  std::exit(1);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    target->test(TextOf(data, size));
  } catch (const lite::Error&) {
    return 0;
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  return lite::fuzz::Mutate(TextOf(data, size), TextOf(data, size), {data, max_size}, seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* other,
                                 size_t other_size, uint8_t* out, size_t max_size, unsigned seed) {
  if (target->mutate == nullptr) return 0;
  return lite::fuzz::Mutate(TextOf(data, size), TextOf(other, other_size), {out, max_size}, seed);
}
}
// NOLINTEND(*-identifier-naming,*-non-const-parameter)

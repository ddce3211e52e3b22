#include "lite/formats/paddle/weights.h"

#include <algorithm>
#include <cstring>

#include "lite/platform/paths.h"

namespace lite::paddle {
namespace {

DDim WithoutOnes(const DDim& dims) {
  DDim rest;
  for (const int64_t size : dims) {
    if (size != 1) rest.push_back(size);
  }
  return rest;
}

// Takes tensor records off the front of a file.
class RecordReader {
 public:
  explicit RecordReader(const SharedBytes& file) : file_(file), rest_(file.bytes) {}

  Tensor Read(const std::string& name, const Variable& declared) {
    try {
      return ReadRecord(declared);
    } catch (const Error& error) {
      throw error.In(StrCat("the weights do not match the program at \"", name, "\""));
    }
  }

  void ExpectEnd() const {
    LITE_ENSURE(rest_.empty(), "the weights do not match the program: ", rest_.size(),
                " bytes are left over");
  }

 private:
  std::span<const std::byte> Take(uint64_t size) {
    LITE_ENSURE(size <= rest_.size(), "the file ends ", size - rest_.size(), " bytes too early");
    const std::span<const std::byte> taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  template <class T>
  T TakeNumber() {
    T number;
    std::memcpy(&number, Take(sizeof(T)).data(), sizeof(T));
    return number;
  }

  void TakeVersion() {
    LITE_ENSURE(TakeNumber<uint32_t>() == 0,
                "this is not a tensor as Paddle saves it for inference (a .pdparams checkpoint "
                "must be exported first)");
  }

  Tensor ReadRecord(const Variable& declared) {
    TakeVersion();
    // A weight's LoD is left over from training, and means nothing.
    for (auto levels = TakeNumber<uint64_t>(); levels > 0; --levels) Take(TakeNumber<uint64_t>());
    TakeVersion();
    const Variable stored = ReadTensorDesc(ProtoReader(Take(TakeNumber<uint32_t>())));
    LITE_SUPPORTS(stored.precision != PRECISION(kAny) && stored.dims,
                  "its element type or rank is not supported");
    const DDim& dims = *stored.dims;
    const DDim wanted = declared.dims.value_or(dims);
    const auto fits = [](int64_t size, int64_t other) { return size == other || other < 0; };
    // Paddle 2.5 turned scalars of shape [1] into rank 0, and PaddleSlim stores [n] scales as
    // [1,n].
    const bool same_but_for_ones = WithoutOnes(dims) == WithoutOnes(wanted);
    // PaddleSlim stores integers for a weight, and leaves its declaration as it was.
    const bool quantized =
        declared.precision == PRECISION(kFloat) &&
        (stored.precision == PRECISION(kInt8) || stored.precision == PRECISION(kInt16));
    LITE_ENSURE((stored.precision == declared.precision || quantized) &&
                    (same_but_for_ones || std::ranges::equal(dims, wanted, fits)),
                "the file holds ", stored.precision, dims, ", but the program declares ",
                declared.precision, wanted);

    Tensor layout;
    layout.set_precision(stored.precision);
    layout.Resize(dims);
    const std::span<const std::byte> bytes = Take(layout.bytes());
    LITE_ENSURE(stored.precision != PRECISION(kBool) ||
                    std::ranges::all_of(bytes, [](std::byte b) { return b <= std::byte{1}; }),
                "a bool is neither 0 nor 1");
    return ShareOrCopy(bytes, layout);
  }

  // Records are not padded, so most must be moved a few bytes, over the end of their own header.
  Tensor ShareOrCopy(std::span<const std::byte> bytes, Tensor tensor) const {
    constexpr size_t kSmallestInPlace = 4096;
    const size_t element = SizeOf(tensor.precision());
    if (file_.owner != nullptr && bytes.size() >= kSmallestInPlace) {
      bytes = AlignPart(file_, bytes, element, element);
      if (reinterpret_cast<uintptr_t>(bytes.data()) % element == 0) {
        tensor.ShareExternalMemory(bytes.data(), bytes.size(), HoldPart(file_, bytes));
        return tensor;
      }
    }
    tensor = Tensor::FromBytes(tensor.precision(), tensor.dims(), bytes);
    DiscardPart(file_, bytes);
    return tensor;
  }

  const SharedBytes& file_;
  std::span<const std::byte> rest_;
};

}  // namespace

Weights ReadCombinedWeights(const Program& program, const SharedBytes& file) {
  Weights weights;
  RecordReader reader(file);
  for (const auto& [name, variable] : program.variables) {
    if (variable.is_weight) weights[name] = reader.Read(name, variable);
  }
  reader.ExpectEnd();
  return weights;
}

Weights ReadSeparateWeights(const Program& program, const std::string& folder,
                            const ModelSource& source) {
  Weights weights;
  for (const auto& [name, variable] : program.variables) {
    if (!variable.is_weight) continue;
    LITE_ENSURE(!LeadsOutOfFolder(name), "weight \"", name,
                "\" names a file outside the model's folder");
    SharedBytes file;
    try {
      file = source.Open(folder + name);
    } catch (const Error& error) {
      throw error.In(StrCat("weight \"", name, "\" is missing"));
    }
    RecordReader reader(file);
    weights[name] = reader.Read(name, variable);
    reader.ExpectEnd();
  }
  return weights;
}

}  // namespace lite::paddle

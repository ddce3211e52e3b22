#include "lite/formats/onnx/tensor_proto.h"
#include "lite/formats/onnx/deferred_weights.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "lite/formats/onnx/mapping.h"
#include "lite/formats/proto_reader.h"
#include "lite/platform/paths.h"

namespace lite::onnx {
namespace {

enum TensorField : uint32_t {
  kDims = 1,
  kDataType = 2,
  kSegment = 3,
  kFloatData = 4,
  kInt32Data = 5,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUInt64Data = 11,
  kExternalData = 13,
  kDataLocation = 14,
};

// Below this, a tensor is not worth keeping its file's pages for.
constexpr size_t kSmallestShared = 4096;
// Bytes copied before their pages are dropped, so that a large tensor is never resident twice.
constexpr size_t kCopyChunk = 1 << 20;
// The field's tag and length before raw data of that size, which it can be moved over.
constexpr size_t kRawDataPrefix = 3;

struct ExternalData {
  void ReadEntry(ProtoReader entry) {
    std::string_view key;
    std::string_view value;
    while (entry.Next()) {
      if (entry.field() == 1) key = entry.String();
      if (entry.field() == 2) value = entry.String();
    }
    if (key == "location") location = value;
    if (key == "offset") offset = ParseSize(value);
    if (key == "length") length = ParseSize(value);
  }

  static uint64_t ParseSize(std::string_view text) {
    uint64_t size = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
    LITE_ENSURE(error == std::errc() && end == text.data() + text.size(), "external data has \"",
                text, "\" for a size");
    return size;
  }

  std::string_view location;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
};

struct TensorFields {
  explicit TensorFields(std::span<const std::byte> message) {
    for (ProtoReader reader(message); reader.Next();) {
      switch (reader.field()) {
        case kDims:
          reader.AppendTo(dims);
          break;
        case kDataType:
          data_type = reader.Int();
          break;
        case kSegment:
          LITE_THROW(kUnsupported, "tensors in segments are not supported");
        case kFloatData:
          AppendNumbers(reader, floats);
          break;
        case kDoubleData:
          AppendNumbers(reader, doubles);
          break;
        case kInt32Data:
        case kInt64Data:
        case kUInt64Data:
          AppendNumbers(reader, integers);
          break;
        case kRawData:
          raw = reader.Bytes();
          break;
        case kExternalData:
          external.ReadEntry(reader.Message());
          break;
        case kDataLocation:
          is_external = reader.Int() == 1;
          break;
        default:
          break;
      }
    }
  }

  template <class T>
  void AppendNumbers(const ProtoReader& reader, std::vector<T>& values) {
    reader.AppendTo(values);
    if (reader.has_bytes()) numbers = reader.Bytes();
  }

  std::vector<int64_t> dims;
  int64_t data_type = 0;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;       // Also the bits of float16.
  std::span<const std::byte> numbers;  // The packed field that those came from.
  std::span<const std::byte> raw;
  bool is_external = false;
  ExternalData external;
};

// The bytes of one stored number. Two 4-bit elements are stored as one.
size_t UnitOf(const Tensor& tensor) { return std::max<size_t>(SizeOf(tensor.precision()), 1); }

// A link in the model's folder may lead to the folders that the model's own link passes through,
// since download caches keep a model and its data alike as links to blobs. Hugging Face's has them
// in CACHE/REPOSITORY/blobs, where the large ones are links again, into CACHE/blobs.
bool BelongsToModel(const std::string& real_path, const std::string& model) {
  return std::ranges::any_of(LinkChain(model), [&](const std::string& link) {
    const std::string folder = FolderOf(link);
    return IsInside(real_path, folder) || (link != model && RealPath(folder).ends_with("/blobs") &&
                                           IsInside(real_path, folder + "../../blobs"));
  });
}

}  // namespace

PrecisionType ToPrecision(int64_t data_type) {
  using enum PrecisionType;
  static constexpr std::array kTypes = {kAny,    kFloat,  kUInt8, kInt8, kUInt16, kInt16,
                                        kInt32,  kInt64,  kAny,   kBool, kFP16,   kFP64,
                                        kUInt32, kUInt64, kAny,   kAny,  kBF16};
  if (data_type >= 0 && data_type < std::ssize(kTypes) && kTypes[data_type] != kAny) {
    return kTypes[data_type];
  }
  if (data_type == 21) return kUInt4;
  if (data_type == 22) return kInt4;
  LITE_ENSURE(data_type > 0, "a tensor has no element type");
  const char* name = data_type == 8    ? "string"
                     : data_type <= 15 ? "complex"
                                       : "a number of 8 bits or fewer";
  LITE_THROW(kUnsupported, "ONNX element type ", data_type, " (", name, ") is not supported");
}

std::string_view NameOfTensor(std::span<const std::byte> message) {
  std::string_view name;
  for (ProtoReader reader(message); reader.Next();) {
    if (reader.field() == kName) name = reader.String();
  }
  return name;
}

Tensor ReadTensorProto(std::span<const std::byte> message, std::string* name) {
  if (name != nullptr) *name = NameOfTensor(message);
  const ModelSource no_file;
  return TensorReader(no_file).Read(message);
}

Tensor TensorReader::Read(std::span<const std::byte> message) {
  if (message.size() < kSmallestShared) return Decode(message);
  auto found = decoded_.find(message.data());
  if (found == decoded_.end()) found = decoded_.emplace(message.data(), Decode(message)).first;
  return found->second;
}

Tensor TensorReader::Decode(std::span<const std::byte> message) {
  const TensorFields fields(message);
  Tensor tensor;
  tensor.set_precision(ToPrecision(fields.data_type));
  tensor.Resize(fields.dims);
  const size_t element = UnitOf(tensor);

  if (fields.is_external) {
    ReadExternal(fields.external.location, fields.external.offset,
                 fields.external.length.value_or(tensor.bytes()), tensor);
  } else if (!fields.raw.empty()) {
    if (source_.deferred != nullptr && source_.deferred->Take(fields.raw, tensor)) return tensor;
    const size_t spare = fields.raw.size() >= kSmallestShared ? kRawDataPrefix : 0;
    ShareOrCopy(source_.model, AlignPart(source_.model, fields.raw, element, spare), tensor, true);
  } else if (tensor.precision() == PRECISION(kFloat)) {
    ShareOrCopy({}, std::as_bytes(std::span(fields.floats)), tensor, false);
  } else if (tensor.precision() == PRECISION(kFP64)) {
    ShareOrCopy({}, std::as_bytes(std::span(fields.doubles)), tensor, false);
  } else {
    const int64_t count = tensor.bytes() / static_cast<int64_t>(element);
    LITE_ENSURE(std::ssize(fields.integers) == count, tensor, " needs ", count, " values, but has ",
                fields.integers.size());
    std::byte* out = Allocate(tensor);
    for (int64_t value : fields.integers) {
      if (tensor.precision() == PRECISION(kBool)) value = value != 0;
      out = std::copy_n(reinterpret_cast<const std::byte*>(&value), element, out);
    }
  }
  DiscardPart(source_.model, fields.numbers);
  return tensor;
}

void TensorReader::ReadExternal(std::string_view location, uint64_t offset, uint64_t length,
                                Tensor& tensor) {
  ExternalFile& file = OpenExternal(location);
  if (offset < file.discarded_until) {  // The tensors overlap, or are out of order.
    file = {file.path, source_.Open(file.path), 0, false};
  }
  const std::span<const std::byte> bytes = file.content.bytes;
  LITE_ENSURE(offset <= bytes.size() && length <= bytes.size() - offset, length,
              " bytes at offset ", offset, " are past the end of \"", location, "\", which has ",
              bytes.size());
  const bool discard = file.may_discard && length >= kSmallestShared;
  if (!ShareOrCopy(file.content, bytes.subspan(offset, length), tensor, discard) && discard) {
    file.discarded_until = offset + length;
  }
}

// Returns whether it could share.
bool TensorReader::ShareOrCopy(const SharedBytes& file, std::span<const std::byte> data,
                               Tensor& tensor, bool discard_copied) {
  LITE_ENSURE(std::cmp_equal(data.size(), tensor.bytes()), tensor, " needs ", tensor.bytes(),
              " bytes, but has ", data.size());
  if (tensor.precision() == PRECISION(kBool)) {  // A bool other than 0 or 1 is undefined in C++.
    std::ranges::transform(data, Allocate(tensor),
                           [](std::byte flag) { return std::byte{flag != std::byte{}}; });
  } else if (file.owner != nullptr && data.size() >= kSmallestShared &&
             reinterpret_cast<uintptr_t>(data.data()) % UnitOf(tensor) == 0) {
    tensor.ShareExternalMemory(data.data(), data.size(), HoldPart(file, data));
    return true;
  } else {
    std::byte* out = Allocate(tensor);
    for (size_t done = 0; done < data.size(); done += kCopyChunk) {
      const auto chunk = data.subspan(done, std::min(kCopyChunk, data.size() - done));
      std::memcpy(out + done, chunk.data(), chunk.size());
      if (discard_copied) DiscardPart(file, chunk);
    }
  }
  return false;
}

// The file's size does not bound this: many tensors may name the same external bytes.
std::byte* TensorReader::Allocate(Tensor& tensor) {
  allocated_ += tensor.bytes();
  if (allocated_ > source_.limits.max_memory_bytes) {
    LITE_THROW(kLimit, "the weights need more than the limit max_memory_bytes of ",
               source_.limits.max_memory_bytes);
  }
  return static_cast<std::byte*>(tensor.mutable_raw_data());
}

TensorReader::ExternalFile& TensorReader::OpenExternal(std::string_view location) {
  if (const auto found = external_files_.find(location); found != external_files_.end()) {
    return found->second;
  }
  LITE_ENSURE(!source_.path.empty(), "its data is in the file \"", location,
              "\", which needs a model that is loaded by its path");
  const auto ensure_inside = [&](bool inside) {
    LITE_ENSURE(inside, "external data \"", location, "\" must be a file in the model's folder");
  };
  ensure_inside(!location.empty() && !LeadsOutOfFolder(location));
  const std::string path = RealPath(StrCat(FolderOf(source_.path), location));
  ensure_inside(BelongsToModel(path, source_.path));
  return external_files_[location] = {path, source_.Open(path)};
}

}  // namespace lite::onnx

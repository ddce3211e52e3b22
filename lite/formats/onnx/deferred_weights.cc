#include "lite/formats/onnx/deferred_weights.h"

#include <algorithm>
#include <array>
#include <protozero/pbf_reader.hpp>
#include <utility>

#include "lite/core/deferred.h"
#include "lite/core/function_ref.h"

namespace lite::onnx {
namespace {

constexpr size_t kSmallestHole = 256 << 10;

// Visits the fields of a message in the file, with a number's value or a string's place. It stops
// at anything that it does not understand, and leaves the complaint to the importer.
void ForFields(const InputFile& file, FileRange message,
               FunctionRef<void(uint64_t field, uint64_t number, FileRange string)> visit) {
  const size_t end = message.offset + message.size;
  for (size_t at = message.offset; at < end;) {
    std::array<char, 2 * protozero::max_varint_length> head;
    const auto some = std::span(head).first(std::min(head.size(), end - at));
    file.Read(at, std::as_writable_bytes(some));
    const char* next = some.data();
    const uint64_t key = protozero::decode_varint(&next, some.data() + some.size());
    const auto type = static_cast<protozero::pbf_wire_type>(key & 7);
    const bool is_string = type == protozero::pbf_wire_type::length_delimited;
    if (!is_string && type != protozero::pbf_wire_type::varint) return;
    const uint64_t value = protozero::decode_varint(&next, some.data() + some.size());
    at += next - some.data();
    if (is_string && value > end - at) return;
    const FileRange string{at, is_string ? static_cast<size_t>(value) : 0};
    visit(key >> 3, is_string ? 0 : value, string);
    at += string.size;
  }
}

std::vector<FileRange> FindLargeWeights(const InputFile& file) {
  // The numbers of onnx.proto.
  constexpr uint64_t kGraph = 7;
  constexpr uint64_t kInitializer = 5;
  constexpr uint64_t kDataType = 2;
  constexpr uint64_t kRawData = 9;
  constexpr uint64_t kFloat = 1;
  const auto for_large = [&](FileRange message, uint64_t wanted, const auto& visit) {
    ForFields(file, message, [&](uint64_t field, uint64_t /*number*/, FileRange string) {
      if (field == wanted && string.size >= kSmallestHole) visit(string);
    });
  };
  std::vector<FileRange> holes;
  const auto add_tensor = [&](FileRange tensor) {
    uint64_t type = 0;
    FileRange raw{};
    ForFields(file, tensor, [&](uint64_t field, uint64_t number, FileRange string) {
      if (field == kDataType) type = number;
      if (field == kRawData) raw = string;
    });
    if (type == kFloat && raw.size >= kSmallestHole) holes.push_back(raw);
  };
  try {
    for_large({0, file.size()}, kGraph,
              [&](FileRange graph) { for_large(graph, kInitializer, add_tensor); });
  } catch (const protozero::exception&) {
    return {};
  }
  return holes;
}

}  // namespace

SharedBytes DeferredWeights::Open(const std::string& path, const Limits& limits) {
  file_ = std::make_shared<InputFile>(path, limits);
  holes_ = FindLargeWeights(*file_);
  SharedBytes model = file_->ReadAll(holes_);
  start_ = model.bytes.data();
  return model;
}

bool DeferredWeights::Take(std::span<const std::byte> raw, Tensor& tensor) {
  if (holes_.empty()) return false;
  const auto offset = static_cast<size_t>(raw.data() - start_);
  if (!std::ranges::binary_search(holes_, offset, {}, &FileRange::offset)) return false;
  LITE_ENSURE(tensor.precision() == PRECISION(kFloat) && std::cmp_equal(raw.size(), tensor.bytes()),
              tensor, " needs ", tensor.bytes(), " bytes, but has ", raw.size(), " of float32");
  owners_.push_back(Defer(tensor, [file = file_, offset](size_t first, std::span<std::byte> to) {
    file->Read(offset + first, to);
  }));
  return true;
}

void DeferredWeights::Finish() {
  for (const auto& owner : owners_) FillDeferred(owner.lock());
  owners_.clear();
  file_.reset();
}

}  // namespace lite::onnx

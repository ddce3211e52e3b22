#include "paddle_place.h"

#include <array>
#include <tuple>

namespace paddle::lite_api {
namespace {

struct Names {
  std::string plain;
  std::string enumerator;
};

template <class Enum>
using NameTable = std::array<Names, static_cast<size_t>(Enum::NUM)>;

const Names& NamesOf(TargetType target) {
  static const NameTable<TargetType> table = {{
      {"unk", "kUnk"},
      {"host", "kHost"},
      {"x86", "kX86"},
      {"cuda", "kCUDA"},
      {"arm", "kARM"},
      {"opencl", "kOpenCL"},
      {"any", "kAny"},
      {"fpga", "kFPGA"},
      {"npu", "kNPU"},
      {"xpu", "kXPU"},
      {"bm", "kBM"},
      {"mlu", "kMLU"},
      {"rknpu", "kRKNPU"},
      {"apu", "kAPU"},
      {"huawei_ascend_npu", "kHuaweiAscendNPU"},
      {"imagination_nna", "kImaginationNNA"},
      {"intel_fpga", "kIntelFPGA"},
      {"metal", "kMetal"},
      {"nnadapter", "kNNAdapter"},
  }};
  return table.at(static_cast<size_t>(target));
}

const Names& NamesOf(PrecisionType precision) {
  static const NameTable<PrecisionType> table = {{
      {"unk", "kUnk"},
      {"float", "kFloat"},
      {"int8_t", "kInt8"},
      {"int32_t", "kInt32"},
      {"any", "kAny"},
      {"float16", "kFP16"},
      {"bool", "kBool"},
      {"int64_t", "kInt64"},
      {"int16_t", "kInt16"},
      {"uint8_t", "kUInt8"},
      {"double", "kFP64"},
  }};
  return table.at(static_cast<size_t>(precision));
}

const Names& NamesOf(DataLayoutType layout) {
  static const NameTable<DataLayoutType> table = {{
      {"unk", "kUnk"},
      {"NCHW", "kNCHW"},
      {"any", "kAny"},
      {"NHWC", "kNHWC"},
      {"ImageDefault", "kImageDefault"},
      {"ImageFolder", "kImageFolder"},
      {"ImageNW", "kImageNW"},
      {"MetalTexture2DArray", "kMetalTexture2DArray"},
      {"MetalTexture2D", "kMetalTexture2D"},
  }};
  return table.at(static_cast<size_t>(layout));
}

auto FieldsOf(const Place& place) {
  return std::tie(place.target, place.precision, place.layout, place.device);
}

}  // namespace

const std::string& TargetToStr(TargetType target) { return NamesOf(target).plain; }
const std::string& PrecisionToStr(PrecisionType precision) { return NamesOf(precision).plain; }
const std::string& DataLayoutToStr(DataLayoutType layout) { return NamesOf(layout).plain; }
const std::string& TargetRepr(TargetType target) { return NamesOf(target).enumerator; }
const std::string& PrecisionRepr(PrecisionType precision) { return NamesOf(precision).enumerator; }
const std::string& DataLayoutRepr(DataLayoutType layout) { return NamesOf(layout).enumerator; }

bool Place::is_valid() const {
  return target != TARGET(kUnk) && precision != PRECISION(kUnk) && layout != DATALAYOUT(kUnk);
}

size_t Place::hash() const { return std::hash<std::string>()(DebugString()) + device; }

std::string Place::DebugString() const {
  return TargetToStr(target) + "/" + PrecisionToStr(precision) + "/" + DataLayoutToStr(layout);
}

bool operator==(const Place& a, const Place& b) { return FieldsOf(a) == FieldsOf(b); }
bool operator!=(const Place& a, const Place& b) { return FieldsOf(a) != FieldsOf(b); }
bool operator<(const Place& a, const Place& b) { return FieldsOf(a) < FieldsOf(b); }

}  // namespace paddle::lite_api

#pragma once

// Paddle-Lite's interface for applications, on Oarlock. See docs/paddle_lite.md.
//
// This is C++11, and includes none of Oarlock's own headers, whose names would clash with it. Where
// Paddle-Lite would abort, a std::exception is thrown.

#include <cstddef>
#include <cstdint>
#include <functional>  // Programs rely on getting this and <map> from here.
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "paddle_config.h"
#include "paddle_place.h"

namespace paddle {
namespace lite_api {

using shape_t = std::vector<int64_t>;
using lod_t = std::vector<std::vector<uint64_t>>;  // Offsets, such as {{0, 2, 5}}.

enum class LiteModelType { kProtobuf, kNaiveBuffer, UNK };

inline bool IsOpenCLBackendValid(bool /*check_fp16_valid*/ = false) { return false; }
inline int GetOpenCLDeviceType() { return -1; }

namespace detail {

struct Slot;  // An input or an output.

template <class T>
constexpr size_t BytesOf() {
  return sizeof(T);
}
template <>
constexpr size_t BytesOf<void>() {
  return 0;
}

}  // namespace detail

// A handle to an input or output. It may be taken before a run, and serves all later ones.
struct Tensor {
  explicit Tensor(std::shared_ptr<detail::Slot> slot) : slot_(std::move(slot)) {}

  // Changes only the shape; the next mutable_data finds memory for it.
  void Resize(const shape_t& shape);
  shape_t shape() const;
  void SetLoD(const lod_t& lod);
  lod_t lod() const;
  void SetPrecision(PrecisionType precision);
  PrecisionType precision() const;
  TargetType target() const { return TARGET(kHost); }
  bool IsInitialized() const;

  // Null while there are no elements to read. Another type than the tensor's is an error.
  template <class T>
  const T* data() const {
    return static_cast<const T*>(Read(PrecisionTypeTrait<T>::Type(), detail::BytesOf<T>()));
  }
  // Gives an input the type T. The memory stays where it is until the tensor outgrows it.
  template <class T>
  T* mutable_data(TargetType /*target*/ = TARGET(kHost)) const {
    return static_cast<T*>(Write(PrecisionTypeTrait<T>::Type(), detail::BytesOf<T>()));
  }
  template <class T, TargetType = TARGET(kHost)>
  void CopyFromCpu(const T* from) {
    Copy(mutable_data<T>(), from);
  }
  template <class T>
  void CopyToCpu(T* to) const {
    Copy(to, data<T>());
  }
  // Reads an input from the caller's memory, which must last while the predictor runs.
  void ShareExternalMemory(void* memory, size_t bytes, TargetType target);

 private:
  // A type that has no PrecisionType, such as uint16_t for float16, needs only the right size.
  const void* Read(PrecisionType precision, size_t element_bytes) const;
  void* Write(PrecisionType precision, size_t element_bytes) const;
  void Copy(void* to, const void* from) const;

  std::shared_ptr<detail::Slot> slot_;
};

// A model that is ready to run, on one thread at a time.
class PaddlePredictor {
 public:
  virtual ~PaddlePredictor() = default;

  virtual std::vector<std::string> GetInputNames() = 0;
  virtual std::vector<std::string> GetOutputNames() = 0;
  virtual std::unique_ptr<Tensor> GetInput(int index) = 0;
  virtual std::unique_ptr<Tensor> GetInputByName(const std::string& name) = 0;
  virtual std::unique_ptr<const Tensor> GetOutput(int index) const = 0;
  virtual std::unique_ptr<const Tensor> GetOutputByName(const std::string& name) const = 0;
  // An input or output, or null if the model has no tensor of this name. Weights and intermediate
  // results are packed or overwritten, so asking for one is an error.
  virtual std::unique_ptr<const Tensor> GetTensor(const std::string& name) const = 0;
  virtual std::unique_ptr<Tensor> GetMutableTensor(const std::string& name) = 0;
  // The weights of the optimised model.
  virtual std::vector<std::string> GetParamNames() = 0;

  virtual void Run() = 0;
  // Gives back the working memory. Inputs and outputs keep their values.
  virtual bool TryShrinkMemory() = 0;

  // Another predictor that shares the weights, and may run at the same time. No run changes a
  // weight, so those that `private_weights` names are shared too.
  virtual std::shared_ptr<PaddlePredictor> Clone() = 0;
  virtual std::shared_ptr<PaddlePredictor> Clone(
      const std::vector<std::string>& private_weights) = 0;

  // With kNaiveBuffer, writes PATH.nb for MobileConfig, in the .oar format. kProtobuf is an error.
  virtual void SaveOptimizedModel(const std::string& path,
                                  LiteModelType type = LiteModelType::kProtobuf,
                                  bool record_info = false) = 0;

  virtual std::string GetVersion() const = 0;
};

template <class Config>
std::shared_ptr<PaddlePredictor> CreatePaddlePredictor(const Config& config);
template <>
std::shared_ptr<PaddlePredictor> CreatePaddlePredictor(const CxxConfig& config);
template <>
std::shared_ptr<PaddlePredictor> CreatePaddlePredictor(const MobileConfig& config);

}  // namespace lite_api
}  // namespace paddle

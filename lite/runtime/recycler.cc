#include "lite/runtime/recycler.h"

#include <cstddef>
#include <mutex>
#include <utility>

#include "lite/core/buffer.h"

namespace lite {
namespace {

struct alignas(kAlignment) CacheLine {
  std::byte bytes[kAlignment];
};

struct OutputBlock {
  std::unique_ptr<CacheLine[]> lines;
  size_t count = 0;
};

}  // namespace

struct Recycler::Shelf {
  void Swap(OutputBlock& block) {
    const std::scoped_lock lock(mutex);
    std::swap(spare, block);
  }

  std::mutex mutex;
  OutputBlock spare;
};

struct Recycler::Loan {
  ~Loan() {
    if (const auto shelf = lender.lock()) shelf->Swap(block);
  }

  OutputBlock block;
  std::weak_ptr<Shelf> lender;
};

void Recycler::Renew(Tensor& tensor) {
  tensor.ReleaseMemory();
  if (shelf_ == nullptr) shelf_ = std::make_shared<Shelf>();
  const auto loan = std::make_shared<Loan>();
  OutputBlock& block = loan->block;
  shelf_->Swap(block);
  const auto count = static_cast<size_t>(CeilDiv(tensor.bytes(), kAlignment));
  // A small output that the caller keeps should not hold a large block.
  if (block.count < count || block.count / 2 > count) {
    // Room for an output that grows in every run, as a decoder's cache does. Pages that are never
    // written cost nothing.
    const size_t room = count + count / 8;
    block = {};
    // From the heap, which serves changing sizes faster than a mapping of its own would.
    block = {std::make_unique_for_overwrite<CacheLine[]>(room), room};
  }
  loan->lender = shelf_;
  tensor.ShareExternalMemory(block.lines.get(), count * kAlignment, loan);
}

}  // namespace lite

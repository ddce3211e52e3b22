#include "operators/list.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "kernels/host/elements.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

using operators::ListParam;
using TensorList = std::vector<Tensor>;

// Each item takes some hundred bytes while a kernel works on it, however small it is.
void EnsureListFits(int64_t count) {
  constexpr int64_t kMaxItems = 1 << 18;
  if (count > kMaxItems) {
    LITE_THROW(kLimit, "a list of ", count, " parts is above the limit of ", kMaxItems);
  }
}

// A packed list holds, for each tensor: its element type, its rank, its sizes and its bytes. Each
// level of a LoD comes before those, as its negated length and its offsets.
int64_t WordsOfData(const Tensor& item) { return CeilDiv(item.bytes(), sizeof(int64_t)); }

void PackList(const TensorList& items, Tensor& list, KernelContext& context) {
  int64_t words = 0;
  for (const Tensor& item : items) {
    LITE_ENSURE(item.precision() == items[0].precision(), "a list of ", items[0].precision(),
                " cannot hold ", item);
    words = CheckedAdd(words, 2 + item.rank() + WordsOfData(item));
    for (const LoD::Level& level : item.lod()) words = CheckedAdd(words, 1 + std::ssize(level));
  }
  list.Resize({words});
  context.CheckCancelled();  // Which refuses an output that is past the memory limit.
  int64_t* word = list.mutable_data<int64_t>();
  for (const Tensor& item : items) {
    for (const LoD::Level& level : item.lod()) {
      *word++ = -std::ssize(level);
      word = std::ranges::copy(level, word).out;
    }
    *word++ = static_cast<int64_t>(item.precision());
    *word++ = item.rank();
    word = std::ranges::copy(item.dims(), word).out;
    std::fill_n(word, WordsOfData(item), 0);
    std::copy_n(ElementsOf(item).data, item.bytes(), reinterpret_cast<std::byte*>(word));
    word += WordsOfData(item);
  }
}

// The tensors share the list's memory. A faulty model can hand any tensor in as a list.
TensorList UnpackList(const Tensor& list) {
  const auto ensure = [&](bool sound) { LITE_ENSURE(sound, list, " is not a list of tensors"); };
  ensure(list.precision() == PRECISION(kInt64) && list.rank() == 1);
  std::span<const int64_t> rest = list.values<int64_t>();
  const auto take = [&](int64_t count) {
    ensure(count >= 0 && count <= std::ssize(rest));
    const std::span<const int64_t> words = rest.first(count);
    rest = rest.subspan(count);
    return words;
  };
  TensorList items;
  while (!rest.empty()) {
    Tensor& item = items.emplace_back();
    int64_t type = take(1)[0];
    for (; type < 0; type = take(1)[0]) {
      ensure(type >= -std::ssize(rest));
      const std::span<const int64_t> offsets = take(-type);
      item.mutable_lod()->emplace_back(offsets.begin(), offsets.end());
    }
    ensure(type > 0 && type <= static_cast<int64_t>(PRECISION(kBool)));
    item.set_precision(static_cast<PrecisionType>(type));
    item.Resize(take(take(1)[0]));
    if (!item.lod().empty()) item.lod().Validate(item.rank() > 0 ? item.dims()[0] : 0);
    const std::span<const std::byte> bytes = std::as_bytes(take(WordsOfData(item)));
    ensure(item.precision() != PRECISION(kBool) ||
           std::ranges::all_of(bytes, [](std::byte flag) { return flag <= std::byte{1}; }));
    item.ShareExternalMemory(bytes.data(), bytes.size());
  }
  return items;
}

class HostList : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<ListParam>();
    TensorList items = p.List != nullptr ? UnpackList(*p.List) : TensorList();
    const int64_t length = std::ssize(items);
    const auto find = [&](int64_t last, int64_t index = 0) {
      const int64_t position = p.Position != nullptr ? p.Position->IntAt(index) : last;
      LITE_ENSURE(position >= -length && position <= last, "position ", position,
                  " is out of range for a list of ", length);
      return items.begin() + (position < 0 ? position + length : position);
    };
    switch (p.kind) {
      using enum ListParam::Kind;
      case kOf:
        for (const Tensor* item : p.Items) items.push_back(*item);
        break;
      case kSplit:
        items = Split(p);
        break;
      case kInsert:
        items.insert(find(length), *p.X);
        break;
      case kErase:
        items.erase(find(length - 1));
        break;
      case kSet:
        if (const int64_t position = p.Position->IntAt(0); position >= length) {
          EnsureListFits(position);
          items.insert(items.end(), position - length + 1, Tensor(p.X->precision(), {0}));
        }
        *find(std::ssize(items) - 1) = *p.X;
        break;
      case kGather: {
        EnsureListFits(p.Position->numel());
        TensorList chosen;
        for (int64_t i = 0; i < p.Position->numel(); ++i) chosen.push_back(*find(length - 1, i));
        items = std::move(chosen);
        break;
      }
      case kSizes:
        p.Out->Resize({length});
        std::ranges::transform(items, p.Out->mutable_data<int64_t>(), [&](const Tensor& item) {
          const int64_t axis = p.axis < 0 ? p.axis + item.rank() : p.axis;
          return axis >= 0 && axis < item.rank() ? item.dims()[axis] : 1;
        });
        return;
      case kAt:
        return p.Out->CopyFrom(*find(length - 1));
      case kLength:
        return p.Out->CopyFrom(Tensor::Scalar(length));
      case kConcat:
        return Join(p, items);
    }
    PackList(items, *p.Out, context());
  }

 private:
  TensorList Split(const ListParam& p) const {
    DDim dims = p.X->dims();
    const int axis = NormalizeAxis(p.axis, dims.rank());
    const bool listed = p.Sizes != nullptr && p.Sizes->rank() != 0;
    const int64_t each = p.Sizes != nullptr && !listed ? p.Sizes->IntAt(0) : 1;
    LITE_ENSURE(each > 0, "parts cannot have size ", each);
    int64_t rest = dims[axis];
    LITE_SUPPORTS(listed || rest == 0 || p.X->numel() != 0, "the parts would be empty");
    EnsureListFits(listed ? p.Sizes->numel() : rest / each);
    Source from = ElementsOf(*p.X);
    TensorList parts;
    while (listed ? std::ssize(parts) < p.Sizes->numel() : rest > 0) {
      dims[axis] = listed ? p.Sizes->IntAt(std::ssize(parts)) : std::min(each, rest);
      LITE_ENSURE(dims[axis] <= rest, "the sizes add up to more than ", p.X->dims()[axis]);
      Tensor& part = parts.emplace_back(p.X->precision(), dims);
      CopyElements(MutableElementsOf(part), from,
                   StridedLoop(dims, {part.strides(), p.X->strides()}), workers());
      from = from + dims.count(axis);
      rest -= dims[axis];
      if (p.stacked) part.Resize(WithoutAxis(dims, axis));
    }
    LITE_ENSURE(rest == 0, "the sizes add up to less than ", p.X->dims()[axis]);
    return parts;
  }

  void Join(const ListParam& p, TensorList& items) const {
    LITE_ENSURE(!items.empty(), "the list is empty");
    const int rank = items[0].rank();
    const int axis = NormalizeAxis(p.axis, rank + (p.stacked ? 1 : 0));
    int64_t total = 0;
    for (Tensor& item : items) {
      LITE_ENSURE(item.rank() == rank && item.precision() == items[0].precision(),
                  "the tensors differ in rank or type");
      if (p.stacked) item.Resize(WithAxis(item.dims(), axis, 1));
      LITE_ENSURE(WithoutAxis(item.dims(), axis) == WithoutAxis(items[0].dims(), axis), items[0],
                  " and ", item, " may differ only on axis ", axis);
      total = CheckedAdd(total, item.dims()[axis]);
    }
    p.Out->set_precision(items[0].precision());
    p.Out->Resize(WithAxis(WithoutAxis(items[0].dims(), axis), axis, total));
    Destination to = MutableElementsOf(*p.Out);
    for (const Tensor& item : items) {
      CopyElements(to, ElementsOf(item),
                   StridedLoop(item.dims(), {p.Out->strides(), item.strides()}), workers());
      to = to + item.dims().count(axis);
    }
  }
};

REGISTER_LITE_KERNEL(list_of, kHost, kAny, kNCHW, HostList, def).Finalize();
REGISTER_LITE_KERNEL(list_split, kHost, kAny, kNCHW, HostList, def).Finalize();
REGISTER_LITE_KERNEL(list_insert, kHost, kAny, kNCHW, HostList, def).Finalize();
REGISTER_LITE_KERNEL(list_erase, kHost, kAny, kNCHW, HostList, def).Finalize();
REGISTER_LITE_KERNEL(list_at, kHost, kAny, kNCHW, HostList, def).Finalize();
REGISTER_LITE_KERNEL(list_set, kHost, kAny, kNCHW, HostList, def).Finalize();
REGISTER_LITE_KERNEL(list_gather, kHost, kAny, kNCHW, HostList, def).Finalize();
REGISTER_LITE_KERNEL(list_sizes, kHost, kAny, kNCHW, HostList, def).Finalize();
REGISTER_LITE_KERNEL(list_length, kHost, kAny, kNCHW, HostList, def).Finalize();
REGISTER_LITE_KERNEL(list_concat, kHost, kAny, kNCHW, HostList, def).Finalize();

}  // namespace
}  // namespace lite::kernels::host

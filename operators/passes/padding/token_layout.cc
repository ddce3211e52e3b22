#include "operators/passes/padding/token_layout.h"

#include <algorithm>
#include <deque>

namespace lite::passes::padding {
namespace {

using Factors = std::deque<Factor>;

bool IsFeature(const Factor& factor) { return factor.kind == Factor::Kind::kFeature; }

// All the factors in order, with features that follow each other in memory as one.
Factors Flattened(const TokenLayout& layout) {
  Factors factors;
  for (const Axis& axis : layout) {
    for (Factor factor : axis) {
      if (!factors.empty() && IsFeature(factors.back()) && IsFeature(factor) &&
          factor.size * factor.stride == factors.back().stride) {
        factor.size = factor.size * factors.back().size;
        factors.pop_back();
      }
      factors.push_back(factor);
    }
  }
  return factors;
}

// Takes an axis of this size off one end of the factors.
std::optional<Axis> TakeAxis(Factors& factors, SymbolicSize size, bool from_front) {
  Axis axis;
  while (size != 1) {
    if (factors.empty() || size == 0) return std::nullopt;
    Factor& next = from_front ? factors.front() : factors.back();
    Factor taken = next;
    const bool are_numbers = size.is_number() && next.size.is_number();
    if (size == next.size || (are_numbers && size.number() % next.size.number() == 0)) {
      size = are_numbers ? size / next.size.number() : 1;
      from_front ? factors.pop_front() : factors.pop_back();
    } else if (are_numbers && IsFeature(next) && next.size.number() % size.number() == 0) {
      taken.size = size;
      next.size = next.size / size.number();
      Factor& outer = from_front ? taken : next;
      outer.stride *= (from_front ? next : taken).size.number();
      size = 1;
    } else {
      return std::nullopt;
    }
    axis.insert(from_front ? axis.end() : axis.begin(), taken);
  }
  return axis;
}

}  // namespace

TokenLayout WithFeatures(TokenLayout token_axes, const DDim& sizes) {
  for (size_t i = 0; i < sizes.size(); ++i) {
    Axis& axis = token_axes.emplace_back();
    if (sizes[i] != 1) axis.push_back({Factor::Kind::kFeature, sizes[i], sizes.count(i + 1)});
  }
  return token_axes;
}

TokenLayout BatchLayout(SymbolicSize batch, SymbolicSize length, const DDim& features) {
  TokenLayout layout(2);
  if (batch != 1) layout[0].push_back({Factor::Kind::kBatch, batch});
  layout[1].push_back({Factor::Kind::kLength, length});
  return WithFeatures(layout, features);
}

std::optional<TokenLayout> Reshaped(const TokenLayout& layout, const SymbolicShape& dims) {
  Factors factors = Flattened(layout);
  const auto is_open = [&](SymbolicSize size) {
    return !size.is_number() && std::ranges::count(factors, size, &Factor::size) == 0;
  };
  const auto open = static_cast<int>(std::ranges::find_if(dims, is_open) - dims.begin());
  TokenLayout result(dims.size());
  const auto take = [&](int axis) {
    const std::optional<Axis> taken = TakeAxis(factors, dims[axis], axis < open);
    if (taken) result[axis] = *taken;
    return taken.has_value();
  };
  for (int axis = 0; axis < open; ++axis) {
    if (!take(axis)) return std::nullopt;
  }
  for (int axis = dims.rank() - 1; axis > open; --axis) {
    if (!take(axis)) return std::nullopt;
  }
  if (open < dims.rank()) {
    result[open].assign(factors.begin(), factors.end());
  } else if (!factors.empty()) {
    return std::nullopt;
  }
  return result;
}

int TokenRank(const TokenLayout& layout) {
  auto rank = static_cast<int>(layout.size());
  while (rank > 0 && std::ranges::all_of(layout[rank - 1], IsFeature)) --rank;
  return rank;
}

std::optional<DDim> FeatureSizes(const TokenLayout& layout) {
  const auto features = layout.begin() + TokenRank(layout);
  const auto has_feature = [](const Axis& axis) { return std::ranges::any_of(axis, IsFeature); };
  DDim sizes;
  for (auto axis = features; axis != layout.end(); ++axis) {
    sizes.push_back(1);
    for (const Factor& factor : *axis) sizes.back() *= factor.size.number();
  }
  const bool in_order = std::none_of(layout.begin(), features, has_feature) &&
                        layout == WithFeatures({layout.begin(), features}, sizes);
  return in_order ? std::optional(sizes) : std::nullopt;
}

}  // namespace lite::passes::padding

#include "operators/algebra.h"

#include <algorithm>
#include <string_view>

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

constexpr std::string_view kLossReductions[] = {"none", "sum", "mean"};
constexpr int kEinsumLabels = EinsumParam::kLetters + kMaxRank;

// The label of each axis in one term of an equation, whose ellipsis stands for `hidden` axes.
// Ellipses line up at their ends.
DDim TermLabels(std::string_view term, int hidden) {
  DDim labels;
  for (size_t i = 0; i < term.size(); ++i) {
    const char c = term[i];
    if (c >= 'A' && c <= 'Z') {
      labels.push_back(c - 'A');
    } else if (c >= 'a' && c <= 'z') {
      labels.push_back(c - 'a' + 26);
    } else if (i == term.find("...")) {
      for (int axis = hidden; axis > 0; --axis) labels.push_back(kEinsumLabels - axis);
      i += 2;
    } else {
      LITE_ENSURE(c == ' ', "term \"", term, "\" may hold only letters and one ellipsis");
    }
  }
  return labels;
}

// What the left side of an equation says about each label.
struct EinsumLabels {
  void AddOperand(std::string_view term, const DDim& dims, EinsumParam::PerLabel& strides) {
    const int extra = dims.rank() - TermLabels(term, 0).rank();
    const DDim labels = TermLabels(term, extra);
    LITE_ENSURE(labels.rank() == dims.rank(), "term \"", term, "\" does not fit the shape ", dims);
    hidden = std::max(hidden, extra);
    for (int axis = 0; axis < dims.rank(); ++axis) {
      int64_t& size = sizes[labels[axis]];
      if (uses[labels[axis]]++ == 0 || size == 1) size = dims[axis];
      LITE_ENSURE(dims[axis] == size || dims[axis] == 1, "axis ", axis, " of term \"", term,
                  "\" has size ", dims[axis], ", but ", size, " elsewhere");
      if (dims[axis] != 1) strides[labels[axis]] += dims.count(axis + 1);
    }
  }

  DDim ImpliedResult() const {
    DDim labels = TermLabels("...", hidden);
    for (int label = 0; label < EinsumParam::kLetters; ++label) {
      if (uses[label] == 1) labels.push_back(label);
    }
    return labels;
  }

  EinsumParam::PerLabel sizes{};
  EinsumParam::PerLabel uses{};
  int hidden = 0;
};

}  // namespace

void EinsumParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("equation", equation);
}

void EinsumParam::InferShape() {
  LITE_SUPPORTS(X.size() <= kMaxInputs, "there may be at most ", kMaxInputs, " inputs");
  const std::string_view text = equation;
  const size_t arrow = text.find("->");
  std::string_view terms = text.substr(0, arrow);
  LITE_ENSURE(std::ranges::count(terms, ',') + 1 == std::ssize(X), "equation \"", text,
              "\" does not have ", X.size(), " terms");
  EinsumLabels labels;
  std::array<PerLabel, kMaxInputs> label_strides{};
  for (size_t i = 0; i < X.size(); ++i) {
    LITE_ENSURE(X[i]->precision() == X[0]->precision(), "the inputs must have one element type");
    labels.AddOperand(terms.substr(0, terms.find(',')), X[i]->dims(), label_strides[i]);
    terms.remove_prefix(terms.find(',') + 1);
  }

  loops = 0;
  const auto add_loop = [&](int64_t label) {
    for (size_t i = 0; i < X.size(); ++i) strides[i][loops] = label_strides[i][label];
    labels.uses[label] = 0;
    return sizes[loops++] = labels.sizes[label];
  };
  DDim dims;
  for (const int64_t label : arrow == std::string_view::npos
                                 ? labels.ImpliedResult()
                                 : TermLabels(text.substr(arrow + 2), labels.hidden)) {
    LITE_ENSURE(labels.uses[label] > 0, "the result of \"", text,
                "\" has a new or repeated letter");
    dims.push_back(add_loop(label));
  }
  for (int label = 0; label < kEinsumLabels; ++label) {
    if (labels.uses[label] > 0) add_loop(label);
  }
  Out->Resize(dims);
}

double EinsumParam::Flops() const {
  auto flops = static_cast<double>(X.size());
  for (int loop = 0; loop < loops; ++loop) flops *= static_cast<double>(sizes[loop]);
  return flops;
}

void SquareMatrices::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
}

void SquareMatrices::ExpectSquare() const {
  ExpectMinRank(X, "X", 2);
  LITE_ENSURE(X->dims().back() == X->dims()[X->rank() - 2], "the matrices must be square");
}

double SquareMatrices::Flops() const {
  return static_cast<double>(X->numel()) * static_cast<double>(X->dims().back());
}

void DetParam::InferShape() {
  ExpectSquare();
  Out->Resize(X->dims().Slice(0, X->rank() - 2));
}

void InverseParam::InferShape() {
  ExpectSquare();
  Out->Resize(X->dims());
}

void NllLossParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Labels", Labels).OwnType();
  f.Input("Weights", Weights).Optional();
  f.Output("Out", Out);
  f.Attr("ignore_index", ignore_index);
  f.Attr("reduction", reduction, kLossReductions);
}

void NllLossParam::InferShape() {
  ExpectMinRank(X, "X", 2);
  DDim dims{X->dims()[0]};
  dims.Append(X->dims().Slice(2));
  ExpectDims(Labels, "Labels", dims);
  ExpectIntegers(Labels, "Labels");
  ExpectCount(Weights, "Weights", X->dims()[1]);
  Out->Resize(reduction == Reduction::kNone ? dims : DDim());
}

REGISTER_LITE_OP(einsum, EinsumParam).Doc("Sums of products in Einstein's notation.").Finalize();
REGISTER_LITE_OP(det, DetParam).Doc("The determinants of square matrices.").Finalize();
REGISTER_LITE_OP(inverse, InverseParam).Doc("The inverses of square matrices.").Finalize();
REGISTER_LITE_OP(nll_loss, NllLossParam).Doc("The negative log-likelihood of labels.").Finalize();

}  // namespace lite::operators

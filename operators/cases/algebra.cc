// Einsum, determinants and random numbers.

#include <array>
#include <string>

#include "operators/cases/common.h"

namespace lite::check {

REGISTER_LITE_CASES(einsum, "einsum") {
  const int64_t size = c.Size(0, 6);
  c.Input({c.Size(1, 3), size, size});
  c.Input({size, c.Size(1, 6)});
  c.Attr("equation", c.Pick({"bij,jk->bik", "...ij,jk", "bii,ik->kb"}));
}

// Any terms over five labels: with diagonals, broadcasting and labels that one operand alone has.
REGISTER_LITE_CASES(any_einsum, "einsum") {
  std::array<int64_t, 5> sizes{};
  for (int64_t& size : sizes) size = c.Size(2, 6);
  sizes[c.Index(5)] = c.Size(1, c.Chance(0.2) ? 600 : 30);
  std::string equation;
  for (int64_t operands = c.Pick({1, 2, 2, 2, 3, 4}); operands > 0; --operands) {
    DDim dims;
    bool has_long_axis = false;
    for (int64_t rank = c.Pick({0, 1, 2, 3, 3, 4, 4}); rank > 0; --rank) {
      const int64_t label = c.Index(5);
      const bool is_long = sizes[label] > 6;
      equation += static_cast<char>('a' + label);
      dims.push_back(c.Chance(0.05) || (is_long && has_long_axis) ? 1 : sizes[label]);
      has_long_axis |= is_long;
    }
    InputSpec& x = c.Input(dims);
    if (HasReals(c)) x.Range(-0.5, 1);
    if (operands > 1) equation += ',';
  }
  std::string result;
  for (char label = 'a'; label <= 'e'; ++label) {
    if (equation.find(label) == std::string::npos || c.Chance(0.4)) continue;
    result.insert(c.Index(std::ssize(result) + 1), 1, label);
  }
  c.Attr("equation", c.Chance(0.15) ? equation : equation + "->" + result);
  c.Tolerance(1e-4);
}

REGISTER_LITE_CASES(det, "det inverse") {
  const int64_t size = c.Size(0, 6);
  c.Input({c.Size(1, 4), size, size});
}

REGISTER_LITE_CASES(random, "random_uniform random_normal multinomial dropout") {
  c.Input({c.Size(1, 9), c.Size(1, 9)}).Type(PRECISION(kFloat));
  c.Attr("seed", c.Int(0, 99));
  if (c.op() != "dropout") return;
  c.Given(Tensor::Scalar(c.Real(0, 0.9F)));
  c.Given(Tensor::Scalar(c.Chance(0.5)));
}

}  // namespace lite::check

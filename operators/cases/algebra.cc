// Einsum, determinants and random numbers.

#include "operators/cases/common.h"

namespace lite::check {

REGISTER_LITE_CASES(einsum, "einsum") {
  const int64_t size = c.Size(0, 6);
  c.Input({c.Size(1, 3), size, size});
  c.Input({size, c.Size(1, 6)});
  c.Attr("equation", c.Pick({"bij,jk->bik", "...ij,jk", "bii,ik->kb"}));
}

REGISTER_LITE_CASES(det, "det") {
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

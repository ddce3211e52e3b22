#include "operators/sequence_ocr.h"

#include "lite/core/op_registry.h"
#include "operators/ragged.h"

namespace lite::operators {

void Im2SequenceParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  attrs.Describe(f);
}

void Im2SequenceParam::InferShape() {
  LITE_ENSURE(X->rank() == 4 && attrs.kernel_shape.size() == 2,
              "X must be [N,C,H,W], and kernel_shape a height and a width");
  LITE_ENSURE(X->dims().count(1) > 0, "the images are empty");
  window = attrs.Resolve(X->dims().Slice(2), attrs.kernel_shape);
  const int64_t positions = window.output.production();
  Out->Resize(
      {CheckedMul(X->dims()[0], positions), CheckedMul(X->dims()[1], window.kernel.production())});
  LoD::Level& offsets = Out->mutable_lod()->AddLevel();
  for (int64_t n = 0; n < X->dims()[0]; ++n) offsets.push_back(offsets.back() + positions);
}

void CtcAlignParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("blank", blank);
  f.Attr("merge_repeated", merge_repeated);
}

void CtcAlignParam::InferShape() {
  RequireSequences(*X, "X");
  LITE_ENSURE(X->dims().count(1) == 1, "X must have one label in each row");
}

REGISTER_LITE_OP(im2sequence, Im2SequenceParam)
    .Doc("Turns each image into a sequence of the patches under a sliding window.")
    .Finalize();
REGISTER_LITE_OP(ctc_align, CtcAlignParam)
    .Doc("Merges repeated labels and drops blanks within each sequence.")
    .DataDependent()
    .Finalize();

}  // namespace lite::operators

#include "lite/check/case.h"

REGISTER_LITE_CASES(image, "normalize_image") {
  const int64_t stored = c.Int(1, 4);
  c.Input({c.Size(1, 2), c.Size(1, 9), c.Size(1, 20), stored}).Type(PRECISION(kUInt8));
  lite::Ints channels;
  lite::Floats mean;
  lite::Floats scale;
  for (int64_t planes = c.Int(1, 4); planes > 0; --planes) {
    channels.push_back(c.Index(stored));
    mean.push_back(c.Real(0, 255));
    scale.push_back(c.Real(-1, 1));
  }
  c.Attr("channels", channels);
  c.Attr("mean", mean);
  c.Attr("scale", scale);
}

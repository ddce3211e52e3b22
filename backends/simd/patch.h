#pragma once

// Windowed routines work on one block of outputs at a time. The input under a block is copied, with
// its padding, into a patch that stays in the cache, so that their inner loops need no bounds.

#include <array>
#include <cstddef>
#include <cstdint>

#include "backends/simd/rows.h"
#include "lite/core/window.h"

namespace lite::simd::inline LITE_ISA {

// Depth, height and width.
using Triple = std::array<int64_t, 3>;

// A window of one to three spatial axes, with axes of size 1 put in front.
Window InThreeAxes(const Window& window);

// One axis of a patch: `groups` runs of `length` entries. Entry i of run g is the input
// g * group_step + i * step past the first tap of the block's first output.
struct PatchAxis {
  int64_t size() const { return groups * length; }
  // The entry under tap k of the first output.
  int64_t Tap(int64_t k) const {
    const int64_t distance = k * dilation;
    if (groups == 1) return distance;
    return per_tap ? k * length : distance % step * length + distance / step;
  }

  int64_t groups = 1;
  int64_t group_step = 1;
  int64_t step = 1;
  int64_t length = 0;
  int64_t advance = 1;  // Entries from one output to the next.
  int64_t dilation = 1;
  bool per_tap = false;
};

// A box of outputs, one deep, in one image.
struct Block {
  int64_t image;
  Triple first;
  Triple count;
};

// An image to copy from: each pixel is `width` floats.
struct PatchSource {
  ConstRows pixels;
  int64_t width;
};

// Cuts the outputs of a three-axis window into blocks, and fills their patches.
class Blocking {
 public:
  struct Options {
    int64_t pixel_floats = 1;   // Of the patch.
    int64_t cache_floats = 0;   // The patch size to aim for...
    int64_t least_outputs = 1;  // ...unless a row of this many needs more.
    int64_t most_outputs = INT32_MAX;
    bool unit_advance = false;  // Neighbours along the width must be neighbours in the patch.
  };

  Blocking() = default;
  Blocking(const Window& window, int64_t images, const Options& options);

  int64_t count() const { return images_ * window_.output[0] * bands_ * columns_; }
  Block operator[](int64_t index) const;

  const Window& window() const { return window_; }
  const PatchAxis& axis(int i) const { return axes_[i]; }
  int64_t patch_pixels() const { return axes_[0].size() * axes_[1].size() * axes_[2].size(); }
  // Room for any patch. It never shrinks as the input grows, so the largest shape bounds it.
  int64_t room_floats() const { return room_floats_; }

  bool TouchesPadding(const Block& block) const;
  void Fill(const Block& block, const PatchSource& source, float* patch) const;

 private:
  PatchAxis AxisFor(int axis, int64_t outputs) const;

  Window window_;
  bool unit_advance_ = false;
  std::array<PatchAxis, 3> axes_;
  int64_t images_ = 0;
  int64_t height_ = 1;
  int64_t width_ = 1;
  int64_t bands_ = 0;
  int64_t columns_ = 0;
  int64_t room_floats_ = 0;
};

}  // namespace lite::simd::inline LITE_ISA

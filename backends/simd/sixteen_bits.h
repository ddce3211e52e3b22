#pragma once

// Vectors of floats to and from memory that holds them in 16 bits.

#include <cstdint>

#include "backends/simd/vec.h"
#include "lite/core/element_type.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// kLanes elements, as floats.
inline Vec LoadWidened(const float* from) { return Load(from); }

using SixteenBitLanes [[gnu::aligned(2), gnu::may_alias]] =
    uint16_t __attribute__((vector_size(2 * kLanes)));

inline Vec LoadWidened(const BFloat16* from) {
#ifdef LITE_ISA_EXTENSIONS
  NativeVec wide;  // GCC widens a vector in two halves.
  asm("vpmovzxwd %1, %0" : "=v"(wide) : "m"(*reinterpret_cast<const SixteenBitLanes*>(from)));
  return FromBits(Bits({wide}) << 16);
#else
  return FromBits(__builtin_convertvector(*reinterpret_cast<const SixteenBitLanes*>(from), IntVec)
                  << 16);
#endif
}

inline Vec LoadWidened(const Float16* from) {
#if defined(LITE_ISA_EXTENSIONS)
  NativeVec wide;  // Every CPU with AVX2 has this instruction.
  asm("vcvtph2ps %1, %0" : "=v"(wide) : "m"(*reinterpret_cast<const SixteenBitLanes*>(from)));
  return {wide};
#elif defined(__aarch64__)
  return {vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(&from->bits)))};
#else
  const auto bits =
      __builtin_convertvector(*reinterpret_cast<const SixteenBitLanes*>(from), IntVec);
  const IntVec magnitude = bits & 0x7fff;
  const IntVec normal = ((magnitude << 13) + (112 << 23)) | ((magnitude >= 0x7c00) & 0x7f800000);
  const Vec whole = {__builtin_convertvector(magnitude, NativeVec)};
  const Vec value = IfLess(whole, Splat(0x400), whole * Splat(0x1p-24F), FromBits(normal));
  return FromBits(Bits(value) | ((bits > 0x7fff) & INT32_MIN));
#endif
}

// Rounds to the nearest, and ties to the even number.
inline void StoreNarrowed(Float16* to, Vec x) {
#if defined(LITE_ISA_EXTENSIONS)
  asm("vcvtps2ph $0, %1, %0" : "=m"(*reinterpret_cast<SixteenBitLanes*>(to)) : "v"(x.v));
#elif defined(__aarch64__)
  vst1_u16(&to->bits, vreinterpret_u16_f16(vcvt_f16_f32(x.v)));
#else
  const IntVec magnitude = Bits(Abs(x));
  const IntVec normal = (magnitude - (112 << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  // The last bit of a float near 1/2 is worth as much as that of a denormal half.
  const IntVec denormal = Bits(Abs(x) + Splat(0.5F)) - Bits(Splat(0.5F));
  const IntVec tiny = magnitude < Bits(Splat(0x1p-14F));
  const IntVec huge = normal >= 0x7c00;
  const IntVec nan = magnitude > 0x7f800000;
  const IntVec half =
      (denormal & tiny) | (normal & ~tiny & ~huge) | (huge & 0x7c00) | (nan & 0x200);
  *reinterpret_cast<SixteenBitLanes*>(to) =
      __builtin_convertvector(half | ((Bits(x) >> 16) & 0x8000), SixteenBitLanes);
#endif
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

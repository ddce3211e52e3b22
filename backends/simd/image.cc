#include "backends/simd/image.h"

#include "backends/simd/sse.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

void NormalizeChannel(const uint8_t* pixels, int64_t count, int channels, int channel, float mean,
                      float scale, float* plane) {
  const __m128i pixel_bits = _mm_cvtsi32_si128(8 * channels);
  const __m128i channel_bits = _mm_cvtsi32_si128(8 * channel);
  int64_t i = 0;
  for (; (count - i) * channels >= 16; i += 4) {
    // Each half holds two pixels. Spread all four over the 32-bit lanes, each at its lane's start.
    const uint8_t* at = pixels + i * channels;
    const __m128i pairs =
        _mm_unpacklo_epi64(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(at)),
                           _mm_loadl_epi64(reinterpret_cast<const __m128i*>(at + 2 * channels)));
    const __m128i seconds = _mm_slli_epi64(_mm_srl_epi64(pairs, pixel_bits), 32);
    const __m128i words = _mm_or_si128(_mm_and_si128(pairs, _mm_set_epi32(0, -1, 0, -1)), seconds);
    const __m128i bytes = _mm_and_si128(_mm_srl_epi32(words, channel_bits), _mm_set1_epi32(255));
    const __m128 centred = _mm_sub_ps(_mm_cvtepi32_ps(bytes), _mm_set1_ps(mean));
    _mm_storeu_ps(plane + i, _mm_mul_ps(centred, _mm_set1_ps(scale)));
  }
  for (; i < count; ++i) plane[i] = (pixels[i * channels + channel] - mean) * scale;
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

#include "kernels/simd/matmul.h"

namespace lite::simd::inline LITE_ISA {
namespace {

REGISTER_SIMD_KERNEL(matmul, kFloat, kNCHW, PackedMatMul<>, packed)
    .With(&PackedMatMul<>::Configure)
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA

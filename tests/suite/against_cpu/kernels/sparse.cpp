// SMFMAC and SWMMAC: matrix products in which A has two elements in each four, and an index says
// which. The layouts are those of AMD's matrix instruction calculator.
#include "fragments.h"

constexpr Shape TWO_WAVES = line(2 * WAVE, 2 * WAVE);

// Two bits for each element of A. Of each two, the first is the lower.
struct Index {
  Fragment<u8> noise;
  Index(Item &item) : noise(item, WAVE) {}

  u32 of(u32 lane) const {
    constexpr u32 PAIRS = 0xed9c84;
    u32 choices = noise.noise_at({lane, 0}), index = 0;
    for (u32 at = 0; at < 32; at += 4) index |= (PAIRS >> (choices >> at) % 6 * 4 & 15) << at;
    return index;
  }

  u32 own() const { return of(noise.own_lane); }
};

// Each `size` lanes hold a slice of A, with `count` elements in a lane, and the same slice of B.
template <class Sum, class A, class B>
Sum product(Fragment<A> a, Fragment<B> b, Index index, Sum sum, u32 size, u32 count, bool is_mfma) {
  u32 column = a.own_lane % size, slice = a.own_lane / size;
  for (u32 at = 0; at < length<Sum>; at++) {
    u32 row =
        is_mfma ? at / 4 * (256 / size) + slice * 4 + at % 4 : slice % 2 * 8 + slice / 2 * 4 + at;
    f64 total = sum[at];
    for (u32 first = 0; first < WAVE; first += size) {
      for (u32 element = 0; element < count; element++) {
        u32 k = element / 2 * 4 + (index.of(first + row) >> 2 * element & 3);
        total += a.value({first + row, element}) * b.value({first + column, k});
      }
    }
    sum[at] = f32(total);
  }
  return sum;
}

#define SPARSE(A, B, Total, size, depth, is_mfma, call)                                            \
  {                                                                                                \
    Fragment<A> a(item, WAVE);                                                                     \
    Fragment<B> b(item, WAVE);                                                                     \
    Index index(item);                                                                             \
    constexpr u32 count = size * depth / 2 / WAVE;                                                 \
    auto sum = small_numbers<Total, size * size / WAVE>(item);                                     \
    [[maybe_unused]] auto in_a = registers<count>(a);                                              \
    [[maybe_unused]] auto in_b = registers<2 * count>(b);                                          \
    [[maybe_unused]] auto in_sum = as<Words<sizeof sum / 4>>(sum);                                 \
    item.put(EITHER(as<decltype(sum)>(call), product(a, b, index, sum, size, count, is_mfma)));    \
  }

#if ON(GFX == 0x942) && WAVE == 64
#define SMFMAC(name, A, B, Total, size, depth)                                                     \
  SPARSE(A, B, Total, size, depth, true,                                                           \
         __builtin_amdgcn_smfmac_##name(in_a, in_b, in_sum, index.own(), 0, 0))

KERNEL(smfmac, TWO_WAVES) {
  using Fp8 = Small<FP8_FNUZ>;
  using Bf8 = Small<BF8_FNUZ>;
  SMFMAC(f32_16x16x32_f16, f16, f16, f32, 16, 32);
  SMFMAC(f32_32x32x16_f16, f16, f16, f32, 32, 16);
  SMFMAC(f32_16x16x32_bf16, bf16, bf16, f32, 16, 32);
  SMFMAC(f32_32x32x16_bf16, bf16, bf16, f32, 32, 16);
  SMFMAC(i32_16x16x64_i8, i8, i8, i32, 16, 64);
  SMFMAC(i32_32x32x32_i8, i8, i8, i32, 32, 32);
  SMFMAC(f32_16x16x64_fp8_fp8, Fp8, Fp8, f32, 16, 64);
  SMFMAC(f32_16x16x64_fp8_bf8, Fp8, Bf8, f32, 16, 64);
  SMFMAC(f32_16x16x64_bf8_fp8, Bf8, Fp8, f32, 16, 64);
  SMFMAC(f32_16x16x64_bf8_bf8, Bf8, Bf8, f32, 16, 64);
  SMFMAC(f32_32x32x32_fp8_fp8, Fp8, Fp8, f32, 32, 32);
  SMFMAC(f32_32x32x32_fp8_bf8, Fp8, Bf8, f32, 32, 32);
  SMFMAC(f32_32x32x32_bf8_fp8, Bf8, Fp8, f32, 32, 32);
  SMFMAC(f32_32x32x32_bf8_bf8, Bf8, Bf8, f32, 32, 32);
}
#endif

#if ON(GFX >= 0x1200)
#define SWMMAC(name) JOIN(__builtin_amdgcn_swmmac_##name##_w, WAVE, )
#define SWMMAC_FLOATS(name, A, B, Total)                                                           \
  SPARSE(A, B, Total, 16, 32, false, SWMMAC(name)(in_a, in_b, in_sum, index.own()))
// A is signed, and B is not.
#define SWMMAC_INTEGERS(name, A, B, depth)                                                         \
  SPARSE(A, B, i32, 16, depth, false,                                                              \
         SWMMAC(name)(true, in_a, false, in_b, in_sum, index.own(), false))

KERNEL(swmmac, TWO_WAVES) {
  using Fp8 = Small<FP8_OCP>;
  using Bf8 = Small<BF8_OCP>;
  SWMMAC_FLOATS(f32_16x16x32_f16, f16, f16, f32);
  SWMMAC_FLOATS(f32_16x16x32_bf16, bf16, bf16, f32);
  SWMMAC_FLOATS(f16_16x16x32_f16, Tiny<f16>, Tiny<f16>, f16);
  SWMMAC_FLOATS(bf16_16x16x32_bf16, Tiny<bf16>, Tiny<bf16>, bf16);
  SWMMAC_FLOATS(f32_16x16x32_fp8_fp8, Fp8, Fp8, f32);
  SWMMAC_FLOATS(f32_16x16x32_fp8_bf8, Fp8, Bf8, f32);
  SWMMAC_FLOATS(f32_16x16x32_bf8_fp8, Bf8, Fp8, f32);
  SWMMAC_FLOATS(f32_16x16x32_bf8_bf8, Bf8, Bf8, f32);
  SWMMAC_INTEGERS(i32_16x16x32_iu8, i8, u8, 32);
  SWMMAC_INTEGERS(i32_16x16x64_iu4, Nibble<true>, Nibble<false>, 64);
#if WAVE == 32
  SWMMAC_INTEGERS(i32_16x16x32_iu4, Nibble<true>, Nibble<false>, 32);
#endif
}
#endif

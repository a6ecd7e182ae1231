// WMMA, as products of matrices. The layouts are those of AMD's matrix instruction calculator.
#include "fragments.h"

constexpr Shape TWO_WAVES = line(2 * WAVE, 2 * WAVE);
constexpr u32 OUTPUTS = 256 / WAVE;

// Each lane holds `count` elements of row `lane % 16` of A, and of that column of B. Since the two
// have one layout, it does not matter which k each element stands for.
template <class A, class B>
f64 row_by_column(Fragment<A> a, Fragment<B> b, u32 row, u32 depth, u32 count) {
  f64 total = 0;
  for (u32 k = 0; k < depth; k++) {
    u32 first = k / count * 16;
    total += a.value({first + row, k % count}) * b.value({first + b.own_lane % 16, k % count});
  }
  return total;
}

#if ON(GFX >= 0x1100 && GFX < 0x1200)
// Every 16 lanes hold all of A and B. A result of 16 bits takes the half `half` of a register.
template <class Sum, class A, class B>
Sum gfx11_product(Fragment<A> a, Fragment<B> b, Sum sum, u32 half = 0) {
  for (u32 index = 0; index < OUTPUTS; index++) {
    u32 row = index * (WAVE / 16) + a.own_lane / 16;
    u32 at = width<Sum> == 16 ? 2 * index + half : index;
    sum[at] = f32(f64(sum[at]) + row_by_column(a, b, row, 16, 16));
  }
  return sum;
}

#define GFX11(name) JOIN(__builtin_amdgcn_wmma_##name##_w, WAVE, )

#define GFX11_FLOATS(name, T)                                                                      \
  {                                                                                                \
    Fragment<T> a(item, 16), b(item, 16);                                                          \
    auto sum = small_numbers<f32, OUTPUTS>(item);                                                  \
    item.put<decltype(sum)>(                                                                       \
        EITHER(GFX11(name)(registers<16>(a), registers<16>(b), sum), gfx11_product(a, b, sum)));   \
  }

#define GFX11_HALVES(name, T, half)                                                                \
  {                                                                                                \
    Fragment<Tiny<T>> a(item, 16), b(item, 16);                                                    \
    auto sum = small_numbers<T, 2 * OUTPUTS>(item);                                                \
    item.put(EITHER(as<decltype(sum)>(GFX11(name)(registers<16>(a), registers<16>(b),              \
                                                  as<Words<OUTPUTS>>(sum), half)),                 \
                    gfx11_product(a, b, sum, half)));                                              \
  }

#define GFX11_INTEGERS(name, A, is_a_signed, B, is_b_signed)                                       \
  {                                                                                                \
    Fragment<A> a(item, 16);                                                                       \
    Fragment<B> b(item, 16);                                                                       \
    auto sum = small_numbers<i32, OUTPUTS>(item);                                                  \
    item.put<decltype(sum)>(EITHER(                                                                \
        GFX11(name)(is_a_signed, registers<16>(a), is_b_signed, registers<16>(b), sum, false),     \
        gfx11_product(a, b, sum)));                                                                \
  }

KERNEL(gfx11, TWO_WAVES) {
  GFX11_FLOATS(f32_16x16x16_f16, f16);
  GFX11_FLOATS(f32_16x16x16_bf16, bf16);
  GFX11_HALVES(f16_16x16x16_f16_tied, f16, 0);
  GFX11_HALVES(f16_16x16x16_f16_tied, f16, 1);
  GFX11_HALVES(bf16_16x16x16_bf16_tied, bf16, 1);
  GFX11_INTEGERS(i32_16x16x16_iu8, i8, true, u8, false);
  GFX11_INTEGERS(i32_16x16x16_iu8, u8, false, i8, true);
  GFX11_INTEGERS(i32_16x16x16_iu4, Nibble<true>, true, Nibble<false>, false);
}
#endif

#if ON(GFX >= 0x1200)
template <class Sum, class A, class B>
Sum gfx12_product(Fragment<A> a, Fragment<B> b, Sum sum, u32 depth, u32 count) {
  for (u32 index = 0; index < OUTPUTS; index++) {
    u32 row = a.own_lane / 16 % 2 * 8 + a.own_lane / 32 * 4 + index;
    sum[index] = f32(f64(sum[index]) + row_by_column(a, b, row, depth, count));
  }
  return sum;
}

#define GFX12(name) JOIN(__builtin_amdgcn_wmma_##name##_w, WAVE, _gfx12)

#define GFX12_FLOATS(name, A, B, Total)                                                            \
  {                                                                                                \
    Fragment<A> a(item, WAVE);                                                                     \
    Fragment<B> b(item, WAVE);                                                                     \
    auto sum = small_numbers<Total, OUTPUTS>(item);                                                \
    item.put(EITHER(as<decltype(sum)>(GFX12(name)(registers<OUTPUTS>(a), registers<OUTPUTS>(b),    \
                                                  as<Words<sizeof sum / 4>>(sum))),                \
                    gfx12_product(a, b, sum, 16, OUTPUTS)));                                       \
  }

// A lane holds at least a register, so with 4 bits and a depth of 16 only 32 lanes have inputs.
#define GFX12_INTEGERS(name, A, is_a_signed, B, is_b_signed, depth)                                \
  {                                                                                                \
    Fragment<A> a(item, WAVE);                                                                     \
    Fragment<B> b(item, WAVE);                                                                     \
    auto sum = small_numbers<i32, OUTPUTS>(item);                                                  \
    constexpr u32 count = depth * 16 / WAVE * Kind<A>::bits < 32 ? 8 : depth * 16 / WAVE;          \
    item.put<decltype(sum)>(EITHER(GFX12(name)(is_a_signed, registers<count>(a), is_b_signed,      \
                                               registers<count>(b), sum, false),                   \
                                   gfx12_product(a, b, sum, depth, count)));                       \
  }

KERNEL(gfx12, TWO_WAVES) {
  using Fp8 = Small<FP8_OCP>;
  using Bf8 = Small<BF8_OCP>;
  GFX12_FLOATS(f32_16x16x16_f16, f16, f16, f32);
  GFX12_FLOATS(f32_16x16x16_bf16, bf16, bf16, f32);
  GFX12_FLOATS(f16_16x16x16_f16, Tiny<f16>, Tiny<f16>, f16);
  GFX12_FLOATS(bf16_16x16x16_bf16, Tiny<bf16>, Tiny<bf16>, bf16);
  GFX12_FLOATS(f32_16x16x16_fp8_fp8, Fp8, Fp8, f32);
  GFX12_FLOATS(f32_16x16x16_fp8_bf8, Fp8, Bf8, f32);
  GFX12_FLOATS(f32_16x16x16_bf8_fp8, Bf8, Fp8, f32);
  GFX12_FLOATS(f32_16x16x16_bf8_bf8, Bf8, Bf8, f32);
  GFX12_INTEGERS(i32_16x16x16_iu8, i8, true, u8, false, 16);
  GFX12_INTEGERS(i32_16x16x16_iu4, Nibble<false>, false, Nibble<true>, true, 16);
  GFX12_INTEGERS(i32_16x16x32_iu4, Nibble<true>, true, Nibble<false>, false, 32);
}
#endif

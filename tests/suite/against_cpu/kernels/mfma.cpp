// MFMA, as products of matrices. The layouts are those of AMD's matrix instruction calculator.
#include "fragments.h"

#if ON(GFX >= 0x908 && GFX < 0x1000) && WAVE == 64

constexpr Shape TWO_WAVES = line(128, 128);

// `blocks` products, each of a `size` by `depth` matrix and a `depth` by `size` one.
struct Mfma {
  u32 size;
  u32 depth;
  u32 blocks;
  // The modifiers.
  u32 cbsz = 0;
  u32 abid = 0;
  u32 blgp = 0;

  constexpr u32 inputs_in_lane() const { return size * depth * blocks / 64; }
  constexpr u32 outputs_in_lane() const { return size * size * blocks / 64; }

  // Where A[row][k] is, and also B[k][row].
  Place input(u32 block, u32 row, u32 k) const {
    return {row + size * (block + blocks * (k / inputs_in_lane())), k % inputs_in_lane()};
  }

  Place output(u32 block, u32 row, u32 column, u32 rows_together) const {
    u32 runs = 64 / size;
    u32 blocks_across = max(1u, 64 * rows_together / (size * size));
    u32 run = row / rows_together;
    return {column + size * (block % blocks_across + run % runs * blocks_across),
            block * (size * size / 64) + run / runs * rows_together + row % rows_together};
  }

  u32 lane_of_b(u32 lane) const {
    if (blgp == 0) return lane;
    if (blgp == 1) return lane % 32;
    if (blgp == 2) return lane % 32 + 32;
    if (blgp == 3) return (lane + 16) % 64;
    return lane % 16 + 16 * (blgp - 4);
  }
};

template <class Sum, class A, class B>
Sum product(Mfma mfma, Fragment<A> a, Fragment<B> b, Sum sum, u32 lane) {
  for (u32 block = 0; block < mfma.blocks; block++) {
    u32 block_of_a = (block >> mfma.cbsz << mfma.cbsz) + mfma.abid;
    for (u32 cell = 0; cell < mfma.size * mfma.size; cell++) {
      u32 row = cell / mfma.size, column = cell % mfma.size;
      Place place = mfma.output(block, row, column, width<Sum> == 64 ? 1 : 4);
      if (place.lane != lane) continue;
      Element<Sum> total = 0;
      for (u32 k = 0; k < mfma.depth; k++) {
        Place in_b = mfma.input(block, column, k);
        in_b.lane = mfma.lane_of_b(in_b.lane);
        total += a.value(mfma.input(block_of_a, row, k)) * b.value(in_b);
      }
      if constexpr (length<Sum> == 1) sum += total;
      else sum[place.index] += total;
    }
  }
  return sum;
}

// The arguments after the element types are the fields of `Mfma`.
#define MFMA(name, A, B, Total, ...)                                                               \
  {                                                                                                \
    constexpr Mfma mfma = {__VA_ARGS__};                                                           \
    Fragment<A> a(item, 64);                                                                       \
    Fragment<B> b(item, 64);                                                                       \
    auto sum = small_numbers<Total, mfma.outputs_in_lane()>(item);                                 \
    constexpr u32 count = mfma.inputs_in_lane();                                                   \
    item.put<decltype(sum)>(                                                                       \
        EITHER(__builtin_amdgcn_mfma_##name(registers<count>(a), registers<count>(b), sum,         \
                                            mfma.cbsz, mfma.abid, mfma.blgp),                      \
               product(mfma, a, b, sum, item.index % 64)));                                        \
  }

KERNEL(common, TWO_WAVES) {
  MFMA(f32_32x32x1f32, f32, f32, f32, 32, 1, 2);
  MFMA(f32_16x16x1f32, f32, f32, f32, 16, 1, 4);
  MFMA(f32_4x4x1f32, f32, f32, f32, 4, 1, 16);
  MFMA(f32_32x32x2f32, f32, f32, f32, 32, 2, 1);
  MFMA(f32_16x16x4f32, f32, f32, f32, 16, 4, 1);
  MFMA(f32_32x32x4f16, f16, f16, f32, 32, 4, 2);
  MFMA(f32_16x16x4f16, f16, f16, f32, 16, 4, 4);
  MFMA(f32_4x4x4f16, f16, f16, f32, 4, 4, 16);
  MFMA(f32_32x32x8f16, f16, f16, f32, 32, 8, 1);
  MFMA(f32_16x16x16f16, f16, f16, f32, 16, 16, 1);
  MFMA(i32_32x32x4i8, i8, i8, i32, 32, 4, 2);
  MFMA(i32_16x16x4i8, i8, i8, i32, 16, 4, 4);
  MFMA(i32_4x4x4i8, i8, i8, i32, 4, 4, 16);
}

KERNEL(broadcasts, TWO_WAVES) {
  MFMA(f32_16x16x1f32, f32, f32, f32, 16, 1, 4, 1, 1, 0);
  MFMA(f32_4x4x4f16, f16, f16, f32, 4, 4, 16, 3, 5, 0);
  MFMA(f32_4x4x1f32, f32, f32, f32, 4, 1, 16, 0, 0, 1);
  MFMA(f32_4x4x1f32, f32, f32, f32, 4, 1, 16, 0, 0, 2);
  MFMA(f32_16x16x4f32, f32, f32, f32, 16, 4, 1, 0, 0, 3);
  MFMA(i32_4x4x4i8, i8, i8, i32, 4, 4, 16, 2, 2, 6);
}

#if ON(GFX <= 0x90a)
KERNEL(first_generation, TWO_WAVES) {
  MFMA(f32_32x32x2bf16, bf16, bf16, f32, 32, 2, 2);
  MFMA(f32_16x16x2bf16, bf16, bf16, f32, 16, 2, 4);
  MFMA(f32_4x4x2bf16, bf16, bf16, f32, 4, 2, 16);
  MFMA(f32_32x32x4bf16, bf16, bf16, f32, 32, 4, 1);
  MFMA(f32_16x16x8bf16, bf16, bf16, f32, 16, 8, 1);
  MFMA(i32_32x32x8i8, i8, i8, i32, 32, 8, 1);
  MFMA(i32_16x16x16i8, i8, i8, i32, 16, 16, 1);
}
#endif

#if ON(GFX >= 0x90a)
KERNEL(second_generation, TWO_WAVES) {
  MFMA(f32_32x32x4bf16_1k, bf16, bf16, f32, 32, 4, 2);
  MFMA(f32_16x16x4bf16_1k, bf16, bf16, f32, 16, 4, 4);
  MFMA(f32_4x4x4bf16_1k, bf16, bf16, f32, 4, 4, 16);
  MFMA(f32_32x32x8bf16_1k, bf16, bf16, f32, 32, 8, 1);
  MFMA(f32_16x16x16bf16_1k, bf16, bf16, f32, 16, 16, 1);
  MFMA(f64_16x16x4f64, f64, f64, f64, 16, 4, 1);
  MFMA(f64_4x4x4f64, f64, f64, f64, 4, 4, 4);
}
#endif

#if ON(GFX >= 0x942)
KERNEL(third_generation, TWO_WAVES) {
  MFMA(i32_32x32x16_i8, i8, i8, i32, 32, 16, 1);
  MFMA(i32_16x16x32_i8, i8, i8, i32, 16, 32, 1);
}

template <class Fp8, class Bf8> void eight_bit_floats(Item &item) {
  MFMA(f32_16x16x32_fp8_fp8, Fp8, Fp8, f32, 16, 32, 1);
  MFMA(f32_16x16x32_fp8_bf8, Fp8, Bf8, f32, 16, 32, 1);
  MFMA(f32_16x16x32_bf8_fp8, Bf8, Fp8, f32, 16, 32, 1);
  MFMA(f32_16x16x32_bf8_bf8, Bf8, Bf8, f32, 16, 32, 1);
  MFMA(f32_32x32x16_fp8_fp8, Fp8, Fp8, f32, 32, 16, 1);
  MFMA(f32_32x32x16_fp8_bf8, Fp8, Bf8, f32, 32, 16, 1);
  MFMA(f32_32x32x16_bf8_fp8, Bf8, Fp8, f32, 32, 16, 1);
  MFMA(f32_32x32x16_bf8_bf8, Bf8, Bf8, f32, 32, 16, 1);
}
#endif

#if ON(GFX == 0x942)
KERNEL(only_gfx942, TWO_WAVES) {
  eight_bit_floats<Small<FP8_FNUZ>, Small<BF8_FNUZ>>(item);
  MFMA(f32_32x32x4_xf32, f32, f32, f32, 32, 4, 1);
  MFMA(f32_16x16x8_xf32, f32, f32, f32, 16, 8, 1);
}
#endif

#if ON(GFX == 0x950)
// Fills the 8 registers that the builtin takes whatever the format is.
template <class T> Vector<i32, 8> padded(Fragment<T> fragment) {
  auto used = registers<32>(fragment);
  Vector<i32, 8> all = 0;
  __builtin_memcpy(&all, &used, sizeof used);
  return all;
}

// A scale is a biased exponent. Here each row of A and each column of B has one.
inline u32 scale_of(Item &item, u32 first, u32 row) {
  return 125 + item.input->noise[first + row] % 5;
}

template <class Sum> Sum rescaled(Item &item, Mfma mfma, Sum products, Sum sum) {
  for (u32 cell = 0; cell < mfma.size * mfma.size; cell++) {
    u32 row = cell / mfma.size, column = cell % mfma.size;
    Place place = mfma.output(0, row, column, 4);
    if (place.lane != item.index % 64) continue;
    i32 exponent = scale_of(item, 0, row) + scale_of(item, 64, column) - 2 * 127;
    sum[place.index] += scaled<f32>(products[place.index], exponent);
  }
  return sum;
}

// With scales of 0, LLVM picks the instruction that has none.
#define F8F6F4(name, size, depth, A, format_a, B, format_b)                                        \
  {                                                                                                \
    constexpr Mfma mfma = {size, depth, 1};                                                        \
    Fragment<A> a(item, 64);                                                                       \
    Fragment<B> b(item, 64);                                                                       \
    auto sum = small_numbers<f32, mfma.outputs_in_lane()>(item);                                   \
    u32 lane = item.index % 64;                                                                    \
    item.put<decltype(sum)>(EITHER(__builtin_amdgcn_mfma_scale_f32_##name##_f8f6f4(                \
                                       padded(a), padded(b), sum, format_a, format_b, 0, 0, 0, 0), \
                                   product(mfma, a, b, sum, lane)));                               \
    item.put<decltype(sum)>(                                                                       \
        EITHER(__builtin_amdgcn_mfma_scale_f32_##name##_f8f6f4(                                    \
                   padded(a), padded(b), sum, format_a, format_b, 0,                               \
                   scale_of(item, 0, lane % size), 2, scale_of(item, 64, lane % size) << 16),      \
               rescaled(item, mfma, product(mfma, a, b, decltype(sum)(0), lane), sum)));           \
  }

KERNEL(scaled_products, TWO_WAVES) {
  F8F6F4(16x16x128, 16, 128, Small<FP8_OCP>, 0, Small<BF8_OCP>, 1);
  F8F6F4(16x16x128, 16, 128, Small<FP4>, 4, Small<FP4>, 4);
  F8F6F4(32x32x64, 32, 64, Small<BF8_OCP>, 1, Small<FP8_OCP>, 0);
  F8F6F4(32x32x64, 32, 64, Small<FP4>, 4, Small<FP4>, 4);
}

KERNEL(only_gfx950, TWO_WAVES) {
  eight_bit_floats<Small<FP8_OCP>, Small<BF8_OCP>>(item);
  MFMA(f32_32x32x16_f16, f16, f16, f32, 32, 16, 1);
  MFMA(f32_16x16x32_f16, f16, f16, f32, 16, 32, 1);
  MFMA(f32_32x32x16_bf16, bf16, bf16, f32, 32, 16, 1);
  MFMA(f32_16x16x32_bf16, bf16, bf16, f32, 16, 32, 1);
  MFMA(i32_32x32x32_i8, i8, i8, i32, 32, 32, 1);
  MFMA(i32_16x16x64_i8, i8, i8, i32, 16, 64, 1);
}
#endif

#endif

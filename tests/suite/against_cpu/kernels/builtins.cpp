// Arithmetic that the compiler never selects and cannot fold, beside our own reference.
#include "harness.h"

using Halves = Vector<f16, 2>;
using Shorts = Vector<i16, 2>;
using UnsignedShorts = Vector<u16, 2>;

inline u32 byte(u64 word, u32 index) { return word >> 8 * index & 0xff; }
inline u32 distance(u32 a, u32 b) { return max(a, b) - min(a, b); }

inline u32 distances(u32 a, u32 b, bool skips_zeros = false) {
  u32 sum = 0;
  for (u32 at = 0; at < 4; at++) {
    if (!skips_zeros || byte(b, at) != 0) sum += distance(byte(a, at), byte(b, at));
  }
  return sum;
}

// Four sums, each with the window moved by a byte.
template <class Sums> Sums sliding_distances(u64 a, u32 b, Sums sums, bool skips_zeros) {
  for (u32 at = 0; at < 4; at++) sums[at] += distances(a >> 8 * at, b, skips_zeros);
  return sums;
}

inline u32 averages(u32 a, u32 b, u32 rounding) {
  u32 result = 0;
  for (u32 at = 0; at < 4; at++) {
    result |= (byte(a, at) + byte(b, at) + byte(rounding, at) % 2) / 2 << 8 * at;
  }
  return result;
}

KERNEL(bytes, LANES) {
  using T = u32;
  CHECK(EITHER(__builtin_amdgcn_sad_u8(a, b, c), distances(a, b) + c));
  CHECK(EITHER(__builtin_amdgcn_sad_hi_u8(a, b, c), (distances(a, b) << 16) + c));
  CHECK(EITHER(__builtin_amdgcn_msad_u8(a, b, c), distances(a, b, true) + c));
  CHECK(EITHER(__builtin_amdgcn_sad_u16(a, b, c),
               distance(a >> 16, b >> 16) + distance(a & 0xffff, b & 0xffff) + c));
  CHECK(EITHER(__builtin_amdgcn_lerp(a, b, c), averages(a, b, c)));
  CHECK(EITHER(__builtin_amdgcn_alignbyte(a, b, c % 4), u32((u64(a) << 32 | b) >> c % 4 * 8)));

  using Quad = Vector<u16, 4>;
  using WideQuad = Vector<u32, 4>;
  u64 window = item.take<u64>();
  u32 word = item.take<u32>();
  CHECK_ON(Quad, EITHER(as<Quad>(__builtin_amdgcn_qsad_pk_u16_u8(window, word, as<u64>(a))),
                        sliding_distances(window, word, a, false)));
  CHECK_ON(Quad, EITHER(as<Quad>(__builtin_amdgcn_mqsad_pk_u16_u8(window, word, as<u64>(a))),
                        sliding_distances(window, word, a, true)));
  CHECK_ON(WideQuad, EITHER(WideQuad(__builtin_amdgcn_mqsad_u32_u8(window, word, a)),
                            sliding_distances(window, word, a, true)));
}

template <class T> T normalized(f32 value) {
  f64 low = is_signed<T> ? -1 : 0;
  f64 scale = is_signed<T> ? 32767 : 65535;
  return value != value ? 0 : T(round_to_even(clamp<f64>(value, low, 1) * scale));
}

KERNEL(packing, LANES) {
  CHECK_ON(i32, EITHER(Shorts(__builtin_amdgcn_cvt_pk_i16(a, b)),
                       (Shorts{i16(clamp(a, -32768, 32767)), i16(clamp(b, -32768, 32767))})));
  CHECK_ON(u32, EITHER(UnsignedShorts(__builtin_amdgcn_cvt_pk_u16(a, b)),
                       (UnsignedShorts{u16(min(a, 65535u)), u16(min(b, 65535u))})));
  CHECK_ON(f32, EITHER(Shorts(__builtin_amdgcn_cvt_pknorm_i16(a, b)),
                       (Shorts{normalized<i16>(a), normalized<i16>(b)})));
  CHECK_ON(f32, EITHER(UnsignedShorts(__builtin_amdgcn_cvt_pknorm_u16(a, b)),
                       (UnsignedShorts{normalized<u16>(a), normalized<u16>(b)})));
  CHECK_ON(u32, EITHER(__builtin_amdgcn_cvt_pk_u8_f32(f32(a % 256), b % 4, c),
                       (c & ~(0xffu << b % 4 * 8)) | a % 256 << b % 4 * 8));
}

inline void reciprocal_roots(Item &item) {
  f32 value = item.take<u32>();
  f16 half = item.take<u8>();
  item.put(EITHER(__builtin_amdgcn_sqrt(value), root<f64>(value)), 1);
  item.put(EITHER(__builtin_amdgcn_rsqf(value), f32(1 / root<f64>(value))), 1);
  item.put(EITHER(f16(__builtin_amdgcn_rsqh(half)), f16(1 / root<f64>(half))), 1);
}
LANES_AND_SCALARS(roots, reciprocal_roots)

#if HAS(ashr_pk_i8_i32)
inline u16 shifted_bytes(i32 a, i32 b, u32 count, i32 low, i32 high) {
  return u8(clamp(a >> count, low, high)) | u8(clamp(b >> count, low, high)) << 8;
}

KERNEL(shifting_packs, LANES) {
  using T = i32;
  CHECK(EITHER(__builtin_amdgcn_ashr_pk_i8_i32(a, b, c), shifted_bytes(a, b, c & 31, -128, 127)));
  CHECK(EITHER(__builtin_amdgcn_ashr_pk_u8_i32(a, b, c), shifted_bytes(a, b, c & 31, 0, 255)));
}
#endif

// The exact sum of the products of the fields of two registers.
template <int Width, class A, class B> i64 dot(A a, B b, i64 sum) {
  for (int at = 0; at < 32; at += Width) {
    sum += i64(low_bits<Width>(A(a >> at))) * i64(low_bits<Width>(B(b >> at)));
  }
  return sum;
}

inline i32 to_signed(i64 sum) { return clamp<i64>(sum, -0x80000000l, 0x7fffffff); }
inline u32 to_unsigned(i64 sum) { return min<i64>(sum, 0xffffffff); }

#if HAS(udot4)
KERNEL(unsigned_dot_products, LANES) {
  using T = u32;
  CHECK(EITHER(__builtin_amdgcn_udot4(a, b, c, false), u32(dot<8>(a, b, c))));
  CHECK(EITHER(__builtin_amdgcn_udot8(a, b, c, false), u32(dot<4>(a, b, c))));
  CHECK(EITHER(__builtin_amdgcn_udot4(a, b, c, true), to_unsigned(dot<8>(a, b, c))));
  CHECK(EITHER(__builtin_amdgcn_udot8(a, b, c, true), to_unsigned(dot<4>(a, b, c))));
}
#endif

#if HAS(sdot4)
KERNEL(signed_dot_products, LANES) {
  using T = i32;
  CHECK(EITHER(__builtin_amdgcn_sdot4(a, b, c, false), i32(dot<8>(a, b, c))));
  CHECK(EITHER(__builtin_amdgcn_sdot8(a, b, c, false), i32(dot<4>(a, b, c))));
  CHECK(EITHER(__builtin_amdgcn_sdot4(a, b, c, true), to_signed(dot<8>(a, b, c))));
  CHECK(EITHER(__builtin_amdgcn_sdot8(a, b, c, true), to_signed(dot<4>(a, b, c))));
  CHECK(EITHER(__builtin_amdgcn_sdot2(as<Shorts>(a), as<Shorts>(b), c, false),
               i32(dot<16>(a, b, c))));
  CHECK(EITHER(__builtin_amdgcn_sdot2(as<Shorts>(a), as<Shorts>(b), c, true),
               to_signed(dot<16>(a, b, c))));
  CHECK_ON(u32,
           EITHER(__builtin_amdgcn_udot2(as<UnsignedShorts>(a), as<UnsignedShorts>(b), c, true),
                  to_unsigned(dot<16>(a, b, c))));
}
#endif

#if HAS(sudot4)
KERNEL(mixed_dot_products, LANES) {
  using T = i32;
  CHECK(EITHER(__builtin_amdgcn_sudot4(true, a, false, b, c, false), i32(dot<8>(a, u32(b), c))));
  CHECK(EITHER(__builtin_amdgcn_sudot4(true, a, true, b, c, true), to_signed(dot<8>(a, b, c))));
  CHECK(EITHER(__builtin_amdgcn_sudot8(false, a, true, b, c, false), i32(dot<4>(u32(a), b, c))));
}
#endif

// Whole numbers from -8 to 7, so that each GPU's own order of rounding does not matter.
template <class T> struct FloatDot {
  Vector<T, 2> a, b;
  f32 c;
  FloatDot(Item &item) {
    auto next = [&] { return T(i32(item.noise()) >> 28); };
    a = {next(), next()};
    b = {next(), next()};
    c = next();
  }
  f32 sum() const { return f32(a.x) * f32(b.x) + f32(a.y) * f32(b.y) + c; }
};

#if HAS(fdot2)
KERNEL(half_dot_products, LANES) {
  FloatDot<f16> d(item);
  item.put(EITHER(__builtin_amdgcn_fdot2(d.a, d.b, d.c, false), d.sum()));
  item.put(EITHER(__builtin_amdgcn_fdot2(-d.a, d.b.yx, 0.5f, false),
                  0.5f - f32(d.a.x * d.b.y) - f32(d.a.y * d.b.x)));
}
#endif

#if HAS(fdot2_f32_bf16)
KERNEL(bfloat_dot_products, LANES) {
  FloatDot<bf16> d(item);
  item.put(EITHER(__builtin_amdgcn_fdot2_f32_bf16(as<Shorts>(d.a), as<Shorts>(d.b), d.c, false),
                  d.sum()));
}
#endif

#if HAS(fdot2_f16_f16)
KERNEL(narrow_dot_products, LANES) {
  FloatDot<f16> d(item);
  item.put(EITHER(f16(__builtin_amdgcn_fdot2_f16_f16(d.a, d.b, d.c)), f16(d.sum())));
  FloatDot<bf16> e(item);
  item.put(EITHER(as<bf16>(__builtin_amdgcn_fdot2_bf16_bf16(as<Shorts>(e.a), as<Shorts>(e.b),
                                                            as<i16>(bf16(e.c)))),
                  bf16(e.sum())));
}
#endif

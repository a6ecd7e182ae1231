// Integer expressions, each in the form that the compiler has an instruction for.
#include "harness.h"

// What does not depend on the sign.
template <class T> void wrapping(Item &item) {
  CHECK(T(a + b));
  CHECK(T(a - b));
  CHECK(T(a * b));
  CHECK(T(a * b + c));
  CHECK(T(a + b + c));
  CHECK(T(T(77) - a));
  CHECK(T(a + T(0x1234)));
  CHECK(T(a * T(0x1234)));
  CHECK(T(a & b));
  CHECK(T(a | b));
  CHECK(T(a ^ b));
  CHECK(T(~a));
  CHECK(shift_left(a, b));
  CHECK(count_ones(a));
  CHECK(reverse_bits(a));
  CHECK(leading_zeros(a));
  CHECK(trailing_zeros(a));
  CHECK(funnel_left(a, b, c));
  CHECK(funnel_right(a, b, c));
}

template <class T> void fused_logic(Item &item) {
  CHECK(T(a & ~b));
  CHECK(T(a | ~b));
  CHECK(T(~(a & b)));
  CHECK(T(~(a | b)));
  CHECK(T(~(a ^ b)));
  CHECK(T((a & b) | c));
  CHECK(T(a | b | c));
  CHECK(T(a ^ b ^ c));
  CHECK(T((a & b) | (~a & c)));
  CHECK(T((a & b) ^ (c | ~a)));
  CHECK(T((a ^ b) + c));
  CHECK(T(shift_left(a, b) + c));
  CHECK(T(shift_left(a, b) | c));
  CHECK(shift_left(T(a + b), c));
  CHECK(T((a << 1) + b));
  CHECK(T((a << 2) + b));
  CHECK(T((a << 3) + b));
  CHECK(T((a << 4) + b));
  CHECK(T(a | T(1ul << (width<T> - 3))));
  CHECK(T(a & ~T(1ul << (width<T> - 5))));
  CHECK(shift_left(T(shift_left(T(1), a) - 1), b));
}

// What differs between signed and unsigned types.
template <class T> void ordered(Item &item) {
  CHECK(min(a, b));
  CHECK(max(a, b));
  CHECK(min(min(a, b), c));
  CHECK(max(max(a, b), c));
  CHECK(min(max(a, b), c));
  CHECK(max(min(a, b), c));
  CHECK(median(a, b, c));
  CHECK(clamp(a, T(3), T(60)));
  CHECK(absolute(a));
  CHECK(absolute(T(a - b)));
  CHECK(T(max(a, b) - min(a, b) + c));
  CHECK(shift_right(a, b));
  CHECK(add_saturated(a, b));
  CHECK(sub_saturated(a, b));
  CHECK(multiply_high(a, b));
  CHECK(low_bits<5>(T(a >> 2)));
  CHECK(T(a / T(7)));
}

template <class T> void both_signs(Item &item) {
  wrapping<T>(item);
  fused_logic<T>(item);
  ordered<T>(item);
  ordered<__make_signed(T)>(item);
}

LANES_AND_SCALARS(shorts, both_signs<u16>)
LANES_AND_SCALARS(ints, both_signs<u32>)
LANES_AND_SCALARS(longs, both_signs<u64>)

KERNEL(packed_shorts, LANES) {
  using T = Vector<u16, 2>;
  wrapping<T>(item);
  ordered<T>(item);
  ordered<Vector<i16, 2>>(item);
  CHECK(a.yx + b);
  CHECK(a.xx * b.yy + c.yx);
  CHECK(a - T{1, 2});
  CHECK(a + T(64));
  CHECK(a + T(-5));
}

template <class T> void quotients(Item &item) {
  CHECK(T(a / divisor(b)));
  CHECK(T(a % divisor(b)));
}

inline void division(Item &item) {
  quotients<u8>(item);
  quotients<i16>(item);
  quotients<u32>(item);
  quotients<i32>(item);
  CHECK_ON(u64, a / divisor(b));
  CHECK_ON(i64, a % divisor(b));
}
LANES_AND_SCALARS(divisions, division)

// `T` has 32 bits, and `Wide` has 64 and the same sign.
template <class T, class Wide, class Narrow> void widening(Item &item) {
  CHECK(low_bits<24>(a) * low_bits<24>(b));
  CHECK(low_bits<24>(a) * low_bits<24>(b) + c);
  CHECK(Wide(low_bits<24>(a)) * low_bits<24>(b));
  CHECK(Wide(a) * b);
  CHECK(Wide(a) * b + item.take<Wide>());
  CHECK(T(item.take<Narrow>()) * T(item.take<Narrow>()) + a);
  CHECK(low_bits<8>(a));
  CHECK(low_bits<16>(a));
  CHECK(low_bits<16>(item.take<Wide>() + 1));
  CHECK(Narrow(clamp<T>(a, Narrow(is_signed<T> ? 0x8000 : 0), is_signed<T> ? 0x7fff : 0xffff)));
  T sum;
  CHECK(__builtin_add_overflow(a, b, &sum) ? c : sum);
  CHECK(__builtin_sub_overflow(a, b, &sum) ? c : sum);
  CHECK(__builtin_mul_overflow(a, b, &sum) ? c : sum);
  CHECK(a + (b < c));
  CHECK(a - (b < c));
  CHECK(a - b - (c < d));
}

inline __uint128_t joined(u64 high, u64 low) { return __uint128_t(high) << 64 | low; }

inline void mixed_widths(Item &item) {
  widening<u32, u64, u16>(item);
  widening<i32, i64, i16>(item);
  CHECK_ON(u64, u64((joined(a, b) + joined(c, d)) >> 64));
  CHECK_ON(u64, u64((joined(a, b) - joined(c, d)) >> 64));
  CHECK_ON(u64, 1234567 - a);
  CHECK_ON(i32, __builtin_clrsb(a));
  CHECK_ON(i64, __builtin_clrsbl(a));
  CHECK_ON(u32, __builtin_ffs(a));
  CHECK_ON(u32, count_ones(a) + b);
  CHECK_ON(u32, count_ones(~a));
  CHECK_ON(u64, count_ones(~a));
  CHECK_ON(u32, shift_right(a, b) & (shift_left(1u, c) - 1));
}
LANES_AND_SCALARS(widths, mixed_widths)

// These become SDWA, v_perm_b32, s_pack_* and operands that select a half.
inline void parts_of_registers(Item &item) {
  using T = u32;
  CHECK((a >> 8 & 0xff) + (b >> 16));
  CHECK((a >> 24) * (b & 0xffff));
  CHECK(i8(a >> 16) - i16(b >> 16));
  CHECK(max<i32>(i8(a >> 8), i16(b)));
  CHECK((a + b) << 16 | (c & 0xffff));
  CHECK(((a ^ b) & 0xff) << 8 | (c & 0xff));
  CHECK((a >> 16) == (b & 0xff) ? c : d);
  CHECK(__builtin_bswap32(a));
  CHECK(__builtin_bswap16(a));
  CHECK(f32(a & 0xff) + f32(b >> 8 & 0xff) + f32(c >> 16 & 0xff) + f32(d >> 24));
  CHECK(f32(i8(a >> 8)));
  using Pair = Vector<u16, 2>;
  CHECK_ON(Pair, Pair{a.x, b.x});
  CHECK_ON(Pair, Pair{a.x, b.y});
  CHECK_ON(Pair, Pair{a.y, b.x});
  CHECK_ON(Pair, Pair{a.y, b.y});
  using Quad = Vector<u8, 4>;
  CHECK_ON(Quad, a + b);
  CHECK_ON(Quad, a * b);
  CHECK_ON(Quad, __builtin_shufflevector(a, b, 6, 1, 4, 3));
  using Shorts = Vector<i16, 2>;
  using Ints = Vector<i32, 2>;
  using Bytes = Vector<u8, 2>;
  CHECK_ON(Shorts, convert<Bytes>(clamp(a, Shorts(0), Shorts(255))));
  CHECK_ON(Ints, convert<Shorts>(clamp(a, Ints(-32768), Ints(32767))));
  CHECK_ON(Ints, convert<Bytes>(clamp(a >> (b & 31), Ints(0), Ints(255))));
  CHECK_ON(Ints, convert<Bytes>(clamp(a >> (b & 31), Ints(-128), Ints(127))));
  CHECK_ON(i64, i16(clamp<i64>(a, -32768, 32767)));
}
LANES_AND_SCALARS(parts, parts_of_registers)

// The sum of the products of the fields of two registers.
template <int Width, class A, class B> i32 dot(A a, B b, i32 sum) {
#pragma unroll
  for (int at = 0; at < 32; at += Width) {
    sum += low_bits<Width>(A(a >> at)) * low_bits<Width>(B(b >> at));
  }
  return sum;
}

KERNEL(dot_products, LANES) {
  CHECK_ON(u32, dot<4>(a, b, c));
  CHECK_ON(i32, dot<4>(a, b, c));
  CHECK_ON(u32, dot<8>(a, b, c));
  CHECK_ON(i32, dot<8>(a, b, c));
  CHECK_ON(u32, dot<8>(i32(a), b, c));
  CHECK_ON(u32, dot<16>(a, b, c));
  CHECK_ON(i32, dot<16>(a, b, c));
}

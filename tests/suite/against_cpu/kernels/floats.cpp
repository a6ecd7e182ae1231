// Float expressions and conversions, each in the form that the compiler has an instruction for.
#include "harness.h"

template <class T> void arithmetic(Item &item) {
  CHECK(a + b);
  CHECK(a - b);
  CHECK(a * b);
  CHECK(a - T(3));
  CHECK(a - item.take_uniform<T>());
  CHECK(item.take_uniform<T>() - a);
  CHECK(-absolute(a) * b);
  CHECK(fused(a, b, c));
  CHECK(fused(-a, absolute(b), -c));
  CHECK(fused(a, b, T(-a * b)));
  CHECK(fused(a, T(1.7), b));
  CHECK(fused(a, b, T(1.7)));
  CHECK(a * T(0.5) + T(-4));
  CHECK(a * T(0.15915494309189532));
  CHECK(a / b);
  CHECK(T(1) / a);
  CHECK(root(a));
  CHECK(with_sign(a, b));
  CHECK(round_down(a));
  CHECK(round_up(a));
  CHECK(round_to_zero(a));
  CHECK(round_to_even(a));
  CHECK(round_away(a));
}

template <class T> void extremes(Item &item) {
  CHECK(min(a, b));
  CHECK(max(a, b));
  CHECK(__builtin_elementwise_minimumnum(min(a, b), quieted(c)));
  CHECK(__builtin_elementwise_maximumnum(max(a, b), quieted(c)));
  CHECK(min(max(a, b), c));
  CHECK(max(min(a, b), c));
  CHECK(minimum(a, b));
  CHECK(maximum(a, b));
  CHECK(minimum(minimum(a, b), c));
  CHECK(maximum(maximum(a, b), c));
  CHECK(minimum(maximum(a, b), c));
  CHECK(maximum(minimum(a, b), c));
  CHECK(clamp(a + b, T(2), T(4)));
  // This is the `clamp` modifier. The sum hides the sign of a zero, which LLVM takes as open there.
  CHECK(clamp(a * b, T(0), T(1)) + T(0));
}

// The fraction that OpenCL defines, which LLVM knows as v_fract.
template <class T> T fraction(T a) {
  T below_one = as<T>(Bits<T>(as<Bits<T>>(T(1)) - 1));
  T part = a != a ? a : __builtin_elementwise_minnum(T(a - round_down(a)), below_one);
  return __builtin_isinf(a) ? T(0) : part;
}

template <class T> void exponents(Item &item) {
  CHECK(scaled(a, item.take<i32>()));
  CHECK(scaled(a, item.take<i8>() / 4));
  CHECK(fraction(a));
  T value = item.take<T>();
  i32 exponent;
  if constexpr (width<T> == 64) item.put(__builtin_frexp(value, &exponent));
  else if constexpr (width<T> == 32) item.put(__builtin_frexpf(value, &exponent));
  else item.put(T(__builtin_frexpf16(value, &exponent)));
  item.put(__builtin_isfinite(value) ? exponent : 0);
}

template <class T> void conversions(Item &item) {
  CHECK(f16(a));
  CHECK(f32(a));
  CHECK(f64(a));
  CHECK(i16(a));
  CHECK(u16(a));
  CHECK(i32(a));
  CHECK(u32(a));
  CHECK(i64(a));
  CHECK(u64(a));
  // Between vectors a conversion does not saturate, and so is one instruction.
  using Pair = Vector<T, 2>;
  CHECK_ON(Pair, __builtin_convertvector(clamp(a, Pair(-30000), Pair(30000)), Vector<i16, 2>));
  CHECK_ON(Pair, __builtin_convertvector(clamp(a, Pair(0), Pair(60000)), Vector<u16, 2>));
  CHECK_ON(u8, T(a));
  CHECK_ON(i16, T(a));
  CHECK_ON(u16, T(a));
  CHECK_ON(i32, T(a));
  CHECK_ON(u32, T(a));
  CHECK_ON(i64, T(a));
  CHECK_ON(u64, T(a));
}

template <class T> void everything(Item &item) {
  arithmetic<T>(item);
  extremes<T>(item);
  exponents<T>(item);
  conversions<T>(item);
}

KERNEL(halves, LANES) { everything<f16>(item); }
KERNEL(floats, LANES) { everything<f32>(item); }
KERNEL(doubles, LANES) { everything<f64>(item); }

// Earlier GPUs have no scalar float instructions.
#if ON(GFX >= 0x1150)
KERNEL(halves_scalar, SCALARS) { everything<f16>(item); }
KERNEL(floats_scalar, SCALARS) {
  everything<f32>(item);
  using Pair = Vector<f16, 2>;
  CHECK_ON(Pair, f32(a.y));
}
#endif

template <class T> void packed(Item &item) {
  CHECK(a + b);
  CHECK(a - b.yx);
  CHECK(a.xx * b.yy);
  CHECK(a * T(2));
  CHECK(a + T{1, 3});
  CHECK(a * item.take_uniform<T>().yx);
  CHECK(fused(a, b, c));
  CHECK(fused(-a, b.yx, T{c.x, -c.y}));
  CHECK(T{a.y, b.x});
  CHECK(T{a.x + b.x, c.y * d.y});
  CHECK(round_down(a));
  extremes<T>(item);
}

KERNEL(packed_halves, LANES) {
  packed<Vector<f16, 2>>(item);
  using Floats = Vector<f32, 2>;
  CHECK_ON(Floats, convert<Vector<f16, 2>>(a));
}
KERNEL(packed_floats, LANES) { packed<Vector<f32, 2>>(item); }

KERNEL(mixed_precision, LANES) {
  using T = Vector<f16, 2>;
  using Floats = Vector<f32, 2>;
  CHECK(fused<f32>(a.x, b.y, c.x));
  CHECK(fused<f32>(-a.y, absolute(b.x), item.take<f32>()));
  CHECK(fused<f32>(item.take<f32>(), a.y, item.take<f32>()));
  CHECK(f16(fused<f32>(a.x, b.x, c.y)));
  CHECK(T{d.x, f16(fused<f32>(a.x, b.y, item.take<f32>()))});
  CHECK(convert<T>(fused(convert<Floats>(a), convert<Floats>(b), convert<Floats>(c))));
  CHECK(clamp<f32>(fused<f32>(a.x, b.y, c.x), 0, 1) + 0.0f);
}

KERNEL(bfloats, LANES) {
  using T = bf16;
  using Floats = Vector<f32, 2>;
  using Pair = Vector<bf16, 2>;
  CHECK(f32(a));
  CHECK(T(a + b));
  CHECK(T(a * b));
  CHECK(a < b);
  CHECK_ON(f32, T(a));
  CHECK_ON(Floats, convert<Pair>(a));
  CHECK_ON(Pair, convert<Floats>(a));
}

// Independent operations on 32 bits, which gfx11 and later issue in pairs.
KERNEL(dual_issue, LANES) {
  f32 x[6];
  u32 n[3];
  for (f32 &value : x) value = item.take<i8>();
  for (u32 &value : n) value = item.noise();
#pragma nounroll
  for (u32 turn = 0; turn < 3; turn++) {
    f32 first = x[0];
    x[0] = x[1] * x[2];
    x[1] = fused(x[2], x[3], x[1]);
    x[2] = x[3] - x[4];
    x[3] = max(x[4] + first, x[5] * 0.5f);
    x[4] = min(fused(x[5], 1.25f, first), fused(first, x[3], 7.5f));
    x[5] = n[0] & 1 ? first : x[2];
    n[0] = n[1] + n[2];
    n[1] = n[2] << 3;
    n[2] = n[0] & 0x7f7f7f;
  }
  for (f32 value : x) item.put(value);
  for (u32 value : n) item.put(value);
}

// The compiler builds these from v_exp_f32 and v_log_f32. The bounds are OpenCL's.
template <class T> void approximations(Item &item) {
  CHECK(__builtin_elementwise_exp2(a), 3);
  CHECK(__builtin_elementwise_exp(a), 3);
  CHECK(__builtin_elementwise_log2(a), 3);
  CHECK(__builtin_elementwise_log(a), 3);
}

inline void approximate(Item &item) {
  approximations<f16>(item);
  approximations<f32>(item);
}
LANES_AND_SCALARS(transcendentals, approximate)

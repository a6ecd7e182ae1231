// Operations that have one defined result for all operands, on scalars and on vectors.
//
// Both compilations have -fwrapv, so signed integers wrap, and -fno-strict-float-cast-overflow, so
// a float that becomes an integer saturates.
#pragma once

// Applies a function of scalars to each element.
template <class To, class Function, class... From> To each(Function function, From... values) {
  if constexpr (length<To> == 1) {
    return function(values...);
  } else {
    To result;
    for (int at = 0; at < length<To>; at++) result[at] = function(values[at]...);
    return result;
  }
}

template <class To, class From> To convert(From value) {
  if constexpr (length<To> > 1 && (is_float<To> || !is_float<From>)) {
    return __builtin_convertvector(value, To);
  } else {
    return each<To>([](Element<From> x) { return Element<To>(x); }, value);
  }
}

// LLVM 22 miscompiles f16(a * b) on floats as v_fma_mixlo_f16 with an addend of 0, which makes -0
// positive. This conversion cannot be fused so.
template <class To, class From> To cast(From value) {
  if constexpr (__is_same(Element<From>, f32) && __is_same(Element<To>, f16)) {
    return convert<To>(opaque(value));
  } else {
    return convert<To>(value);
  }
}

// LLVM 22 miscompiles two nested minimumnum or maximumnum: it gives v_min3 or v_max3 operands that
// may be signalling NaNs, which AMD's manuals say are not ignored.
template <class T> T quieted(T a) { return EITHER(__builtin_elementwise_canonicalize(a), a); }

template <class T> T min(T a, T b) {
  if constexpr (is_float<T>) return __builtin_elementwise_minimumnum(quieted(a), quieted(b));
  else return __builtin_elementwise_min(a, b);
}

template <class T> T max(T a, T b) {
  if constexpr (is_float<T>) return __builtin_elementwise_maximumnum(quieted(a), quieted(b));
  else return __builtin_elementwise_max(a, b);
}

template <class T> T clamp(T value, T low, T high) { return min(max(value, low), high); }

template <class T> T median(T a, T b, T c) { return max(min(a, b), min(max(a, b), c)); }

template <class T> T absolute(T a) {
  if constexpr (is_signed<T>) return __builtin_elementwise_abs(a);
  else return a;
}

// Integers.

template <class T> T shift_left(T a, T count) { return a << (count & T(width<T> - 1)); }
template <class T> T shift_right(T a, T count) { return a >> (count & T(width<T> - 1)); }
template <class T> T funnel_left(T a, T b, T c) { return __builtin_elementwise_fshl(a, b, c); }
template <class T> T funnel_right(T a, T b, T c) { return __builtin_elementwise_fshr(a, b, c); }
template <class T> T count_ones(T a) { return __builtin_elementwise_popcount(a); }
template <class T> T reverse_bits(T a) { return __builtin_elementwise_bitreverse(a); }
template <class T> T leading_zeros(T a) { return __builtin_elementwise_clzg(a, T(width<T>)); }
template <class T> T trailing_zeros(T a) { return __builtin_elementwise_ctzg(a, T(width<T>)); }

// LLVM 22 miscompiles these for gfx803: as it folds a literal into v_add_u32, it drops `clamp`.
template <class T> T no_literal(T a) {
  if constexpr (EITHER(GFX == 0x803, false) && width<T> == 32) return opaque(a);
  else return a;
}

template <class T> T add_saturated(T a, T b) {
  return __builtin_elementwise_add_sat(no_literal(a), no_literal(b));
}

template <class T> T sub_saturated(T a, T b) {
  return __builtin_elementwise_sub_sat(no_literal(a), no_literal(b));
}

// Division by 0 is undefined, and so is that of the lowest signed value by -1.
template <class T> T divisor(T b) { return b == T(0) || b == T(-1) ? T(7) : b; }

template <class T> T multiply_high(T a, T b) {
  using E = Element<T>;
  auto high = [](E x, E y) {
    if constexpr (width<E> == 64) return E(__uint128_t(x) * __uint128_t(y) >> 64);
    else return E(u64(x) * u64(y) >> width<E>);
  };
  return each<T>(high, a, b);
}

// The low bits, extended as the type's sign says.
template <int Count, class T> T low_bits(T a) {
  return T(a << T(width<T> - Count)) >> T(width<T> - Count);
}

// Floats. The sign and the payload of a NaN are not defined, so no result may depend on them.

template <class T> T fused(T a, T b, T c) { return __builtin_elementwise_fma(a, b, c); }
template <class T> T root(T a) { return __builtin_elementwise_sqrt(a); }
template <class T> T minimum(T a, T b) { return __builtin_elementwise_minimum(a, b); }
template <class T> T maximum(T a, T b) { return __builtin_elementwise_maximum(a, b); }
template <class T> T round_down(T a) { return __builtin_elementwise_floor(a); }
template <class T> T round_up(T a) { return __builtin_elementwise_ceil(a); }
template <class T> T round_to_zero(T a) { return __builtin_elementwise_trunc(a); }
template <class T> T round_to_even(T a) { return __builtin_elementwise_roundeven(a); }
template <class T> T round_away(T a) { return __builtin_elementwise_round(a); }
template <class T> T without_nan(T a) { return a == a ? a : T(1); }

template <class T> T with_sign(T a, T sign) {
  return __builtin_elementwise_copysign(a, without_nan(sign));
}

template <class T> T scaled(T a, i32 exponent) {
  using E = Element<T>;
  auto scale = [exponent](E x) -> E {
    if constexpr (width<E> == 16) return __builtin_ldexpf16(x, exponent);
    else if constexpr (width<E> == 32) return __builtin_ldexpf(x, exponent);
    else return __builtin_ldexp(x, exponent);
  };
  return each<T>(scale, a);
}

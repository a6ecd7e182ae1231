// Compiled with -fdenormal-fp-math=preserve-sign, against the CPU's FTZ and DAZ modes. Only then
// does the compiler use v_mad_f32 and its relatives, and switch the mode around a division.
#include "harness.h"

inline void start_flushing() {
#ifndef __AMDGCN__
  constexpr u32 FTZ = 1 << 15, DAZ = 1 << 6;
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | FTZ | DAZ);
#endif
}

// The CPU computes halves as floats, so its modes do not flush them.
template <class T> T flushed(T value) {
#ifndef __AMDGCN__
  if constexpr (width<T> == 16) {
    if (__builtin_issubnormal(value)) return with_sign(T(0), value);
  }
#endif
  return value;
}

template <class T> T add(T a, T b) { return flushed<T>(flushed(a) + flushed(b)); }
template <class T> T multiply(T a, T b) { return flushed<T>(flushed(a) * flushed(b)); }

// x86 flushes a result that is too small before it is rounded to a subnormal's precision. AMD's
// manuals do not say. So a product that rounds up to the least normal value proves nothing.
template <class T> T factor(T a) { return as<T>(Bits<T>(as<Bits<T>>(a) & ~Bits<T>(0x3f))); }

template <class T> void arithmetic(Item &item) {
  start_flushing();
  CHECK(add(a, b));
  CHECK(add(a, -b));
  CHECK(multiply(factor(a), factor(b)));
  CHECK(add(multiply(factor(a), factor(b)), c));
  CHECK(add(multiply(factor(a), -factor(b)), absolute(c)));
  CHECK(add(multiply(a, T(1.7)), b));
  CHECK(add(multiply(factor(a), factor(b)), T(1.7)));
  CHECK(flushed(fused(flushed(factor(a)), flushed(factor(b)), flushed(c))));
  CHECK(flushed(a) < flushed(b));
  CHECK(flushed(a) == T(0));
  CHECK(round_up(flushed(a)));
}

KERNEL(halves, LANES) { arithmetic<f16>(item); }
KERNEL(doubles, LANES) { arithmetic<f64>(item); }

inline void on_floats(Item &item) {
  using T = f32;
  arithmetic<T>(item);
  // A division runs with subnormals enabled, so its operands are flushed first.
  CHECK(add(factor(a), -0.0f) / add(factor(b), -0.0f) + c);
  CHECK(root(a));
  CHECK(f64(a));
  CHECK_ON(f64, f32(factor(f32(a))));
}
LANES_AND_SCALARS(floats, on_floats)

// These become v_mad_mix_f32 and its relatives. The halves are whole numbers, and so not subnormal.
KERNEL(mixed_precision, LANES) {
  using T = Vector<f16, 2>;
  start_flushing();
  T a = opaque(convert<T>(item.take<Vector<i8, 2>>()));
  T b = opaque(convert<T>(item.take<Vector<i16, 2>>()));
  item.put(f32(a.x) * f32(b.y) + item.take<f32>());
  item.put(f16(f32(a.y) * f32(b.x) + f32(a.x)));
  item.put(T{b.x, f16(f32(a.y) * f32(b.y) + f32(b.x))});
}

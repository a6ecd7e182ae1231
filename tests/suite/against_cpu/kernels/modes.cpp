// The rounding modes, against those of the CPU's own arithmetic.
#include "harness.h"

// LLVM does not know that arithmetic depends on the mode. A value that passes through here is
// neither computed nor used on the wrong side of a change.
template <class T> T pinned(T value) {
  if constexpr (width<T> == 16) return as<T>(u16(opaque(u32(as<u16>(value)))));
  else return opaque(value);
}

#define ROUNDED(From, expression)                                                                  \
  {                                                                                                \
    From a = pinned(item.take<From>()), b = pinned(item.take<From>());                             \
    From c = pinned(item.take<From>());                                                            \
    item.put(pinned(expression));                                                                  \
  }

template <class T> void arithmetic(Item &item) {
  ROUNDED(T, T(a + b));
  ROUNDED(T, T(a - b));
  ROUNDED(T, T(a * b));
  ROUNDED(T, fused(a, b, c));
}

// The modes are numbered as C's FLT_ROUNDS: toward 0, to nearest, up, down.
KERNEL(rounding, line(2048, 128)) {
  __builtin_set_flt_rounds(group_id(0) % 4);
  item.put(__builtin_flt_rounds());
  arithmetic<f16>(item);
  arithmetic<f32>(item);
  arithmetic<f64>(item);
  ROUNDED(i32, f32(a));
  ROUNDED(u32, f32(a));
  ROUNDED(i16, f16(a));
  ROUNDED(f32, f16(a));
  ROUNDED(f64, f32(a));
  ROUNDED(f32, i32(a));
  __builtin_set_flt_rounds(1);
}

KERNEL(constant_mode, LANES) {
  __builtin_set_flt_rounds(2);
  arithmetic<f32>(item);
  __builtin_set_flt_rounds(1);
  arithmetic<f32>(item);
}

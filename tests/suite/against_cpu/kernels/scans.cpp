// Atomics of a whole wave on one address. LLVM's atomic optimizer turns each into a scan across
// lanes and one atomic. The scan gives each lane the value that it would see if the lanes ran in
// order, as work-items do on the CPU. So this file needs optimization.
#include "harness.h"

#define ORDER __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP

// In all lanes, and then in some.
#define SCAN(function, value)                                                                      \
  for (u32 is_partial = 0; is_partial < 2; is_partial++) {                                         \
    SHARED T cell;                                                                                 \
    if (local_id(0) == 0) cell = 100;                                                              \
    T a = value;                                                                                   \
    bool is_active = item.noise() % 3 >= is_partial;                                               \
    barrier();                                                                                     \
    if (is_active) item.put(function(&cell, a, ORDER));                                            \
    barrier();                                                                                     \
    item.put(T(cell));                                                                             \
    barrier();                                                                                     \
  }

template <class T> void integers(Item &item) {
  SCAN(__scoped_atomic_fetch_sub, item.take_uniform<T>());
  SCAN(__scoped_atomic_fetch_xor, item.take<T>());
  SCAN(__scoped_atomic_fetch_max, item.take<T>());
}

template <class T> void sums(Item &item) { SCAN(__scoped_atomic_fetch_add, item.take<T>()); }

KERNEL(int_sums, line(8 * WAVE, WAVE)) { sums<u32>(item); }
// For gfx1100, LLVM 22 can give this a DPP instruction with a scalar source, which came with gfx1150.
#if ON(GFX != 0x1100)
KERNEL(long_sums, line(8 * WAVE, WAVE)) { sums<i64>(item); }
#endif

KERNEL(ints, line(8 * WAVE, WAVE)) { integers<u32>(item); }
KERNEL(longs, line(8 * WAVE, WAVE)) { integers<i64>(item); }

KERNEL(floats, line(8 * WAVE, WAVE)) {
  using T = f32;
  SCAN(__scoped_atomic_fetch_add, item.take<i8>());
}

// Every atomic operation, in every kind of memory, with and without its result.
#include "spaces.h"

#define ORDER __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE

// Runs `operation`, an expression of `cell` and `a`, twice: the second time it drops the old value.
#define ATOMIC(operation)                                                                          \
  {                                                                                                \
    auto cell = space.template at<T>(8);                                                           \
    *cell = operand<T>(item);                                                                      \
    T a = operand<T>(item);                                                                        \
    item.put(T(operation));                                                                        \
    a = operand<T>(item);                                                                          \
    (void)(operation);                                                                             \
    item.put(T(*space.template at<T>(8 + (opaque(0u) & 8))));                                      \
  }

// Floats are small whole numbers, since hardware flushes some subnormals whatever the mode is.
template <class T> T operand(Item &item) {
  if constexpr (is_float<T>) return each<T>([&] { return Element<T>(i32(item.noise()) >> 26); });
  else return item.take<T>();
}

template <class Pointer, class T> T compare_and_swap(Pointer cell, T expected, T value) {
  __scoped_atomic_compare_exchange_n(cell, &expected, value, false, __ATOMIC_RELAXED, ORDER);
  return expected;
}

template <class T, class Space> void extremes(Item &item, Space &space) {
  ATOMIC(__scoped_atomic_fetch_min(cell, a, ORDER));
  ATOMIC(__scoped_atomic_fetch_max(cell, a, ORDER));
}

template <class T, class Space> void integers(Item &item, Space &space) {
  ATOMIC(__scoped_atomic_fetch_add(cell, a, ORDER));
  ATOMIC(__scoped_atomic_fetch_sub(cell, a, ORDER));
  ATOMIC(__scoped_atomic_fetch_and(cell, a, ORDER));
  ATOMIC(__scoped_atomic_fetch_or(cell, a, ORDER));
  ATOMIC(__scoped_atomic_fetch_xor(cell, a, ORDER));
  ATOMIC(__scoped_atomic_exchange_n(cell, a, ORDER));
  // LLVM 22 stops with a fatal error on these two through a buffer pointer.
  if constexpr (!__is_same(Space, Buffer)) {
    ATOMIC(__scoped_atomic_fetch_uinc(cell, a, ORDER));
    ATOMIC(__scoped_atomic_fetch_udec(cell, a, ORDER));
  }
  ATOMIC(compare_and_swap(cell, a, item.take<T>()));
  extremes<T>(item, space);
  extremes<__make_signed(T)>(item, space);
}

template <class T, class Space> void floats(Item &item, Space &space) {
  ATOMIC(__scoped_atomic_fetch_add(cell, a, ORDER));
  extremes<T>(item, space);
}

template <class Space> void everything(Item &item) {
  Space space(item);
  integers<u32>(item, space);
  integers<u64>(item, space);
  floats<f32>(item, space);
  floats<f64>(item, space);
}

KERNEL(global, CELLS) { everything<Global>(item); }
KERNEL(lds, CELLS) { everything<Lds>(item); }
KERNEL(flat, CELLS) { everything<Flat<false>>(item); }
KERNEL(buffer, CELLS) { everything<Buffer>(item); }

template <class T> T add_plainly(T *cell, T a) {
  T old = *cell;
  *cell = old + a;
  return old;
}

// These builtins become LLVM's `atomicrmw fadd` on a vector, which C cannot spell.
#if HAS(flat_atomic_fadd_v2bf16)
#define PACKED_SUMS(Space, prefix)                                                                 \
  {                                                                                                \
    Space space(item);                                                                             \
    {                                                                                              \
      using T = Vector<f16, 2>;                                                                    \
      ATOMIC(                                                                                      \
          EITHER(__builtin_amdgcn_##prefix##_atomic_fadd_v2f16(cell, a), add_plainly(cell, a)));   \
    }                                                                                              \
    using T = Vector<bf16, 2>;                                                                     \
    ATOMIC(                                                                                        \
        EITHER(as<T>(__builtin_amdgcn_##prefix##_atomic_fadd_v2bf16(shorts(cell), as<Shorts>(a))), \
               add_plainly(cell, a)));                                                             \
  }

#ifdef __AMDGCN__
using Shorts = Vector<i16, 2>;
inline GLOBAL Shorts *shorts(GLOBAL void *cell) { return (GLOBAL Shorts *)cell; }
inline LOCAL Shorts *shorts(LOCAL void *cell) { return (LOCAL Shorts *)cell; }
inline Shorts *shorts(void *cell) { return (Shorts *)cell; }
#endif

KERNEL(packed_sums, CELLS) {
  PACKED_SUMS(Global, global);
  PACKED_SUMS(Lds, ds);
  PACKED_SUMS(Flat<false>, flat);
}
#endif

// All work-items of a group meet in a few cells, with operations whose order does not matter.
template <class Pointer> void contend(Item &item, Pointer cells) {
  if (local_id(0) < 16) cells[local_id(0)] = 0;
  barrier();
  __scoped_atomic_fetch_add(cells + item.noise() % 4, item.noise(), ORDER);
  __scoped_atomic_fetch_max(cells + 4 + item.noise() % 4, item.noise(), ORDER);
  __scoped_atomic_fetch_xor(cells + 8, item.noise(), ORDER);
  __atomic_fetch_add(cells + 9, 1, __ATOMIC_SEQ_CST);
  // These two are loops around a compare-and-swap.
  __scoped_atomic_fetch_add((u8 *)(cells + 10) + item.noise() % 8, item.take<u8>(), ORDER);
  u32 factor = item.noise() | 1;
  u32 seen = 0;
  while (true) {
    u32 old = compare_and_swap(cells + 12, seen, (seen + 1) * factor - 1);
    if (old == seen) break;
    seen = old;
  }
  barrier();
  item.put(__atomic_load_n(cells + local_id(0) % 16, __ATOMIC_ACQUIRE));
}

KERNEL(contended, line(192, 96)) {
  SHARED u32 cells[16];
  contend(item, cells);
  contend(item, (GLOBAL u32 *)item.memory + 16 * group_id(0));
}

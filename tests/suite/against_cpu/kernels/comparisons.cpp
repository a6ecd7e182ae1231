// Every comparison of every type, as a value and as the condition of a branch.
#include "harness.h"

// The branch cannot become a selection, and on gfx10.3 and later its comparison writes EXEC.
#define COMPARE(condition)                                                                         \
  CHECK(condition);                                                                                \
  {                                                                                                \
    [[maybe_unused]] T a = item.take<T>(), b = item.take<T>();                                     \
    volatile u32 *cell = (u32 *)item.memory + item.index;                                          \
    if (condition) *cell = __LINE__;                                                               \
    item.put(*cell);                                                                               \
  }

template <class T> void relations(Item &item) {
  COMPARE(a < b);
  COMPARE(a <= b);
  COMPARE(a > b);
  COMPARE(a >= b);
  COMPARE(a == b);
  COMPARE(a != b);
}

// Scalar comparisons have forms for a 16-bit constant and for one bit.
template <class T> void with_constants(Item &item) {
  CHECK(a < T(1000) ? b : c);
  CHECK(a > T(1000) ? b : c);
  CHECK(a == T(0x7fff) ? b : c);
  CHECK(a != T(0x7fff) ? b : c);
  CHECK(a == T(-128) ? b : c);
  CHECK(a != T(-128) ? b : c);
  COMPARE(a < T(1000));
  COMPARE(a > T(1000));
  COMPARE(a & T(16));
  COMPARE(!(a & T(16)));
  COMPARE(a >> (width<T> - 2) & 1);
}

template <class T> void integer_relations(Item &item) {
  relations<T>(item);
  relations<__make_signed(T)>(item);
  with_constants<T>(item);
  with_constants<__make_signed(T)>(item);
}

LANES_AND_SCALARS(shorts, integer_relations<u16>)
LANES_AND_SCALARS(ints, integer_relations<u32>)
LANES_AND_SCALARS(longs, integer_relations<u64>)

template <class T> void float_relations(Item &item) {
  relations<T>(item);
  COMPARE(!(a < b));
  COMPARE(!(a <= b));
  COMPARE(!(a > b));
  COMPARE(!(a >= b));
  COMPARE(__builtin_islessgreater(a, b));
  COMPARE(!__builtin_islessgreater(a, b));
  COMPARE(__builtin_isunordered(a, b));
  COMPARE(!__builtin_isunordered(a, b));
  COMPARE(absolute(a) < -b);
  COMPARE(a > T(0.5));
  COMPARE(__builtin_isnormal(a));
  CHECK(bool(__builtin_isfpclass(a, 0x155)));
  CHECK(bool(__builtin_isfpclass(a, 0x266)));
  CHECK(bool(__builtin_isfpclass(a, 0x078)));
  CHECK(bool(__builtin_isfpclass(a, 0x380)));
}

LANES_AND_SCALARS(halves, float_relations<f16>)
LANES_AND_SCALARS(floats, float_relations<f32>)
KERNEL(doubles, LANES) { float_relations<f64>(item); }

// Logic on conditions is logic on lane masks.
KERNEL(masks, LANES) {
  using T = u32;
  CHECK((a < b) & (c < d));
  CHECK((a < b) | (c < d));
  CHECK((a < b) ^ (c < d));
  CHECK((a < b) == (c < d));
  bool p = item.noise() & 1;
  bool q = item.noise() > 1u << 31;
  for (u32 turn = item.noise() % 4; turn > 0; turn--) {
    bool next = p & !q;
    p = q | !(item.input->noise[item.index + turn] & 4);
    q = next;
  }
  item.put(p);
  item.put(q);
}

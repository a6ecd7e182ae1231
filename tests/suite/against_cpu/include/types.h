// Number types, and the input that every kernel reads.
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long;
using u64 = unsigned long;
using f16 = _Float16;
using bf16 = __bf16;
using f32 = float;
using f64 = double;

template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));

template <class T> struct Parts {
  using Element = T;
  static constexpr int length = 1;
};
template <class T, int N> struct Parts<Vector<T, N>> {
  using Element = T;
  static constexpr int length = N;
};
template <class T> using Element = typename Parts<T>::Element;
template <class T> constexpr int length = Parts<T>::length;
template <class T> constexpr int width = 8 * sizeof(Element<T>);
template <class T> constexpr bool is_float = __is_floating_point(Element<T>);
template <class T> constexpr bool is_signed = __is_signed(Element<T>);

template <int Width> struct UnsignedOf;
template <> struct UnsignedOf<8> {
  using Type = u8;
};
template <> struct UnsignedOf<16> {
  using Type = u16;
};
template <> struct UnsignedOf<32> {
  using Type = u32;
};
template <> struct UnsignedOf<64> {
  using Type = u64;
};
template <class T> using Bits = typename UnsignedOf<width<T>>::Type;

template <class To, class From> constexpr To as(From value) {
  return __builtin_bit_cast(To, value);
}

// A table of random and edge values for each type. inputs.rs writes it.
constexpr u32 TABLE_LENGTH = 8192;
struct Input {
  u8 bytes[TABLE_LENGTH];
  u16 shorts[TABLE_LENGTH];
  u32 ints[TABLE_LENGTH];
  u64 longs[TABLE_LENGTH];
  f16 halves[TABLE_LENGTH];
  bf16 bfloats[TABLE_LENGTH];
  f32 floats[TABLE_LENGTH];
  f64 doubles[TABLE_LENGTH];
  // Bits that are all equally likely.
  u32 noise[TABLE_LENGTH];

  template <class T> const T *table() const {
    using E = Element<T>;
    if constexpr (__is_same(E, f16)) return (const T *)halves;
    else if constexpr (__is_same(E, bf16)) return (const T *)bfloats;
    else if constexpr (__is_same(E, f32)) return (const T *)floats;
    else if constexpr (__is_same(E, f64)) return (const T *)doubles;
    else if constexpr (width<E> == 8) return (const T *)bytes;
    else if constexpr (width<E> == 16) return (const T *)shorts;
    else if constexpr (width<E> == 32) return (const T *)ints;
    else return (const T *)longs;
  }
};

// The size of the zeroed global memory that each kernel may write.
constexpr u32 MEMORY_BYTES = 1 << 17;

// How to launch a kernel. The grid is in work-items.
struct Shape {
  u32 grid[3];
  u32 group[3];
  u32 dynamic_lds = 0;
};

constexpr Shape line(u32 items, u32 group) { return {{items, 1, 1}, {group, 1, 1}}; }

// One expected result. expected.rs reads it.
struct Record {
  u64 bits;
  u16 line;
  // Whether the expected value is not `bits`, but the result that the GPU put before this one.
  bool is_repeat;
  // How many units in the last place a float may be off by.
  u16 ulps;
  u8 width;
  // 0 for an integer.
  u8 mantissa_width;
};

template <class T> constexpr Record record_of(T value, u32 line, u16 ulps) {
  u8 mantissa_width = 0;
  if (__is_same(T, bf16)) mantissa_width = 7;
  if (__is_same(T, f16)) mantissa_width = 10;
  if (__is_same(T, f32)) mantissa_width = 23;
  if (__is_same(T, f64)) mantissa_width = 52;
  return {as<Bits<T>>(value), u16(line), false, ulps, width<T>, mantissa_width};
}

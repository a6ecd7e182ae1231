// The parts of matrices that lanes hold. All values are so small that every sum is exact, and so
// the order of the additions does not matter.
#pragma once

#include "small_floats.h"

// Makes the name of a builtin for the wave size.
#define JOIN(a, b, c) JOIN_NOW(a, b, c)
#define JOIN_NOW(a, b, c) a##b##c

struct Place {
  u32 lane;
  // Which of the lane's elements.
  u32 index;
};

template <Format> struct Small {};
template <bool IsSigned> struct Nibble {};

// Makes an element from noise, as its bits and as its value.
template <class T> struct Kind {
  static constexpr u32 bits = width<T>;
  static T element(u32 noise) { return is_float<T> ? T(i32(noise) >> 27) : T(i32(noise) >> 24); }
  static u64 code(u32 noise) { return as<Bits<T>>(element(noise)); }
  static f64 value(u32 noise) { return element(noise); }
};

template <Format F> struct Kind<Small<F>> {
  static constexpr u32 bits = 1 + F.exponent_width + F.mantissa_width;
  static u64 code(u32 noise) { return bits == 4 ? noise & 15 : (noise & 0x8f) | 0x38; }
  static f64 value(u32 noise) { return F.decode(code(noise)); }
};

template <bool IsSigned> struct Kind<Nibble<IsSigned>> {
  static constexpr u32 bits = 4;
  static u64 code(u32 noise) { return noise & 15; }
  static f64 value(u32 noise) { return IsSigned ? low_bits<4>(i32(noise)) : i32(noise & 15); }
};

// From -2 to 1, so that a sum of 16 products is exact even in bf16.
template <class T> struct Tiny {};
template <class T> struct Kind<Tiny<T>> {
  static constexpr u32 bits = 16;
  static f64 value(u32 noise) { return i32(noise) >> 30; }
  static u64 code(u32 noise) { return as<u16>(T(i32(noise) >> 30)); }
};

// The elements of an input matrix, over a whole wave. They repeat after `period` lanes.
template <class T> struct Fragment {
  const u32 *noise;
  u32 period;
  u32 own_lane;

  Fragment(Item &item, u32 period) : period(period), own_lane(item.index % WAVE) {
    noise = item.input->noise + item.index / WAVE * 2048 + item.taken++ % 32 * 67;
  }

  u32 noise_at(Place place) const { return noise[place.lane % period * 32 + place.index]; }
  f64 value(Place place) const { return Kind<T>::value(noise_at(place)); }
};

// Becomes whatever type of its size a builtin takes.
template <u32 Count> struct Words {
  u32 words[Count];

  template <class To>
    requires(sizeof(To) == 4 * Count)
  operator To() const {
    return as<To>(*this);
  }
};

// This lane's first `Count` elements.
template <u32 Count, class T> auto registers(Fragment<T> fragment) {
  constexpr u32 bits = Kind<T>::bits;
  Words<Count * bits / 32> result = {};
#pragma unroll
  for (u32 index = 0; index < Count; index++) {
    u64 code = Kind<T>::code(fragment.noise_at({fragment.own_lane, index}));
    result.words[index * bits / 32] |= code << index * bits % 32;
    if constexpr (bits == 64) result.words[2 * index + 1] = code >> 32;
  }
  return result;
}

template <class T, u32 Count> auto small_numbers(Item &item) {
  auto next = [&] { return T(i32(item.noise()) >> 28); };
  if constexpr (Count == 1) return next();
  else return each<Vector<T, Count>>(next);
}

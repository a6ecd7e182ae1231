// Floats of 8 bits or fewer, from their definitions.
#pragma once

#include "harness.h"

enum class Specials {
  // The highest exponent holds infinities and NaNs.
  Ieee,
  // Only the code with all bits set is a NaN.
  TopIsNan,
  // The code of -0 is the one NaN.
  NegativeZeroIsNan,
  None,
};

struct Format {
  u32 exponent_width;
  u32 mantissa_width;
  i32 bias;
  Specials specials;

  constexpr u32 sign() const { return 1 << (exponent_width + mantissa_width); }

  f32 decode(u32 code) const {
    code %= 2 * sign();
    u32 magnitude = code % sign();
    u32 exponent = magnitude >> mantissa_width;
    u32 mantissa = magnitude % (1 << mantissa_width);
    if (specials == Specials::NegativeZeroIsNan && code == sign()) return __builtin_nanf("");
    if (specials == Specials::TopIsNan && magnitude == sign() - 1) return __builtin_nanf("");
    f32 value;
    if (specials == Specials::Ieee && exponent == (1u << exponent_width) - 1) {
      value = mantissa == 0 ? __builtin_inff() : __builtin_nanf("");
    } else if (exponent == 0) {
      value = scaled<f32>(mantissa, 1 - bias - mantissa_width);
    } else {
      value = scaled<f32>(mantissa + (1 << mantissa_width), exponent - bias - mantissa_width);
    }
    return code & sign() ? -value : value;
  }

  // The nearest code to a value that is in range. A tie goes to the even one.
  u32 encode(f32 value) const {
    f64 magnitude = absolute(value);
    u32 code = 0;
    while (code + 1 < sign()) {
      f64 middle = (f64(decode(code)) + decode(code + 1)) / 2;
      if (!(magnitude > middle || (magnitude == middle && code % 2 == 1))) break;
      code++;
    }
    if (code == 0 && specials == Specials::NegativeZeroIsNan) return 0;
    return __builtin_signbit(value) ? code | sign() : code;
  }
};

// Those of gfx942.
constexpr Format FP8_FNUZ = {4, 3, 8, Specials::NegativeZeroIsNan};
constexpr Format BF8_FNUZ = {5, 2, 16, Specials::NegativeZeroIsNan};
// The Open Compute Project's, which gfx950 and gfx12 have.
constexpr Format FP8_OCP = {4, 3, 7, Specials::TopIsNan};
constexpr Format BF8_OCP = {5, 2, 15, Specials::Ieee};
constexpr Format FP4 = {2, 1, 1, Specials::None};

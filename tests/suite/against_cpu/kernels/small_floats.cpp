// Conversions of 8-bit and 4-bit floats, beside our own reference.
#include "small_floats.h"

using Floats = Vector<f32, 2>;

// A value from below the least subnormal to `largest`. Half of them have few bits, to make ties.
inline f32 in_range(Item &item, Format format, f32 largest) {
  u32 noise = item.noise();
  f32 fraction = f32(i32(noise & 1 ? noise : noise & 0xfc000000)) * 0x1p-31f;
  u32 exponents = 1 << format.exponent_width;
  i32 exponent = exponents - format.bias - item.noise() % (exponents + 4);
  return clamp(scaled(fraction, exponent), -largest, largest);
}

#define CONVERSIONS(name, format, largest)                                                         \
  {                                                                                                \
    u32 codes = item.noise() << 8 | item.index % 256;                                              \
    item.put(EITHER(__builtin_amdgcn_cvt_f32_##name(codes, 0), format.decode(codes)));             \
    item.put(EITHER(__builtin_amdgcn_cvt_f32_##name(codes, 1), format.decode(codes >> 8)));        \
    item.put(EITHER(__builtin_amdgcn_cvt_f32_##name(codes, 3), format.decode(codes >> 24)));       \
    item.put<Floats>(                                                                              \
        EITHER(__builtin_amdgcn_cvt_pk_f32_##name(codes, false), decode_two(format, codes)));      \
    item.put<Floats>(                                                                              \
        EITHER(__builtin_amdgcn_cvt_pk_f32_##name(codes, true), decode_two(format, codes >> 16))); \
    f32 a = in_range(item, format, largest), b = in_range(item, format, largest);                  \
    item.put(EITHER(u32(__builtin_amdgcn_cvt_pk_##name##_f32(a, b, codes, false)),                 \
                    (codes & 0xffff0000) | encode_two(format, a, b)));                             \
    item.put(EITHER(u32(__builtin_amdgcn_cvt_pk_##name##_f32(b, a, codes, true)),                  \
                    (codes & 0xffff) | encode_two(format, b, a) << 16));                           \
  }

inline Floats decode_two(Format format, u32 codes) {
  return {format.decode(codes), format.decode(codes / (2 * format.sign()))};
}

inline u32 encode_two(Format format, f32 a, f32 b) {
  return format.encode(a) + format.encode(b) * 2 * format.sign();
}

#if ON(GFX == 0x942)
KERNEL(fnuz, LANES) {
  CONVERSIONS(fp8, FP8_FNUZ, 240);
  CONVERSIONS(bf8, BF8_FNUZ, 57344);
}
#endif

#if ON(GFX == 0x950 || GFX >= 0x1200)
KERNEL(ocp, LANES) {
  CONVERSIONS(fp8, FP8_OCP, 448);
  CONVERSIONS(bf8, BF8_OCP, 57344);
}
#endif

#if HAS(dot4_f32_fp8_fp8)
// Codes from 2 to 7 or so, of either sign, whose products and sums are exact.
inline u32 moderate(Item &item) { return (item.noise() & 0x87878787) | 0x40404040; }

inline f32 dot(Format first, u32 a, Format second, u32 b, f32 sum) {
  for (u32 at = 0; at < 32; at += 8) sum += first.decode(a >> at) * second.decode(b >> at);
  return sum;
}

KERNEL(dot_products, LANES) {
  u32 a = moderate(item), b = moderate(item);
  f32 c = item.take<i8>();
  item.put(EITHER(__builtin_amdgcn_dot4_f32_fp8_fp8(a, b, c), dot(FP8_OCP, a, FP8_OCP, b, c)));
  item.put(EITHER(__builtin_amdgcn_dot4_f32_fp8_bf8(a, b, c), dot(FP8_OCP, a, BF8_OCP, b, c)));
  item.put(EITHER(__builtin_amdgcn_dot4_f32_bf8_fp8(a, b, c), dot(BF8_OCP, a, FP8_OCP, b, c)));
  item.put(EITHER(__builtin_amdgcn_dot4_f32_bf8_bf8(a, b, c), dot(BF8_OCP, a, BF8_OCP, b, c)));
}
#endif

#if ON(GFX == 0x950)
using Halves = Vector<f16, 2>;
using Bfloats = Vector<bf16, 2>;

#define SCALED(name) __builtin_amdgcn_cvt_scalef32_##name

// `codes` has two codes in its part `part`. The scale is a power of two, so that products are
// exact.
#define WIDENS(To, name, format, part, shift)                                                      \
  item.put(EITHER(To(SCALED(name)(codes, scale, part)),                                            \
                  convert<To>(decode_two(format, codes >> shift) * scale)))

#define NARROWS(From, name, format, largest)                                                       \
  {                                                                                                \
    Floats values = {in_range(item, format, largest), in_range(item, format, largest)};            \
    From from = convert<From>(values * scale);                                                     \
    values = convert<Floats>(from) / scale;                                                        \
    u32 pair = EITHER(0, encode_two(format, values.x, values.y));                                  \
    item.put(EITHER(as<u32>(name), format.sign() == 8 ? (codes & 0xff00ffff) | pair << 16          \
                                                      : (codes & 0xffff) | pair << 16));           \
  }

#define SCALED_CONVERSIONS(name, format, largest)                                                  \
  item.put(EITHER(SCALED(f32_##name)(codes, scale, 2), format.decode(codes >> 16) * scale));       \
  WIDENS(Floats, pk_f32_##name, format, true, 16);                                                 \
  WIDENS(Halves, pk_f16_##name, format, false, 0);                                                 \
  WIDENS(Bfloats, pk_bf16_##name, format, true, 16);                                               \
  NARROWS(Floats, SCALED(pk_##name##_f32)(old, from.x, from.y, scale, true), format, largest);     \
  NARROWS(Halves, SCALED(pk_##name##_f16)(old, from, scale, true), format, largest);               \
  NARROWS(Bfloats, SCALED(pk_##name##_bf16)(old, from, scale, true), format, largest)

KERNEL(scaled_conversions, LANES) {
  u32 codes = item.noise();
  [[maybe_unused]] auto old = as<Vector<i16, 2>>(codes);
  f32 scale = scaled(1.0f, -i32(item.noise() % 4));
  SCALED_CONVERSIONS(fp8, FP8_OCP, 448);
  SCALED_CONVERSIONS(bf8, BF8_OCP, 57344);
  WIDENS(Floats, pk_f32_fp4, FP4, 1, 8);
  WIDENS(Halves, pk_f16_fp4, FP4, 2, 16);
  WIDENS(Bfloats, pk_bf16_fp4, FP4, 3, 24);
  NARROWS(Floats, SCALED(pk_fp4_f32)(codes, from.x, from.y, scale, 2), FP4, 6);
  NARROWS(Halves, SCALED(pk_fp4_f16)(codes, from, scale, 2), FP4, 6);
  NARROWS(Bfloats, SCALED(pk_fp4_bf16)(codes, from, scale, 2), FP4, 6);
}
#endif

// Instructions that C has no operator for, against LLVM's own evaluation of them. Each call is
// compiled twice: with constants, which LLVM folds, and with the same values loaded from memory.
// The CPU only says where the results are. So this file needs optimization.
#include "harness.h"

constexpr u32 CASES = 64;

constexpr u64 scrambled(u64 number) {
  for (int round = 0; round < 3; round++) number = (number ^ number >> 29) * 0x9e3779b97f4a7c15 + 1;
  return number ^ number >> 32;
}

// Floats from 1/64 to 64, of either sign.
template <class T> struct Moderate {};

template <class T> struct Sampler {
  using Type = T;
  static constexpr T sample(u64 noise) {
    if constexpr (is_float<T>) {
      constexpr T SPECIALS[] = {T(0),
                                -T(0),
                                T(1),
                                T(-1),
                                T(__builtin_inf()),
                                T(-__builtin_inf()),
                                T(__builtin_nan("")),
                                as<T>(Bits<T>(5))};
      if (noise % 4 == 0) return SPECIALS[noise / 4 % 8];
      if (noise % 4 == 1) return as<T>(Bits<T>(noise >> 2 & ~(1ul << (width<T> - 3))));
      return Sampler<Moderate<T>>::sample(noise);
    } else {
      return noise % 4 == 0 ? T(noise / 4 % 34) : T(scrambled(noise));
    }
  }
};

template <class T> struct Sampler<Moderate<T>> {
  using Type = T;
  static constexpr T sample(u64 noise) {
    f64 value = (1 + f64(noise >> 40) / (1 << 24)) * f64(1 << (noise >> 8) % 12) / 64;
    return T(noise & 16 ? value : -value);
  }
};

template <class T> struct Samples {
  typename Sampler<T>::Type values[CASES + 2];
  constexpr Samples() {
    for (u32 at = 0; at < CASES + 2; at++) values[at] = Sampler<T>::sample(scrambled(at + 1));
  }
};
template <class T> constexpr Samples<T> SAMPLES;

#ifdef __AMDGCN__
template <class T, class Function> auto case_of(u32 at, Function function) {
  const auto *values = SAMPLES<T>.values + at;
  return function(values[0], values[1], values[2]);
}

template <class Result, class T, class Function>
void compare(Item &item, Function function, u32 line, u16 ulps) {
  Result expected = 0;
  bool is_folded = true;
#pragma unroll
  for (u32 at = 0; at < CASES; at++) {
    Result folded = as<Result>(case_of<T>(at, function));
    is_folded &= __builtin_constant_p(folded);
    if (at == item.index) expected = folded;
  }
  item.put(is_folded, 0, line);
  item.results.add_pair(expected, as<Result>(case_of<T>(item.index, function)), line, ulps);
}

#define NEARLY_FOLDED(Result, T, ulps, call)                                                       \
  compare<Result, T>(item, [](auto a, auto b, auto c) { return call; }, __LINE__, ulps)

f32 multiply_legacy(f32, f32) INTRINSIC("fmul.legacy");
f32 fused_legacy(f32, f32, f32) INTRINSIC("fma.legacy");
u32 whole_quads(u32) INTRINSIC("s.wqm.i32");
u64 whole_quads(u64) INTRINSIC("s.wqm.i64");
u32 quad_mask(u32) INTRINSIC("s.quadmask.i32");
u64 quad_mask(u64) INTRINSIC("s.quadmask.i64");
u64 replicate_bits(u32) INTRINSIC("s.bitreplicate");
#else
#define NEARLY_FOLDED(Result, T, ulps, call)                                                       \
  item.put(true);                                                                                  \
  item.results.add_pair(Result(), Result(), __LINE__, ulps)
#endif

#define FOLDED(Result, T, call) NEARLY_FOLDED(Result, T, 0, call)

// LLVM folds a NaN to its own payload, which two halves in one integer would show.
template <class T> T number(T a) { return a == a ? a : T(3); }

KERNEL(floats, line(CASES, CASES)) {
  FOLDED(f32, f32, __builtin_amdgcn_fmed3f(number(a), number(b), number(c)) + 0.0f);
  FOLDED(f32, f32, __builtin_amdgcn_fmed3f(a, b, c) + 0.0f);
  FOLDED(f32, f32, __builtin_amdgcn_fractf(a));
  FOLDED(f64, f64, __builtin_amdgcn_fract(a));
  FOLDED(f32, f32, __builtin_amdgcn_frexp_mantf(a));
  FOLDED(f64, f64, __builtin_amdgcn_frexp_mant(a));
  FOLDED(f16, f16, f16(__builtin_amdgcn_frexp_manth(a)));
  FOLDED(i32, f32, __builtin_amdgcn_frexp_expf(a));
  FOLDED(i32, f64, __builtin_amdgcn_frexp_exp(a));
  FOLDED(i16, f16, __builtin_amdgcn_frexp_exph(a));
  FOLDED(u32, f32, __builtin_amdgcn_cvt_pkrtz(number(a), number(b)));
  FOLDED(f32, f32, multiply_legacy(a, b));
  FOLDED(f32, Moderate<f32>, __builtin_amdgcn_cubeid(a, b, c));
  FOLDED(f32, Moderate<f32>, __builtin_amdgcn_cubema(a, b, c));
  FOLDED(f32, Moderate<f32>, __builtin_amdgcn_cubesc(a, b, c));
  FOLDED(f32, Moderate<f32>, __builtin_amdgcn_cubetc(a, b, c));
  FOLDED(f32, Moderate<f32>, __builtin_amdgcn_rcpf(a));
  FOLDED(f64, Moderate<f64>, __builtin_amdgcn_rcp(a));
  FOLDED(f16, Moderate<f16>, f16(__builtin_amdgcn_rcph(a)));
  NEARLY_FOLDED(f32, Moderate<f32>, 1, __builtin_amdgcn_sinf(a));
  NEARLY_FOLDED(f32, Moderate<f32>, 1, __builtin_amdgcn_cosf(a));
  NEARLY_FOLDED(f16, Moderate<f16>, 1, f16(__builtin_amdgcn_sinh(a)));
  NEARLY_FOLDED(f16, Moderate<f16>, 1, f16(__builtin_amdgcn_cosh(a)));
  FOLDED(f64, u64, __builtin_amdgcn_trig_preop(as<f64>(a), b % 4));
}

#if ON(GFX >= 0x900)
KERNEL(median_of_halves, line(CASES, CASES)) {
  FOLDED(f16, f16, f16(__builtin_amdgcn_fmed3h(number(a), number(b), number(c))) + f16(0));
}
#endif

#if ON(GFX >= 0x1030)
KERNEL(legacy_fma, line(CASES, CASES)) { FOLDED(f32, f32, fused_legacy(a, b, c)); }
#endif

KERNEL(integers, line(CASES, CASES)) {
  FOLDED(u32, u32, __builtin_amdgcn_ubfe(a, b, c));
  FOLDED(u32, u32, __builtin_amdgcn_sbfe(a, b, c));
  FOLDED(u32, u32, __builtin_amdgcn_perm(a, b, c & 0x0f0f0f0f));
  FOLDED(u32, u32, __builtin_amdgcn_alignbit(a, b, c));
  FOLDED(f32, u32, __builtin_amdgcn_cvt_off_f32_i4(a));
}

KERNEL(masks, line(CASES, 1)) {
  FOLDED(u32, u32, whole_quads(a & b & c));
  FOLDED(u64, u64, whole_quads(a & b & c));
  FOLDED(u32, u32, quad_mask(a & b & c));
  FOLDED(u64, u64, quad_mask(a & b & c));
}

#if ON(GFX >= 0x900)
KERNEL(replicated_bits, line(CASES, 1)) { FOLDED(u64, u32, replicate_bits(a)); }
#endif

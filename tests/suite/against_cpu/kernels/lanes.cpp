// Operations across lanes. Each builtin stands beside our own account of which lane it reads.
#include "harness.h"

constexpr Shape WAVES = line(512, 128);
constexpr i32 NO_LANE = -1;

// A value that each lane has. The CPU reads another lane's straight from the input.
struct Lanes {
  const u32 *first;
  i32 lane;
  Lanes(Item &item) : lane(item.index % WAVE) {
    first = item.input->noise + item.taken + item.index - lane;
    item.taken += 131;
    item.taken %= 4096;
  }
  u32 own() const { return first[lane]; }
  u32 of(u32 other) const { return first[other]; }
};

// Some lanes, chosen at random.
struct Active {
  Lanes values;
  bool is_partial;
  bool has(u32 lane) const { return !is_partial || values.of(lane) % 3 != 0; }
  bool has_own() const { return has(values.lane); }
};

// The lane that a DPP control reads.
inline i32 dpp_source(u32 control, i32 lane) {
  i32 row = lane & ~15, column = lane & 15, count = control & 15;
  if (control < 0x100) return (lane & ~3) + (control >> 2 * (lane & 3) & 3);
  switch (control & ~15) {
  case 0x100: return column + count < 16 ? lane + count : NO_LANE; // row_shl
  case 0x110: return column >= count ? lane - count : NO_LANE;     // row_shr
  case 0x120: return row + ((column - count) & 15);                // row_ror
  case 0x150: return row + count;                                  // row_share, row_newbcast
  case 0x160: return lane ^ count;                                 // row_xmask
  }
  switch (control) {
  case 0x130: return lane < 63 ? lane + 1 : NO_LANE; // wave_shl
  case 0x134: return (lane + 1) & 63;                // wave_rol
  case 0x138: return lane > 0 ? lane - 1 : NO_LANE;  // wave_shr
  case 0x13c: return (lane - 1) & 63;                // wave_ror
  case 0x140: return lane ^ 15;                      // row_mirror
  case 0x141: return lane ^ 7;                       // row_half_mirror
  case 0x142: return row > 0 ? row - 1 : NO_LANE;    // row_bcast:15
  default: return lane >= 32 ? 31 : NO_LANE;         // row_bcast:31
  }
}

template <u32 Control, u32 Rows, u32 Banks, bool IsZeroBound>
u32 dpp(u32 old, Lanes values, Active active) {
#ifdef __AMDGCN__
  return __builtin_amdgcn_update_dpp(old, values.own(), Control, Rows, Banks, IsZeroBound);
#else
  i32 lane = values.lane;
  if (!(Rows >> lane / 16 & 1) || !(Banks >> lane / 4 % 4 & 1)) return old;
  i32 source = dpp_source(Control, lane);
  if (source != NO_LANE && active.has(source)) return values.of(source);
  return IsZeroBound ? 0 : old;
#endif
}

// The compiler folds the later two into the instruction that uses them.
template <u32 Control, u32 Rows = 15> void check_dpp(Item &item, Active active) {
  item.put(dpp<Control, Rows, 15, false>(item.noise(), Lanes(item), active));
  item.put(dpp<Control, Rows & 13, 11, true>(item.noise(), Lanes(item), active));
  item.put(dpp<Control, Rows, 15, true>(0, Lanes(item), active) - item.noise());
  item.put(min(dpp<Control, Rows, 7, false>(~0u, Lanes(item), active), item.noise()));
}

// Odd work-groups run with some lanes off.
#define IN_SOME_LANES                                                                              \
  Active active = {Lanes(item), group_id(0) % 2 == 1};                                             \
  if (!active.has_own()) return

KERNEL(dpp_rows, WAVES) {
  IN_SOME_LANES;
  check_dpp<0x1b>(item, active);
  check_dpp<0xa4>(item, active);
  check_dpp<0x101>(item, active);
  check_dpp<0x10b>(item, active);
  check_dpp<0x113>(item, active);
  check_dpp<0x125>(item, active);
  check_dpp<0x140>(item, active);
  check_dpp<0x141>(item, active);
  f32 moved = as<f32>(dpp<0x112, 15, 15, true>(0, Lanes(item), active));
  item.put(-absolute(moved) * item.take<f32>());
}

#if ON(GFX < 0x1000) && WAVE == 64
KERNEL(dpp_waves, WAVES) {
  IN_SOME_LANES;
  check_dpp<0x130>(item, active);
  check_dpp<0x134>(item, active);
  check_dpp<0x138>(item, active);
  check_dpp<0x13c>(item, active);
  check_dpp<0x142, 14>(item, active);
  check_dpp<0x143, 12>(item, active);
}
#endif

#if ON(GFX >= 0x90a)
KERNEL(dpp_share, WAVES) {
  IN_SOME_LANES;
  check_dpp<0x155>(item, active);
}
#endif

#if HAS(permlane16)
KERNEL(dpp_xmask, WAVES) {
  IN_SOME_LANES;
  check_dpp<0x16a>(item, active);
}

KERNEL(dpp8, WAVES) {
  Lanes values(item);
  constexpr u32 CHOICES = 003716225;
  item.put(EITHER(__builtin_amdgcn_mov_dpp8(values.own(), CHOICES),
                  values.of((values.lane & ~7) + (CHOICES >> 3 * (values.lane & 7) & 7))));
}

template <bool Crosses, bool IsZeroBound> u32 permlane(Item &item, Active active) {
  Lanes values(item);
  u32 old = item.noise();
  u32 low = item.input->noise[group_id(0)], high = item.input->noise[group_id(0) + 9];
#ifdef __AMDGCN__
  u32 own = values.own();
  if (Crosses) return __builtin_amdgcn_permlanex16(old, own, low, high, false, IsZeroBound);
  return __builtin_amdgcn_permlane16(old, own, low, high, false, IsZeroBound);
#else
  u32 column = (u64(high) << 32 | low) >> 4 * (values.lane & 15) & 15;
  u32 source = ((values.lane & ~15) ^ (Crosses ? 16 : 0)) + column;
  if (active.has(source)) return values.of(source);
  return IsZeroBound ? 0 : old;
#endif
}

KERNEL(permlanes, WAVES) {
  IN_SOME_LANES;
  item.put(permlane<false, false>(item, active));
  item.put(permlane<false, true>(item, active));
  item.put(permlane<true, false>(item, active));
  item.put(permlane<true, true>(item, active));
}
#endif

#if HAS(permlane16_var)
KERNEL(variable_permlanes, WAVES) {
  Lanes values(item);
  u32 own = values.own(), row = values.lane & ~15, choice = item.noise();
  item.put(EITHER(__builtin_amdgcn_permlane16_var(0, own, choice, false, false),
                  values.of(row + choice % 16)));
  item.put(EITHER(__builtin_amdgcn_permlanex16_var(0, own, choice, false, false),
                  values.of((row ^ 16) + choice % 16)));
}
#endif

#if HAS(permlane64) && WAVE == 64
KERNEL(swapped_halves, WAVES) {
  Lanes values(item);
  item.put(EITHER(__builtin_amdgcn_permlane64(values.own()), values.of(values.lane ^ 32)));
}
#endif

#if HAS(permlane16_swap) && WAVE == 64
// The odd blocks of `a` change places with the even blocks of `b`.
inline Vector<u32, 2> swapped_blocks(Lanes a, Lanes b, u32 size) {
  if (a.lane & size) return {b.of(a.lane - size), b.own()};
  return {a.own(), a.of(a.lane + size)};
}

KERNEL(swaps, WAVES) {
  Lanes a(item), b(item);
  item.put<Vector<u32, 2>>(EITHER(__builtin_amdgcn_permlane16_swap(a.own(), b.own(), false, false),
                                  swapped_blocks(a, b, 16)));
  item.put<Vector<u32, 2>>(EITHER(__builtin_amdgcn_permlane32_swap(a.own(), b.own(), false, false),
                                  swapped_blocks(a, b, 32)));
}
#endif

// Reading a lane that is off gives 0.
inline u32 from(Lanes values, Active active, u32 lane) {
  return active.has(lane) ? values.of(lane) : 0;
}

KERNEL(swizzles, WAVES) {
  IN_SOME_LANES;
  Lanes values(item);
  u32 own = values.own(), lane = values.lane;
  constexpr u32 AND = 0x1d, OR = 0x04, XOR = 0x13;
  item.put(EITHER(u32(__builtin_amdgcn_ds_swizzle(own, XOR << 10 | OR << 5 | AND)),
                  from(values, active, (lane & 32) | (((lane & AND) | OR) ^ XOR))));
  item.put(EITHER(u32(__builtin_amdgcn_ds_swizzle(own, 0x8000 | 0x9c)),
                  from(values, active, dpp_source(0x9c, lane))));
  // Some GPUs permute each half of a wave of 64 by itself, so these stay in their half.
  u32 source = (lane & 32) | item.noise() % 32;
  item.put(
      EITHER(u32(__builtin_amdgcn_ds_bpermute(4 * source, own)), from(values, active, source)));
  u32 target = (lane & 32) | (lane + 5) % 32;
  item.put(EITHER(u32(__builtin_amdgcn_ds_permute(4 * target, own)),
                  from(values, active, (lane & 32) | (lane - 5) % 32)));
}

#if ON(GFX < 0x1000) && WAVE == 64
KERNEL(permutes_across_halves, WAVES) {
  Lanes values(item);
  u32 source = item.noise();
  item.put(
      EITHER(u32(__builtin_amdgcn_ds_bpermute(4 * source, values.own())), values.of(source % 64)));
}
#endif

#ifdef __AMDGCN__
u32 write_lane(u32 value, u32 lane, u32 old) INTRINSIC("writelane.i32");
#endif

KERNEL(single_lanes, WAVES) {
  Lanes values(item);
  u32 chosen = item.input->noise[group_id(0)] % WAVE;
  item.put(EITHER(u32(__builtin_amdgcn_readlane(values.own(), chosen)), values.of(chosen)));
  item.put(
      EITHER(write_lane(1234, chosen, values.own()), values.lane == chosen ? 1234 : values.own()));
}

template <class Function> u32 reduce(Lanes values, Active active, u32 result, Function function) {
  for (u32 lane = 0; lane < WAVE; lane++) {
    if (active.has(lane)) result = function(result, values.of(lane));
  }
  return result;
}

inline u64 odd_lanes(Lanes values, Active active) {
  u64 mask = 0;
  for (u32 lane = 0; lane < WAVE; lane++) mask |= u64(active.has(lane) & values.of(lane)) << lane;
  return mask;
}

KERNEL(votes, WAVES) {
  IN_SOME_LANES;
  Lanes values(item);
  u32 own = values.own();
  u64 mask = EITHER(__builtin_amdgcn_ballot_w64(own & 1), odd_lanes(values, active));
  item.put(mask);
  item.put(EITHER(__builtin_amdgcn_mbcnt_hi(mask >> 32, __builtin_amdgcn_mbcnt_lo(mask, 7)),
                  7 + u32(count_ones(mask & ((1ul << values.lane) - 1)))));
  if (own & 1) {
    item.put(EITHER(u32(__builtin_amdgcn_readfirstlane(own)), values.of(trailing_zeros(mask))));
  }
}

KERNEL(reductions, WAVES) {
  IN_SOME_LANES;
  Lanes values(item);
  u32 own = values.own();
  item.put(EITHER(__builtin_amdgcn_wave_reduce_add_u32(own, 0),
                  reduce(values, active, 0, [](u32 a, u32 b) { return a + b; })));
  item.put(
      EITHER(__builtin_amdgcn_wave_reduce_max_u32(own, 0), reduce(values, active, 0, max<u32>)));
  item.put(EITHER(u32(__builtin_amdgcn_wave_reduce_xor_b32(own, 0)),
                  reduce(values, active, 0, [](u32 a, u32 b) { return a ^ b; })));
}

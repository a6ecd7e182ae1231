// Instructions that only hand-written kernels use, each beside our own reference.
#include "harness.h"

// Runs `text` with the result in %0, which starts as `c`, and with `a` and `b` in %1 and %2.
#define ASSEMBLY(Result, T, registers, text, reference)                                            \
  {                                                                                                \
    [[maybe_unused]] T a = item.take<T>(), b = item.take<T>();                                     \
    Result c = item.take<Result>();                                                                \
    EITHER(({                                                                                      \
             asm volatile(text : "+&" registers(c) : registers(a), registers(b) : "scc", "vcc");   \
           }),                                                                                     \
           c = (reference));                                                                       \
    item.put(c);                                                                                   \
  }
#define SCALAR(Result, T, text, reference) ASSEMBLY(Result, T, "s", text, reference)
#define VECTOR(Result, T, text, reference) ASSEMBLY(Result, T, "v", text, reference)

// The result is whether `text` sets SCC.
#define SCALAR_TEST(T, text, reference) SCALAR(u32, T, text "\n s_cselect_b32 %0, 1, 0", reference)

template <class T> T mask(T count, T offset) {
  return shift_left(T(shift_left(T(1), count) - 1), offset);
}

template <class T> i32 first_zero(T a) { return T(~a) == 0 ? -1 : trailing_zeros(T(~a)); }

KERNEL(scalar_bits, SCALARS) {
  SCALAR(u32, u32, "s_bfm_b32 %0, %1, %2", mask(a, b));
  SCALAR(u64, u32, "s_bfm_b64 %0, %1, %2", mask<u64>(a, b));
  SCALAR(u64, u64, "s_bfe_u64 %0, %1, 0x280007", a >> 7 & 0xffffffffff);
  SCALAR(u64, u32, "s_bitset1_b64 %0, %1", c | shift_left<u64>(1, a));
  SCALAR(u32, u32, "s_bcnt0_i32_b32 %0, %1", count_ones(~a));
  SCALAR(u32, u64, "s_bcnt0_i32_b64 %0, %1", count_ones(~a));
  SCALAR(i32, i64, "s_flbit_i32_i64 %0, %1", a == 0 || a == -1 ? -1 : __builtin_clrsbl(a) + 1);
  SCALAR(u32, u32, "s_cmp_lt_u32 %1, %2\n s_cmov_b32 %0, %1", a < b ? a : c);
  SCALAR(u64, u64, "s_cmp_lg_u64 %1, %2\n s_cmov_b64 %0, %1", a != b ? a : c);
  SCALAR(i32, i32, "s_cmp_lg_i32 %1, %2\n s_cmovk_i32 %0, 0x8001", a != b ? -0x7fff : c);
  SCALAR_TEST(i32, "s_cmp_eq_i32 %1, %2", a == b);
  SCALAR_TEST(u64, "s_bitcmp0_b64 %1, 35", !(a >> 35 & 1));
  SCALAR_TEST(u64, "s_bitcmp1_b64 %1, 67", a >> 3 & 1);
}

// The compiler reads SCC after few of the instructions that write it.
KERNEL(scalar_conditions, SCALARS) {
  i32 sum;
  SCALAR_TEST(i32, "s_add_i32 %0, %1, %2", __builtin_add_overflow(a, b, &sum));
  SCALAR_TEST(i32, "s_sub_i32 %0, %1, %2", __builtin_sub_overflow(a, b, &sum));
  SCALAR_TEST(i32, "s_min_i32 %0, %1, %2", a < b);
  SCALAR_TEST(u32, "s_min_u32 %0, %1, %2", a < b);
  SCALAR_TEST(u32, "s_xor_b32 %0, %1, %2", a != b);
  SCALAR_TEST(u32, "s_lshr_b32 %0, %1, %2", shift_right(a, b) != 0);
  SCALAR_TEST(u32, "s_bfe_u32 %0, %1, 0x20004", (a & 0x30) != 0);
  SCALAR_TEST(i32, "s_abs_i32 %0, %1", a != 0);
  SCALAR_TEST(u32, "s_not_b32 %0, %1", a != ~0u);
}

#if ON(GFX < 0x1100)
KERNEL(first_zeros, SCALARS) {
  SCALAR(i32, u32, "s_ff0_i32_b32 %0, %1", first_zero(a));
  SCALAR(i32, u64, "s_ff0_i32_b64 %0, %1", first_zero(a));
}
#endif

#if ON(GFX < 0x1200)
KERNEL(short_constants, SCALARS) {
  SCALAR_TEST(i32, "s_cmpk_ge_i32 %1, 0xff80", a >= -128);
  SCALAR_TEST(i32, "s_cmpk_le_i32 %1, 0xff80", a <= -128);
  SCALAR_TEST(u32, "s_cmpk_eq_u32 %1, 0x8000", a == 0x8000);
  SCALAR_TEST(u32, "s_cmpk_lg_u32 %1, 0x8000", a != 0x8000);
  SCALAR_TEST(u32, "s_cmpk_ge_u32 %1, 0x8000", a >= 0x8000);
  SCALAR_TEST(u32, "s_cmpk_le_u32 %1, 0x8000", a <= 0x8000);
}
#endif

#if WAVE == 64
#define MASK "b64"
#define EXEC "exec"
#define VCC "vcc"
using Mask = u64;
#else
#define MASK "b32"
#define EXEC "exec_lo"
#define VCC "vcc_lo"
using Mask = u32;
#endif

// Runs an instruction on `a` while EXEC is `b`. The result mixes the new EXEC and what was written.
#define WITH_EXEC(name, new_exec, written)                                                         \
  SCALAR(Mask, Mask,                                                                               \
         "s_mov_" MASK " " VCC ", " EXEC "\n s_mov_" MASK " " EXEC ", %2\n" name "_" MASK          \
         " %0, %1\n"                                                                               \
         "s_lshl_" MASK " %0, %0, 1\n s_xor_" MASK " %0, %0, " EXEC "\n"                           \
         "s_mov_" MASK " " EXEC ", " VCC,                                                          \
         (written) << 1 ^ (new_exec))

KERNEL(saved_masks, SCALARS) {
  WITH_EXEC("s_xor_saveexec", a ^ b, b);
  WITH_EXEC("s_orn2_saveexec", a | ~b, b);
  WITH_EXEC("s_nand_saveexec", ~(a & b), b);
  WITH_EXEC("s_nor_saveexec", ~(a | b), b);
  WITH_EXEC("s_xnor_saveexec", ~(a ^ b), b);
}

#if ON(GFX >= 0x900)
KERNEL(later_saved_masks, SCALARS) {
  WITH_EXEC("s_andn1_saveexec", ~a & b, b);
  WITH_EXEC("s_orn1_saveexec", ~a | b, b);
  WITH_EXEC("s_andn1_wrexec", ~a & b, ~a & b);
  WITH_EXEC("s_andn2_wrexec", a & ~b, a & ~b);
}
#endif

#define VECTOR_TEST(T, name, reference)                                                            \
  VECTOR(u32, T, name " " VCC ", %1, %2\n s_nop 4\n v_cndmask_b32 %0, 0, 1, " VCC, reference)

KERNEL(vector_instructions, LANES) {
  VECTOR(u32, u32, "v_bfm_b32 %0, %1, %2", mask(a, b));
  VECTOR(f32, u32, "v_cvt_f32_ubyte2 %0, %1", a >> 16 & 0xff);
  VECTOR(f32, u32, "v_cvt_f32_ubyte3 %0, %1", a >> 24);
  VECTOR(i32, f32, "v_nop\n v_cvt_i32_f32 %0, %1", i32(a));
  VECTOR(u32, f32, "v_cvt_u32_f32 %0, %1", u32(a));
  VECTOR(i32, f64, "v_cvt_i32_f64 %0, %1", i32(a));
  VECTOR(u32, f64, "v_cvt_u32_f64 %0, %1", u32(a));
  VECTOR_TEST(i32, "v_cmp_eq_i32", a == b);
  VECTOR_TEST(i32, "v_cmp_ne_i32", a != b);
  VECTOR_TEST(i64, "v_cmp_eq_i64", a == b);
  VECTOR_TEST(i64, "v_cmp_ne_i64", a != b);
}

#if ON(GFX >= 0x900)
KERNEL(later_vector_instructions, LANES) {
  VECTOR(u32, u32, "v_mad_u32_u16 %0, %1, %2, %0 op_sel:[1,0,0,0]", (a >> 16) * u16(b) + c);
  VECTOR(i32, i32, "v_mad_i32_i16 %0, %1, %2, %0 op_sel:[0,1,0,0]", i16(a) * (b >> 16) + c);
  using Shorts = Vector<i16, 2>;
  VECTOR(Shorts, Shorts, "v_pk_mad_i16 %0, %1, %2, %0", a * b + c);
  u32 first = item.noise(), second = item.noise();
  EITHER(({ asm("v_swap_b32 %0, %1"
                : "+v"(first), "+v"(second)); }), ({
           u32 old = first;
           first = second;
           second = old;
         }));
  item.put(first);
  item.put(second);
}
#endif

#if ON(GFX >= 0x900 && GFX < 0x1000) && WAVE == 64
// The result is whether the lane is still active after the comparison.
#define EXEC_TEST(T, name, reference)                                                              \
  {                                                                                                \
    [[maybe_unused]] T a = item.take<T>(), b = item.take<T>();                                     \
    u32 is_active = 0;                                                                             \
    [[maybe_unused]] u64 saved;                                                                    \
    EITHER(({                                                                                      \
             asm volatile("s_mov_b64 %1, exec\n v_cmpx_" name " vcc, %2, %3\n s_nop 4\n"           \
                          "v_mov_b32 %0, 1\n s_mov_b64 exec, %1"                                   \
                          : "+v"(is_active), "=&s"(saved)                                          \
                          : "v"(a), "v"(b)                                                         \
                          : "vcc");                                                                \
           }),                                                                                     \
           is_active = (reference));                                                               \
    item.put(is_active);                                                                           \
  }

KERNEL(comparisons_into_exec, LANES) {
  EXEC_TEST(i16, "eq_i16", a == b);
  EXEC_TEST(i16, "ne_i16", a != b);
  EXEC_TEST(i32, "eq_i32", a == b);
  EXEC_TEST(i32, "ne_i32", a != b);
  EXEC_TEST(i64, "eq_i64", a == b);
  EXEC_TEST(i64, "ne_i64", a != b);
  EXEC_TEST(f64, "eq_f64", a == b);
  EXEC_TEST(f64, "lt_f64", a < b);
  EXEC_TEST(f64, "le_f64", a <= b);
  EXEC_TEST(f64, "gt_f64", a > b);
  EXEC_TEST(f64, "ge_f64", a >= b);
  EXEC_TEST(f64, "lg_f64", a < b || a > b);
  EXEC_TEST(f64, "o_f64", a == a && b == b);
  EXEC_TEST(f64, "u_f64", a != a || b != b);
  EXEC_TEST(f64, "neq_f64", a != b);
  EXEC_TEST(f64, "nlt_f64", !(a < b));
  EXEC_TEST(f64, "nle_f64", !(a <= b));
  EXEC_TEST(f64, "ngt_f64", !(a > b));
  EXEC_TEST(f64, "nge_f64", !(a >= b));
  EXEC_TEST(f64, "nlg_f64", !(a < b || a > b));
}

KERNEL(skipped_vector_instructions, LANES) {
  VECTOR(u32, u32, "s_setvskip 2, 1\n s_nop 1\n v_mov_b32 %0, %1\n s_setvskip 0, 0\n s_nop 1", c);
  VECTOR(u32, u32, "s_setvskip 2, 0\n s_nop 1\n v_mov_b32 %0, %1", a);
}
#endif

#if ON(GFX >= 0x90a && GFX < 0x1000)
KERNEL(accumulators, LANES) { ASSEMBLY(u32, u32, "a", "v_accvgpr_mov_b32 %0, %1", a); }
#endif

#if ON(GFX == 0x950)
KERNEL(only_gfx950, LANES) { VECTOR(f32, u32, "v_cvt_f32_bf16 %0, %1", as<f32>(a << 16)); }
#endif

// The cell starts as `c` and becomes `reference`, and `a` becomes the old value.
#define ATOMIC(T, text, registers, cell, reference)                                                \
  {                                                                                                \
    T a = item.take<T>(), c = item.take<T>(), now;                                                 \
    EITHER(({                                                                                      \
             asm volatile(text                                                                     \
                          : "+&" registers(a), "=&" registers(now)                                 \
                          : registers(cell), registers(c)                                          \
                          : "memory");                                                             \
           }),                                                                                     \
           (now = (reference), a = c));                                                            \
    item.put(a);                                                                                   \
    item.put(now);                                                                                 \
  }
#define WAIT "\n s_waitcnt lgkmcnt(0)\n"

#if ON(GFX >= 0x900 && GFX < 0x1030)
#define SCALAR_ATOMIC(T, size, name, reference)                                                    \
  ATOMIC(T,                                                                                        \
         "s_store_" size " %3, %2, 0" WAIT name " %0, %2, 0 glc" WAIT                              \
         "s_dcache_wb\n s_dcache_inv" WAIT "s_load_" size " %1, %2, 0" WAIT,                       \
         "s", item.memory + 8 * item.index, reference)
#define SCALAR_ATOMICS(T, Wide, name, reference)                                                   \
  SCALAR_ATOMIC(T, "dword", name, reference);                                                      \
  SCALAR_ATOMIC(Wide, "dwordx2", name "_x2", reference)

KERNEL(scalar_atomics, SCALARS) {
  SCALAR_ATOMICS(u32, u64, "s_atomic_swap", a);
  SCALAR_ATOMICS(u32, u64, "s_atomic_add", c + a);
  SCALAR_ATOMICS(u32, u64, "s_atomic_sub", c - a);
  SCALAR_ATOMICS(u32, u64, "s_atomic_and", c & a);
  SCALAR_ATOMICS(u32, u64, "s_atomic_or", c | a);
  SCALAR_ATOMICS(u32, u64, "s_atomic_xor", c ^ a);
  SCALAR_ATOMICS(u32, u64, "s_atomic_umin", min(c, a));
  SCALAR_ATOMICS(u32, u64, "s_atomic_umax", max(c, a));
  SCALAR_ATOMICS(i32, i64, "s_atomic_smin", min(c, a));
  SCALAR_ATOMICS(i32, i64, "s_atomic_smax", max(c, a));
  SCALAR_ATOMICS(u32, u64, "s_atomic_inc", c >= a ? 0 : c + 1);
  SCALAR_ATOMICS(u32, u64, "s_atomic_dec", c == 0 || c > a ? a : c - 1);
}
#endif

// On gfx8 LDS needs M0, and gfx12 has other counters.
#if ON(GFX >= 0x900 && GFX < 0x1200)
#define LDS_ATOMIC(T, size, text, reference)                                                       \
  ATOMIC(T, "ds_write_" size " %2, %3\n" text "\n ds_read_" size " %1, %2" WAIT, "v",              \
         cells + local_id(0), reference)

KERNEL(lds_atomics, LANES) {
  SHARED u64 cells[128];
  LDS_ATOMIC(u32, "b32", "ds_rsub_rtn_u32 %0, %2, %0", a - c);
  LDS_ATOMIC(u64, "b64", "ds_rsub_rtn_u64 %0, %2, %0", a - c);
  LDS_ATOMIC(u32, "b32", "ds_mskor_rtn_b32 %0, %2, %3, %0", a);
  LDS_ATOMIC(u64, "b64", "ds_mskor_rtn_b64 %0, %2, %0, %0", c | a);
}
#endif

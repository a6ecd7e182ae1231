//! Accesses to memory. `Harness::prepare_memory` says which registers have addresses.

use super::harness::Harness;
use super::trial::Trial;

fn trial(from: &str, to: &'static str) -> Trial {
    let harness = Harness { vectors: 36, has_memory: true, ..Harness::new(from) };
    Trial { harness, cases_per_pattern: 12, waves: 5, ..Trial::of(from, to) }
}

#[test]
#[ignore = "needs LLVM 22"]
fn addresses_on_gfx1010() {
    let narrow = trial("gfx1030", "gfx1010");
    for trial in [narrow, narrow.in_wave64()] {
        trial.check(&[
            "flat_load_<dword|ubyte|sshort|short_d16_hi> <v2|v12|v13>, <v[12:13]|v[14:15]> offset:<2|4|28> <|glc dlc>",
            "flat_store_<dword|byte> <v[12:13]|v[14:15]>, <v2|v12> offset:<4|28>",
            "flat_atomic_add <v[12:13]|v[14:15]>, v2 offset:8",
            "flat_atomic_cmpswap <v2|v12>, v[12:13], v[2:3] offset:8 glc",
            "scratch_load_<dword|ubyte> <v2|v11>, <off, off offset:12|off, off|v11, off offset:-3|off, s36 offset:-2>",
            "scratch_store_<dword|byte> <off, v2, off offset:12|v11, v2, off offset:-5|off, v2, s36 offset:-1>",
            "global_load_dword_addtid v2, s[6:7] offset:<0|64>",
            "global_store_dword_addtid v2, s[6:7] offset:<0|64>",
            "global_atomic_csub <v2|v3|v16>, <v10|v16>, v3, s[6:7] offset:<0|8> glc",
            "buffer_atomic_csub v3, <v10|v16>, s[32:35], 0 offen glc",
        ]);
    }
}

/// These are not aligned to their size, which the emulator holds against gfx1010 in WGP mode.
const WIDE: &[&str] = &[
    "ds_read_<b64 <v[2:3]|v[9:10]|v[10:11]>|b96 <v[2:4]|v[9:11]>|b128 <v[2:5]|v[9:12]>>, v10 offset:<4|12|1|6>",
    // In these, every other lane is aligned.
    "v_and_or_b32 v10, v0, 4, v10; ds_read_b64 <v[2:3]|v[9:10]|v[10:11]>, v10 offset:<0|4>",
    "v_and_or_b32 v10, v0, 4, v10; ds_write_b64 v10, v[4:5] offset:<0|4>",
    "v_and_or_b32 v14, v0, 4, v14; flat_load_dwordx2 <v[2:3]|v[14:15]>, v[14:15] offset:<0|4>",
    "v_and_or_b32 v14, v0, 4, v14; flat_store_dwordx2 v[14:15], v[4:5] offset:<0|4>",
    "ds_write_<b64 v10, v[4:5]|b96 v10, v[3:5]|b128 v10, v[7:10]> offset:<4|12|3>",
    "v_or_b32 v10, 4, v10; ds_read2_b64 <v[2:5]|v[8:11]>, v10 offset0:<0|2> offset1:1",
    "v_or_b32 v10, 4, v10; ds_write2_b64 v10, v[4:5], v[2:3] offset0:<0|2> offset1:<0|1>",
    "v_or_b32 v10, 4, v10; ds_write2st64_b64 v10, v[6:7], v[8:9] offset0:5 offset1:120; \
     ds_read2st64_b64 v[2:5], v10 offset0:120 offset1:5",
    "v_subrev_nc_u32 v10, 70652, v10; ds_read2st64_b64 <v[2:5]|v[8:11]>, v10 offset0:138 offset1:139",
    "flat_load_dword<x2 <v[2:3]|v[14:15]>|x3 v[13:15]|x4 <v[2:5]|v[12:15]>>, <v[12:13]|v[14:15]> offset:<4|12>",
    "flat_store_dword<x2 v[14:15], v[4:5]|x4 v[14:15], v[3:6]|x3 v[12:13], v[11:13]> offset:4",
];

#[test]
#[ignore = "needs LLVM 22"]
fn misaligned_lds_on_gfx1010() {
    // With few registers it leaves WGP mode, with more it splits accesses, and with all it also spills.
    let few = trial("gfx1030", "gfx1010");
    few.check(WIDE);
    Trial { harness: Harness { vectors: 100, ..few.harness }, cases_per_pattern: 6, ..few }
        .check_as_it_is(WIDE);
}

#[test]
#[ignore = "needs LLVM 22"]
fn sixteen_bit_loads() {
    for (from, to) in [("gfx906", "gfx900"), ("gfx900", "gfx906"), ("gfx908", "gfx906:sramecc-")] {
        trial(from, to).check(&[
            "buffer_load_<short|ubyte|sbyte>_d16<|_hi> <v2|v10>, v10, s[32:35], 0 offen offset:<0|6>",
            "global_load_<short|sbyte>_d16<|_hi> <v2, v10, s[6:7]|v10, v10, s[6:7]|v13, v[12:13], off>",
            "flat_load_short_d16<|_hi> <v2|v14>, v[14:15]",
            "scratch_load_ubyte_d16<|_hi> <v2|v11>, v11, off",
            "ds_read_<u16|u8|i8>_d16<|_hi> <v2|v10>, v10 offset:2",
            "global_load_dword v2, v10, s[6:7]; global_load_short_d16<|_hi> v2, v10, s[6:7] offset:4",
        ]);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx942_to_gfx90a() {
    let mut trial = trial("gfx942", "gfx90a");
    trial.harness.accumulators = 4;
    trial.check(&[
        "scratch_load_<dword v2|dword a1|dword v11|dwordx3 v[2:4]|ushort v3>, <off, off|v11, s36|v11, off|off, s36> offset:<0|4> <|sc0|nt>",
        "scratch_store_<dword|short> <off, v2, off|v11, v2, s36|off, a2, off|v11, v11, s36> offset:<0|4> <|sc1>",
        "global_load_dwordx2 v[2:3], v10, s[6:7] <|sc0> <|nt> <|sc1>",
        "flat_store_dword v[12:13], v2 offset:4 <|sc0> <|nt> <|sc1>",
        "buffer_<load|store>_dword v2, v10, s[32:35], 0 offen <|sc0> <|nt> <|sc1>",
        "global_atomic_add <v3, v16, v2, s[6:7] sc0|v16, v2, s[6:7]> <|nt> <|sc1>",
        "buffer_atomic_umax v2, v16, s[32:35], 0 offen <|sc0> <|sc1>",
        "buffer_<inv|wbl2> <|sc0> <|sc1>",
        "s_mov_b32 m0, 1024; buffer_load_dword v10, s[32:35], 0 offen <sc0|nt> lds",
    ]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn atomics_on_floats() {
    let mut from_gfx942 = trial("gfx942", "gfx90a");
    from_gfx942.harness.accumulators = 4;
    from_gfx942.check(&[
        "global_atomic_pk_add_bf16 <v10|v16>, <v2|a1|v16>, s[6:7] offset:<0|256> <|sc1>",
        "global_atomic_pk_add_bf16 <v2, v16, v2|v16, v16, v3|a0, v10, a1>, s[6:7] sc0",
        "flat_atomic_<add_f32|pk_add_f16|pk_add_bf16> <v[12:13]|v[14:15]>, v3 offset:4",
        "flat_atomic_<add_f32|pk_add_f16|pk_add_bf16> <v2|v12>, v[12:13], v3 sc0",
        "ds_pk_add_<f16|bf16> v10, v3 offset:4",
        "v_add_u32 v16, 1024, v16; ds_pk_add_rtn_<f16|bf16> <v2|v3|v16>, v16, v3",
        "s_setvskip s8, 0; global_atomic_pk_add_bf16 v16, v2, s[6:7]; s_setvskip 0, 0",
    ]);
    trial("gfx950", "gfx942")
        .check(&["buffer_atomic_pk_add_bf16 v2, <v10|v16>, s[32:35], 0 offen <|sc0> <|sc1>"]);
    trial("gfx908", "gfx906").check(&[
        "global_atomic_<add_f32|pk_add_f16> v16, v2, s[6:7]",
        "buffer_atomic_<add_f32|pk_add_f16> v2, <v10|v16>, s[32:35], 0 offen",
    ]);
}

//! The kernel around a case. It loads every register from a buffer, runs the case, and stores them all there.
//!
//! v0 has four times the lane's number, s[4:5] the wave's part of that buffer, and s[6:7] its part of memory.

use std::fmt::Write;

use amdpatch::{Family, Gpu, WaveSize};

use crate::llvm::linked;
use crate::support::*;

/// The bytes of one register in all lanes. The first row of the state has the scalar registers.
pub const ROW_BYTES: usize = 256;
pub const MEMORY_BYTES: usize = 4096;
/// Where the first row has these, in words. s8 to s23 come before them.
pub const EXEC_WORD: usize = 16;
pub const MODE_WORD: usize = 22;
/// The bits of MODE that a lowering may depend on: rounding, denormals and FP16_OVFL.
pub const MODE_BITS: u32 = 0xff | 1 << 23;

/// The kernel's float modes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// These fields of its descriptor set them.
    Fixed(&'static str),
    /// It sets them from its state, so that no lowering can know them.
    Random,
}

pub const DENORMALS: Mode = Mode::Fixed(".amdhsa_float_denorm_mode_32 3");
pub const FLUSHED: Mode = Mode::Fixed(".amdhsa_float_denorm_mode_32 0");
pub const UNUSUAL: Mode = Mode::Fixed(
    ".amdhsa_float_round_mode_32 2\n.amdhsa_float_round_mode_16_64 3\n\
     .amdhsa_float_denorm_mode_16_64 0\n.amdhsa_fp16_overflow 1",
);

#[derive(Clone, Copy, Debug)]
pub struct Harness {
    pub gpu: Gpu,
    pub wave: WaveSize,
    /// How many vector registers hold values. With 256, no lowering finds a free one.
    pub vectors: u32,
    pub accumulators: u32,
    /// Whether it has addresses, LDS and scratch memory for a case that accesses them.
    pub has_memory: bool,
}

impl Harness {
    pub fn new(gpu: &str) -> Self {
        let gpu: Gpu = gpu.parse().unwrap();
        let wave =
            if gpu.family() < Some(Family::Gfx10) { WaveSize::Wave64 } else { WaveSize::Wave32 };
        Self { gpu, wave, vectors: 10, accumulators: 0, has_memory: false }
    }

    pub fn lanes(self) -> u32 {
        if self.wave == WaveSize::Wave32 { 32 } else { 64 }
    }

    pub fn rows(self) -> usize {
        (self.vectors + self.accumulators) as usize
    }

    pub fn assembler_flags(self) -> String {
        format!(
            "-triple=amdgcn-amd-amdhsa -mcpu={} -mattr=+wavefrontsize{}",
            self.gpu,
            self.lanes()
        )
    }

    fn is_one_of(self, names: &[&str]) -> bool {
        names.contains(&self.gpu.to_string().as_str())
    }

    fn is_rdna(self) -> bool {
        self.gpu.family() >= Some(Family::Gfx10)
    }

    fn sets_up_scratch(self) -> bool {
        let is_architected =
            self.is_one_of(&["gfx942", "gfx950"]) || self.gpu.family() >= Some(Family::Gfx11);
        self.has_memory && !is_architected
    }

    /// An object with a kernel for each case, named `k0` and on.
    pub fn object(self, cases: &[(String, Mode)]) -> Vec<u8> {
        let mut source = String::new();
        for (index, (case, mode)) in cases.iter().enumerate() {
            let code = [self.start(*mode), case.clone(), self.end()].concat();
            let descriptor = self.descriptor(*mode);
            writeln!(
                source,
                ".text\n.globl k{index}\n.p2align 8\n.type k{index},@function\nk{index}:\n{code}s_endpgm
                 .size k{index}, .-k{index}\n.rodata\n.p2align 6\n.amdhsa_kernel k{index}\n{descriptor}\n.end_amdhsa_kernel"
            )
            .unwrap();
        }
        let sandbox = Sandbox::with(&[("k.s", source.as_bytes())]);
        sandbox.tool(&format!("llvm-mc-22 {} -filetype=obj k.s -o k.o", self.assembler_flags()));
        linked(&sandbox.read("k.o"), "")
    }

    fn descriptor(self, mode: Mode) -> String {
        let mut fields = vec![
            ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 16\n.amdhsa_next_free_sgpr 40".to_owned(),
        ];
        let mut vectors = self.vectors;
        if self.is_one_of(&["gfx90a", "gfx942", "gfx950"]) {
            let offset = vectors.next_multiple_of(4);
            fields.push(format!(".amdhsa_accum_offset {offset}"));
            vectors = offset + self.accumulators;
        }
        fields.push(format!(".amdhsa_next_free_vgpr {vectors}"));
        if let Mode::Fixed(modes) = mode {
            fields.push(modes.into());
        }
        if self.has_memory {
            fields.push(
                ".amdhsa_group_segment_fixed_size 65536\n.amdhsa_private_segment_fixed_size 32"
                    .into(),
            );
            fields.push(if self.sets_up_scratch() {
                ".amdhsa_user_sgpr_flat_scratch_init 1\n.amdhsa_system_sgpr_private_segment_wavefront_offset 1".into()
            } else {
                ".amdhsa_enable_private_segment 1".into()
            });
        }
        fields.join("\n")
    }

    fn start(self, mode: Mode) -> String {
        let mut code = String::new();
        if self.sets_up_scratch() {
            code += "s_add_u32 s2, s2, s5\ns_addc_u32 s3, s3, 0\n";
            code += if self.is_rdna() {
                "s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s2\ns_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), s3\n"
            } else {
                "s_mov_b64 flat_scratch, s[2:3]\n"
            };
            code += "s_mov_b32 s2, s4\n";
        }
        let state_bytes = ROW_BYTES * self.rows();
        code += &format!(
            "s_load_dwordx4 s[4:7], s[0:1], 0\ns_waitcnt lgkmcnt(0)
             s_mul_i32 s3, s2, {state_bytes}\ns_add_u32 s4, s4, s3\ns_addc_u32 s5, s5, 0
             s_mul_i32 s3, s2, {MEMORY_BYTES}\ns_add_u32 s6, s6, s3\ns_addc_u32 s7, s7, 0
             s_load_dwordx16 s[8:23], s[4:5], 0\ns_load_dwordx8 s[24:31], s[4:5], 64
             v_lshlrev_b32 v0, 2, v0\n"
        );
        code += &self.for_each_row(|register| format!("global_load_dword {register}, v0, s[0:1]"));
        code += "s_waitcnt 0\n";
        if self.has_memory {
            code += &self.prepare_memory();
        }
        if mode == Mode::Random {
            code += "s_setreg_b32 hwreg(HW_REG_MODE, 0, 8), s30\ns_lshr_b32 s30, s30, 23
                     s_setreg_b32 hwreg(HW_REG_MODE, 23, 1), s30\n";
        }
        let exec = if self.wave == WaveSize::Wave32 {
            "s_mov_b32 exec_lo, s24"
        } else {
            "s_mov_b64 exec, s[24:25]"
        };
        code + &format!(
            "s_mov_b64 vcc, s[26:27]\ns_mov_b32 m0, s28\ns_bitcmp1_b32 s29, 0\n{exec}\n"
        )
    }

    /// The scalar registers go to lanes of v1, whose own value is stored first.
    fn end(self) -> String {
        let all_lanes = if self.wave == WaveSize::Wave32 {
            "s_mov_b32 exec_lo, -1"
        } else {
            "s_mov_b64 exec, -1"
        };
        let mut code = format!(
            "s_waitcnt 0\ns_mov_b64 s[24:25], exec\ns_mov_b64 s[26:27], vcc\ns_mov_b32 s28, m0
             s_cselect_b32 s29, 1, 0\ns_getreg_b32 s30, hwreg(HW_REG_MODE)\n{all_lanes}\n"
        );
        if self.has_memory {
            code += &self.read_memory();
        }
        code += &self.for_each_row(|register| format!("global_store_dword v0, {register}, s[0:1]"));
        for lane in 0..=MODE_WORD {
            writeln!(code, "v_writelane_b32 v1, s{}, {lane}", 8 + lane).unwrap();
        }
        code + "global_store_dword v0, v1, s[4:5]\n"
    }

    /// s[0:1] points at the row of each register but v0.
    fn for_each_row(self, line: impl Fn(&str) -> String) -> String {
        let vectors = (1..self.vectors).map(|number| format!("v{number}"));
        let accumulators = (0..self.accumulators).map(|number| format!("a{number}"));
        let mut code = "s_mov_b64 s[0:1], s[4:5]\n".to_owned();
        for register in vectors.chain(accumulators) {
            writeln!(
                code,
                "s_add_u32 s0, s0, {ROW_BYTES}\ns_addc_u32 s1, s1, 0\n{}",
                line(&register)
            )
            .unwrap();
        }
        code
    }

    /// Each lane has 32 bytes of memory and of LDS, at the offset in v10, and 32 of scratch memory. v[12:13]
    /// and v[14:15] are flat pointers to the first two, and s[32:35] is a buffer of the first. v11 and s36 are
    /// offsets in scratch memory, and v16 is an offset that several lanes share.
    fn prepare_memory(self) -> String {
        let add = if self.is_rdna() { "v_add_nc_u32" } else { "v_add_u32" };
        let format = if self.is_rdna() { 0x3101_6fac } else { 0x0002_0000 };
        let mut code = format!(
            "v_lshlrev_b32 v10, 3, v0\n{add} v10, 1024, v10\nv_and_b32 v11, 4, v0\n{add} v11, 8, v11
             {add} v12, s6, v10\nv_mov_b32 v13, s7
             s_mov_b64 s[0:1], src_shared_base\nv_mov_b32 v14, v10\nv_mov_b32 v15, s1
             v_and_b32 v16, 12, v0\ns_mov_b32 s36, 4
             s_mov_b64 s[32:33], s[6:7]\ns_mov_b32 s34, 1800\ns_mov_b32 s35, {format}
             v_mov_b32 v17, 0\n"
        );
        for word in 0..8 {
            let offset = 4 * word;
            let value = 2 + word;
            writeln!(code, "ds_write_b32 v10, v{value} offset:{offset}\nscratch_store_dword v17, v{value}, off offset:{offset}")
                .unwrap();
        }
        code + "s_waitcnt 0\n"
    }

    /// LDS goes to v18 and on, and scratch memory to v26 and on.
    fn read_memory(self) -> String {
        let mut code = "v_lshlrev_b32 v34, 3, v0\nv_mov_b32 v35, 0\n".to_owned();
        for word in 0..8 {
            let offset = 4 * word;
            writeln!(code, "ds_read_b32 v{}, v34 offset:{}", 18 + word, 1024 + offset).unwrap();
            writeln!(code, "scratch_load_dword v{}, v35, off offset:{offset}", 26 + word).unwrap();
        }
        code + "s_waitcnt 0\n"
    }
}

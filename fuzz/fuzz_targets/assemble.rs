//! Any text parses or fails cleanly, and what parses is an instruction.
#![no_main]

use amdpatch::Instruction;

/// Random text would seldom get past the mnemonic.
#[rustfmt::skip]
const STARTS: [&str; 12] = [
    "", "v_add_f32 v0, ", "v_fma_f64 v[0:1], ", "v_pk_add_f16 v0, v1, ", "s_waitcnt ", "s_getreg_b32 s0, ", "s_sendmsg ", "s_delay_alu ",
    "ds_swizzle_b32 v0, v1 offset:", "image_sample v0, ", "v_dual_mov_b32 v0, v1 :: ", "v_mov_b32 v0, v1 ",
];

libfuzzer_sys::fuzz_target!(|input: (u8, &str)| {
    let text = format!("{}{}", STARTS[usize::from(input.0) % STARTS.len()], input.1);
    if text.len() >= 200 {
        return;
    }
    for gpu in ["gfx600", "gfx90a", "gfx1100", "gfx1250"] {
        match Instruction::parse(&text, gpu.parse().unwrap(), None) {
            Ok(instruction) => assert!(
                instruction.is_valid()
                    && instruction.with_operand(1, input.1).ok().is_none_or(|new| new.is_valid())
            ),
            Err(error) => {
                assert!(!error.to_string().contains(|c: char| c.is_control() && c != '\n'))
            }
        }
    }
});

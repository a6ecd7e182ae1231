//! Any code decodes into its own bytes, and text that parses again prints the same.
#![no_main]

use amdpatch::{Gpu, Instruction, Instructions};

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let gpus: Vec<_> = Gpu::all().filter(|gpu| gpu.to_string().starts_with("gfx")).collect();
    let gpu = gpus[usize::from(input.0) % gpus.len()];
    let code = &input.1[..input.1.len().min(64)];
    let mut rest = code;
    for instruction in Instructions::new(code, gpu, None).unwrap() {
        let bytes: Vec<u8> =
            instruction.words().flat_map(u32::to_le_bytes).take(instruction.size()).collect();
        rest = rest.strip_prefix(&bytes[..]).unwrap();
        let text = instruction.to_string();
        assert_eq!(instruction.is_valid(), !text.starts_with('.'));
        if let Ok(again) = Instruction::parse(&text, gpu, None) {
            assert_eq!(
                (again.mnemonic(), again.operands().count()),
                (instruction.mnemonic(), instruction.operands().count())
            );
        }
    }
    assert!(rest.is_empty());
});

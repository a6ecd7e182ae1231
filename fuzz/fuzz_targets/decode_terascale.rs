//! Any code decodes or fails cleanly, and each instruction is the bytes at its address.
#![no_main]

use amdpatch::Program;
use amdpatch_testkit::catalyst::{self, CAYMAN, CYPRESS, Kernel, Layout};

libfuzzer_sys::fuzz_target!(|code: &[u8]| {
    for device in [CYPRESS, CAYMAN] {
        let file = catalyst::program(device, &[Kernel::new("k", code)], &Layout::default());
        let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
        let kernel = object.kernels().unwrap().next().unwrap();
        for instruction in kernel.instructions().into_iter().flatten() {
            let bytes: Vec<u8> = instruction.words().flat_map(u32::to_le_bytes).collect();
            assert!(code[instruction.address().get() as usize..].starts_with(&bytes));
            assert!(instruction.to_string().starts_with(instruction.mnemonic().unwrap_or(".long")));
        }
    }
});

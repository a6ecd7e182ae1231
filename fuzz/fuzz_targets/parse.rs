//! Any bytes parse or fail cleanly, and a kernel's offset leads to its code.
#![no_main]

use amdpatch::Program;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(program) = Program::parse(file) else { return };
    for object in program.objects().flatten() {
        for kernel in object.kernels().into_iter().flatten() {
            assert!(!kernel.name().to_string().contains(char::is_control));
            if let Some(offset) = kernel.offset() {
                assert!(file[offset.get() as usize..].starts_with(kernel.code()));
            }
        }
    }
});

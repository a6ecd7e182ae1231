//! Any file, through every reader and back.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    amdpatch_fuzz::check_reading(file);
    amdpatch_fuzz::check_writing(file);
});

//! Changes to the tables of an ELF library, a DLL, a COFF object and an archive.
#![no_main]

const HOSTS: [&[u8]; 4] = [
    include_bytes!("../../fixtures/hip/libtwo-compressed.so"),
    include_bytes!("../../fixtures/hip/two.dll"),
    include_bytes!("../../fixtures/hip/first.obj"),
    include_bytes!("../../fixtures/hip/libtwo.a"),
];

libfuzzer_sys::fuzz_target!(|input: (u8, amdpatch_fuzz::Changes)| {
    // The plain library frees whole pages, so it is the one that gets its segment split.
    let host = HOSTS
        .get(usize::from(input.0) % 8)
        .copied()
        .unwrap_or(include_bytes!("../../fixtures/hip/libtwo.so"));
    amdpatch_fuzz::check_writing(&amdpatch_fuzz::changed(host, &input.1));
});

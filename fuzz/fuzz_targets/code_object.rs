//! Changes to each kind of code object.
#![no_main]

const OBJECTS: [&[u8]; 5] = [
    include_bytes!("../../fixtures/hsa/mix-v2.co"),
    include_bytes!("../../fixtures/hsa/mix-v5.co"),
    include_bytes!("../../fixtures/hsa/mix-gfx1030.o"),
    include_bytes!("../../fixtures/hsa/mix-no-sections.co"),
    include_bytes!("../../fixtures/hsa/shader-pal.o"),
];

libfuzzer_sys::fuzz_target!(|input: (u8, amdpatch_fuzz::Changes)| {
    amdpatch_fuzz::check_reading(&amdpatch_fuzz::changed(
        OBJECTS[usize::from(input.0) % OBJECTS.len()],
        &input.1,
    ));
});

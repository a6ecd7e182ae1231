//! Changes to each kind of code object, which is then read and retargeted.
#![no_main]

const OBJECTS: [&[u8]; 8] = [
    include_bytes!("../../fixtures/hsa/mix-v2.co"),
    include_bytes!("../../fixtures/hsa/mix-v3.co"),
    include_bytes!("../../fixtures/hsa/mix-v5.co"),
    include_bytes!("../../fixtures/hsa/mix-gfx90a.co"),
    include_bytes!("../../fixtures/hsa/mix-gfx1201.co"),
    include_bytes!("../../fixtures/hsa/mix-gfx1030.o"),
    include_bytes!("../../fixtures/hsa/mix-no-sections.co"),
    include_bytes!("../../fixtures/hsa/shader-pal.o"),
];

libfuzzer_sys::fuzz_target!(|input: (u8, amdpatch_fuzz::Changes)| {
    let file = amdpatch_fuzz::changed(OBJECTS[usize::from(input.0) % OBJECTS.len()], &input.1);
    amdpatch_fuzz::check_reading(&file);
    amdpatch_fuzz::check_porting(&file, input.0 / 8);
});

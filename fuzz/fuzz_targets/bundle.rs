//! Changes inside a bundle, behind compression and a hash that random bytes would never get past.
#![no_main]

use amdpatch_testkit::bundle;

const OBJECTS: [(&str, &[u8]); 2] = [
    ("gfx1030", include_bytes!("../../fixtures/hsa/mix-stripped.co")),
    ("gfx906", include_bytes!("../../fixtures/hsa/mix-v3.co")),
];

libfuzzer_sys::fuzz_target!(|input: (u8, amdpatch_fuzz::Changes, amdpatch_fuzz::Changes)| {
    let packing = usize::from(input.0);
    let inner = input.1;
    let outer = input.2;
    let plain = amdpatch_fuzz::changed(&bundle::plain(&OBJECTS, 8), &inner);
    let one = if packing % 4 == 0 {
        plain
    } else {
        bundle::compressed(&plain, packing % 4, packing / 4 % 2)
    };
    let file = amdpatch_fuzz::changed(&bundle::run(&[&one, &one]), &outer);
    amdpatch_fuzz::check_reading(&file);
    amdpatch_fuzz::check_writing(&file);
    amdpatch_fuzz::check_porting(&file, input.0 / 8);
});

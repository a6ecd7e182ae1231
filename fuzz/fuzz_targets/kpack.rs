//! Changes to a kpack archive of either scheme, and to a host's reference to it.
#![no_main]

use amdpatch_fuzz::{Changes, changed};
use amdpatch_testkit::kpack::{self, Entry, Scheme};

const GFX1030: &[u8] = include_bytes!("../../fixtures/hsa/mix-stripped.co");
const GFX906: &[u8] = include_bytes!("../../fixtures/hsa/mix-v5.co");
const ENTRIES: [Entry<'_>; 3] = [
    ("a#0", "gfx1030", GFX1030),
    ("a#0", "gfx906:sramecc+:xnack-", GFX906),
    ("a#1", "gfx1030", GFX1030),
];

libfuzzer_sys::fuzz_target!(|input: (u8, Changes, Changes)| {
    let (choice, anywhere, near_end) = input;
    let scheme = if choice % 2 == 0 { Scheme::Plain } else { Scheme::Zstd };
    let mut file = changed(&kpack::archive(&ENTRIES, scheme), &anywhere);
    // The index is the last few hundred bytes.
    let index = file.split_off(file.len() - 400);
    file.extend(changed(&index, &near_end));
    amdpatch_fuzz::check_reading(&file);
    amdpatch_fuzz::check_writing(&file);
    amdpatch_fuzz::check_porting(&file, choice / 2);
    amdpatch_fuzz::check_reading(&changed(&kpack::host("a", "a_@GFXARCH@.kpack"), &anywhere));
});

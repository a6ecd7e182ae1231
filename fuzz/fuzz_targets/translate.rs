//! Any GCN code that is said to run on another GPU is written, and then needs nothing more there.
#![no_main]

use amdpatch::{Port, Program, Verdict};

/// For each object of `object_with_code`, some GPUs of its generation.
const DESTINATIONS: [[&str; 4]; 4] = [
    ["gfx900", "gfx906", "gfx90c", "gfx9-generic"],
    ["gfx90a", "gfx942", "gfx950", "gfx908"],
    ["gfx1010", "gfx1012", "gfx1030", "gfx1100"],
    ["gfx1100", "gfx1102", "gfx1151", "gfx1200"],
];

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let choice = usize::from(input.0);
    let mut file = amdpatch_fuzz::object_for_any_gpu(input.0, input.1);
    // The metadata would say that `e_flags` was edited, and for which GPU the code really is.
    let key = b"amdhsa.target";
    if let Some(start) = file.windows(key.len()).position(|bytes| bytes == key) {
        file[start] = b'x';
    }
    let program = Program::parse(&file).unwrap();
    let to = DESTINATIONS[choice % 4][choice / 16 % 4];
    let port = Port::to(to.parse().unwrap()).keep_label(choice / 64 == 1);
    if port.check(&program).unwrap().verdict != Verdict::Runs {
        return;
    }
    let mut moved = Vec::new();
    port.retarget(&program).unwrap().1.write_to(&mut moved).unwrap();
    amdpatch_fuzz::check_reading(&moved);
    let again = port.check(&Program::parse(&moved).unwrap()).unwrap();
    // Generic code with a 16-bit load is unproven, even one that a lowering has made safe.
    let worst = if to.ends_with("generic") { Verdict::Unproven } else { Verdict::Runs };
    assert!(again.is_present && again.verdict <= worst, "{:?}", again.causes());
});

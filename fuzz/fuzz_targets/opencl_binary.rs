//! Changes to the binaries of Catalyst's two compilers and of Clover.
#![no_main]

use amdpatch_testkit::catalyst::{self, CYPRESS, Kernel, Layout};
use amdpatch_testkit::{amdcl2, clover};

libfuzzer_sys::fuzz_target!(|input: (u8, amdpatch_fuzz::Changes)| {
    let file = match input.0 % 5 {
        0 => catalyst::program(
            CYPRESS,
            &[Kernel::new("a", [1; 16]), Kernel::new("b", [2; 16])],
            &Layout::default(),
        ),
        1 => amdcl2::old_layout(&[1; 16]),
        2 => amdcl2::new_layout(&[1; 16]),
        layout => clover::program(
            &[("mix", 256)],
            include_bytes!("../../fixtures/hsa/mix-v2.co"),
            layout == 3,
            2,
        ),
    };
    amdpatch_fuzz::check_reading(&amdpatch_fuzz::changed(&file, &input.1));
});

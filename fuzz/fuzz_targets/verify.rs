//! No instruction is found to differ from itself. A verification sets every register and has memory at every
//! address, so it reaches what a launch seldom does.
#![no_main]

use amdpatch::{Plan, Program, Rule, Rules, Verification};
use amdpatch_fuzz::object_for_any_gpu;

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (choice, code) = input;
    let file = object_for_any_gpu(choice, code);
    let program = Program::parse(&file).unwrap();
    let object = program.objects().next().unwrap().unwrap();
    let kernel = object.kernels().unwrap().next().unwrap();

    // A site is run hundreds of times, so only the first instruction is one.
    let rule: Rule = "*_* => $&; s_nop 0".parse().unwrap();
    let rules = Rules::from(rule).at(kernel.address()).verify(true);
    let Ok(plan) = Plan::survey(&program, &rules) else { return };
    for site in plan.report().sites() {
        assert_ne!(site.verification(), Some(&Verification::Differs), "{site:?}");
    }
});

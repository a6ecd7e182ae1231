//! Any code, in any object, ends or faults. A fault changes no buffer, and a run gives the same result twice.
#![no_main]

use amdpatch::emulate::{Argument, Launch};
use amdpatch::{Plan, Program, ReadOptions, Rule, Rules};
use amdpatch_fuzz::{Changes, changed, object_for_any_gpu};

const BEFORE: [u8; 512] = [0x10; 512];

/// What the buffer holds afterwards, or why there was no result.
fn run(program: &Program<'_>) -> Result<[u8; 512], String> {
    let object = program.objects().next().ok_or("no object")?.map_err(|error| error.to_string())?;
    let kernel = object.kernels().map_err(|error| error.to_string())?.next().ok_or("no kernel")?;
    let mut data = BEFORE;
    let outcome =
        Launch::new(kernel, [150, 1, 1], [100, 1, 1]).run(&mut [Argument::Buffer(&mut data)]);
    assert!(outcome.is_ok() || data == BEFORE);
    outcome.map(|_| data).map_err(|error| error.to_string())
}

libfuzzer_sys::fuzz_target!(|input: (u8, u8, Changes, &[u8])| {
    let (choice, job, changes, code) = input;
    let mut file = object_for_any_gpu(choice, code);
    if job % 8 == 0 {
        file = changed(&file, &changes);
    }
    let mut options = ReadOptions::default();
    options.limits.group_instructions = 2000;
    options.limits.memory_bytes = 16 << 20;
    let Ok(program) = Program::parse_with(&file, &options) else { return };
    assert_eq!(run(&program), run(&program));

    // A verification sets every register, so it reaches what a launch seldom does.
    if job % 8 == 1 {
        let rules = Rules::from("*_* => $&; s_nop 0".parse::<Rule>().unwrap()).verify(true);
        let Ok(plan) = Plan::survey(&program, &rules) else { return };
        for site in plan.report().sites() {
            assert_ne!(site.verification(), Some(&amdpatch::Verification::Differs), "{site:?}");
        }
    }
});

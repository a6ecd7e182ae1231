//! Any code, in any object, ends or faults. A fault changes no buffer, and a run gives the same result twice.
#![no_main]

use amdpatch::emulate::{Argument, Launch};
use amdpatch::{Program, ReadOptions};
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

libfuzzer_sys::fuzz_target!(|input: (u8, Option<Changes>, &[u8])| {
    let (choice, changes, code) = input;
    let mut file = object_for_any_gpu(choice, code);
    if let Some(changes) = changes {
        file = changed(&file, &changes);
    }
    let mut options = ReadOptions::default();
    options.limits.group_instructions = 2000;
    options.limits.memory_bytes = 16 << 20;
    let Ok(program) = Program::parse_with(&file, &options) else { return };
    assert_eq!(run(&program), run(&program));
});

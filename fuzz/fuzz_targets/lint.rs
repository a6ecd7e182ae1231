//! In any GCN code, what a fix has mended is not found again, and a patch adds no finding to sound code.
#![no_main]

use std::sync::LazyLock;

use amdpatch::{Lint, Program, Rule, Rules};

/// For each object of `object_with_code`, the numbers in `e_flags` of four GPUs whose code it can hold.
const GPUS: [[u8; 4]; 4] = [
    [0x2a, 0x2c, 0x2f, 0x30],
    [0x3f, 0x4c, 0x4f, 0x3f],
    [0x33, 0x35, 0x41, 0x4a],
    [0x41, 0x4a, 0x48, 0x4e],
];
const E_FLAGS: usize = 48;

static RULES: LazyLock<[Rules; 5]> = LazyLock::new(|| {
    [
        "s_nop => s_nop 0",
        "s_wait* => s_nop 0",
        "v_* $d, $a, $b => v_exp_f32 $d, $b",
        "s_* => $&; v_nop",
        "*_* => $&; s_nop 0",
    ]
    .map(|text| Rules::from(text.parse::<Rule>().unwrap()).allow_partial(true))
});

fn findings(file: &[u8]) -> usize {
    Lint::new().check(&Program::parse(file).unwrap()).unwrap().left()
}

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let choice = usize::from(input.0);
    let mut file = amdpatch_fuzz::object_with_code(input.0, input.1);
    file[E_FLAGS] = GPUS[choice % 4][choice / 4 % 4];
    let (report, output) = Lint::new().fix(&Program::parse(&file).unwrap()).unwrap();
    let mut fixed = Vec::new();
    output.write_to(&mut fixed).unwrap();
    amdpatch_fuzz::check_reading(&fixed);
    if report.left() > 0 {
        return;
    }
    assert_eq!(findings(&fixed), 0);
    if amdpatch::patch(&mut fixed, &RULES[choice / 16 % RULES.len()]).is_ok() {
        assert_eq!(findings(&fixed), 0);
    }
});

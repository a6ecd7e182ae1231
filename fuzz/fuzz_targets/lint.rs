//! In any GCN code, what a fix has mended is not found again, and a patch adds no finding to sound code.
#![no_main]

use std::sync::LazyLock;

use amdpatch::{Lint, Program, Rule, Rules};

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
    let file = amdpatch_fuzz::object_for_any_gpu(input.0, input.1);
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

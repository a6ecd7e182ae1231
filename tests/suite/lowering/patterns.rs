//! Random instructions of one shape.
//!
//! In a pattern, `<a|b|>` is one of its alternatives, and `{name}` is one of the choices below. Those have
//! few registers, so that operands often overlap.

use std::collections::BTreeSet;
use std::process::Command;

use super::harness::Harness;
use crate::random::Random;
use crate::support::*;

const CHOICES: &[(&str, &str)] = &[
    ("{v}", "<v2|v3|v4|v5>"),
    ("{pair}", "<v[2:3]|v[4:5]|v[6:7]>"),
    ("{s}", "<s8|s9|s10|s11|s8|s9|vcc_lo|vcc_hi|exec_lo|m0>"),
    ("{constant}", "<0|1|-1|7|-16|64|0.5|1.0|-4.0|0.15915494|0x12345678|0x80003c01|0x7f81|0xffc0>"),
    ("{bits}", "<{v}|{v}|{v}|{v}|{v}|{s}|{s}|{constant}|{constant}|src_scc>"),
    ("{float}", "<{bits}|{bits}|neg({bits})|abs({bits})|neg(abs({bits}))>"),
    ("{vfloat}", "<{v}|{v}|neg({v})|abs({v})>"),
    ("{scalar}", "<{s}|{s}|{s}|{constant}|src_scc>"),
    ("{wide}", "<{pair}|{pair}|{pair}|s[8:9]|s[10:11]|vcc|exec|0|-1|17|-7|1.0|0x7654321>"),
    ("{out}", "<||clamp|mul:2|clamp div:2>"),
    ("{3}", "[<0|1>,<0|1>,<0|1>]"),
    ("{2}", "[<0|1>,<0|1>,0]"),
    (
        "{dpp}",
        "<quad_perm:[1,0,3,3]|row_shl:1|row_shr:3|row_ror:5|row_mirror|row_bcast:15|wave_shr:1|row_share:2|row_newbcast:3> \
         row_mask:<0xf|0xf|0x5> bank_mask:<0xf|0xf|0xc> <|bound_ctrl:1> <|||fi:1>",
    ),
    ("{dpp8}", "dpp8:[7,0,1,1,4,2,6,3] <|fi:1>"),
    ("{part}", "<BYTE_0|BYTE_1|BYTE_2|BYTE_3|WORD_0|WORD_1|DWORD>"),
    ("{dst_sel}", "dst_sel:{part} dst_unused:<UNUSED_PAD|UNUSED_SEXT|UNUSED_PRESERVE>"),
];

fn expanded(pattern: &str, random: &mut Random) -> String {
    let mut text = pattern.to_owned();
    loop {
        // The innermost choice comes first.
        if let Some(end) = text.find('>') {
            let start = text[..end].rfind('<').unwrap();
            let alternatives: Vec<&str> = text[start + 1..end].split('|').collect();
            let chosen = random.pick(&alternatives).to_owned();
            text.replace_range(start..=end, &chosen);
        } else if let Some((name, choice)) = CHOICES.iter().find(|(name, _)| text.contains(name)) {
            text = text.replacen(name, choice, 1);
        } else {
            return text;
        }
    }
}

/// Up to `count` different cases of each pattern that llvm-mc takes. A case may have several instructions,
/// with `;` between.
pub fn cases(
    patterns: &[&str],
    count: usize,
    harness: Harness,
    random: &mut Random,
) -> Vec<String> {
    let mut candidates = Vec::new();
    for &pattern in patterns {
        candidates.extend((0..10 * count + 20).map(|_| expanded(pattern, random)));
    }
    let refused = refused_lines(candidates.iter().map(String::as_str), harness);

    let mut cases: Vec<Vec<String>> = vec![Vec::new(); patterns.len()];
    let mut line = 1;
    for (index, case) in candidates.iter().enumerate() {
        let lines = line..line + case.split(';').count();
        line = lines.end;
        let own = &mut cases[index * patterns.len() / candidates.len()];
        let case = case.replace(';', "\n") + "\n";
        if refused.range(lines).next().is_none() && own.len() < count && !own.contains(&case) {
            own.push(case);
        }
    }
    for (own, pattern) in cases.iter().zip(patterns) {
        assert!(!own.is_empty(), "{} has no instruction like `{pattern}`", harness.gpu);
    }
    cases.concat()
}

/// The numbers of the lines that llvm-mc has an error for, with each instruction on a line of its own.
fn refused_lines<'a>(cases: impl Iterator<Item = &'a str>, harness: Harness) -> BTreeSet<usize> {
    let source: String = cases.map(|case| case.replace(';', "\n") + "\n").collect();
    let sandbox = Sandbox::with(&[("k.s", source.as_bytes())]);
    let mut llvm_mc = Command::new("llvm-mc-22");
    llvm_mc.args(harness.assembler_flags().split(' ')).arg("k.s").current_dir(sandbox.path());
    let errors = Ran::from(llvm_mc.output().unwrap()).stderr;
    let places = errors.lines().filter_map(|line| line.strip_prefix("k.s:")?.split(':').next());
    places.map(|number| number.parse().unwrap()).collect()
}

//! The tables of docs/cards.md agree with the command.

use amdpatch::Gpu;

use crate::llvm::compiled;
use crate::support::Sandbox;

const KERNEL: &str = "void k(global float *x, float a) { x[0] = a * x[1] + x[2]; }";
const VARIABLE_PREFIX: &str = "HSA_";

/// A row of a table of cards. The cells that it lacks are empty.
struct Row {
    cards: &'static str,
    target: &'static str,
    flags: &'static str,
    variables: &'static str,
}

fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for table in include_str!("../../../docs/cards.md").split("\n| Cards | Target |").skip(1) {
        for line in table.lines().skip(2).take_while(|line| line.starts_with('|')) {
            let mut cells = line.split('|').skip(1).map(str::trim);
            let mut next = || cells.next().unwrap_or_default();
            rows.push(Row { cards: next(), target: next(), flags: next(), variables: next() });
        }
    }
    assert!(rows.len() > 30);
    rows
}

#[test]
fn each_card_is_known_as_its_target() {
    for row in rows() {
        for card in row.cards.split(", ") {
            assert_eq!(card.parse::<Gpu>().unwrap().to_string(), row.target, "{card}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_move_is_made_and_needs_just_its_variables() {
    let mut moves = rows();
    moves.retain(|row| !row.flags.is_empty());
    assert!(moves.len() > 20);
    for row in moves {
        let flags = row.flags.trim_matches('`');
        let source = flags.strip_prefix("--from ").unwrap().split(' ').next().unwrap();
        let object = compiled("clang-22", &format!("-mcpu={source}"), KERNEL);
        let sandbox = Sandbox::with(&[("in.co", &object)]);
        let report =
            sandbox.run(&format!("retarget in.co --to {} {flags} -o out", row.target)).ok();
        assert_eq!(settings_in(&report), settings_in(row.variables), "{}", row.target);
    }
}

/// Each `HSA_NAME=VALUE` in a text, sorted.
fn settings_in(text: &str) -> Vec<&str> {
    let mut settings: Vec<&str> = text.split([' ', '\n', '`']).collect();
    settings.retain(|word| word.starts_with(VARIABLE_PREFIX) && word.contains('='));
    settings.sort_unstable();
    settings
}

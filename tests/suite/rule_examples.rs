//! The tables of examples in docs/rules.md. A table's heading says what its rows claim.

use amdpatch::{ErrorKind, Instruction, Pattern, Program, Rules, Selection};

use crate::assembly::{kernel_of, text_of};
use crate::support::{patched, refused, rules};

const PAGE: &str = include_str!("../../docs/rules.md");

/// Each GPU with the name of its fixture. An example is for the first that has its instructions.
const FIXTURES: [(&str, &str); 2] = [("gfx906", "v5"), ("gfx1201", "gfx1201")];

/// The cells of a table's line. A `|` inside a cell is written `\|`.
fn cells(line: &str) -> Vec<String> {
    let inner = line.trim_start_matches("| ").trim_end_matches(" |");
    inner.split(" | ").map(|cell| cell.replace("\\|", "|")).collect()
}

/// The rows of every table that has this heading.
fn rows<const COLUMNS: usize>(heading: [&str; COLUMNS]) -> Vec<[String; COLUMNS]> {
    let mut rows = Vec::new();
    let mut is_wanted = false;
    for line in PAGE.lines() {
        if !line.starts_with('|') {
            is_wanted = false;
        } else if cells(line) == heading {
            is_wanted = true;
        } else if is_wanted && !line.starts_with("|---") {
            rows.push(cells(line).try_into().expect(line));
        }
    }
    assert!(!rows.is_empty(), "no table has the heading {heading:?}");
    rows
}

/// The pieces of a cell that are between backticks.
fn examples_in(cell: &str) -> Vec<&str> {
    let examples: Vec<&str> = cell.split('`').skip(1).step_by(2).collect();
    assert!(!examples.is_empty() || cell == "Nothing", "`{cell}` has no example");
    examples
}

fn only_example_in(cell: &str) -> &str {
    let [example] = examples_in(cell)[..] else { panic!("`{cell}` must have one example") };
    example
}

/// A code object whose kernel `mix` has these instructions, and then ends.
fn object_with(code: &str) -> Vec<u8> {
    for (gpu, fixture) in FIXTURES {
        let gpu = gpu.parse().unwrap();
        if code.split(';').all(|line| Instruction::parse(line, gpu, None).is_ok()) {
            return kernel_of(fixture, code);
        }
    }
    panic!("no fixture's GPU has `{code}`");
}

fn rule_for_the_kernel(cell: &str) -> Rules {
    rules(only_example_in(cell)).select(Selection::all().kernel("mix"))
}

fn is_found(pattern: &Pattern, code: &str) -> bool {
    let file = object_with(code);
    let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
    !pattern.search(&object, &Selection::all().kernel("mix")).unwrap().is_empty()
}

#[test]
fn each_pattern_matches_what_its_row_says_and_not_the_rest() {
    for [text, matching, others] in rows(["Pattern", "Matches", "Does not match"]) {
        let pattern: Pattern = only_example_in(&text).parse().expect(&text);
        for code in examples_in(&matching) {
            assert!(is_found(&pattern, code), "{text} does not match `{code}`");
        }
        for code in examples_in(&others) {
            assert!(!is_found(&pattern, code), "{text} matches `{code}`");
        }
    }
}

#[test]
fn each_rule_makes_the_code_that_its_row_has() {
    for [rule, before, after] in rows(["Rule", "Before", "After"]) {
        let output = patched(&object_with(only_example_in(&before)), &rule_for_the_kernel(&rule));
        assert_eq!(text_of(&output), only_example_in(&after), "{rule}");
    }
}

#[test]
fn each_refusal_has_the_reason_that_its_row_quotes() {
    for [rule, code, reason] in rows(["Rule", "Code", "The refusal says"]) {
        let error = refused(&object_with(only_example_in(&code)), &rule_for_the_kernel(&rule));
        assert_eq!(error.kind(), ErrorKind::Refused, "{rule}: {error}");
        assert!(error.to_string().contains(&reason), "{rule}: {error}");
    }
}

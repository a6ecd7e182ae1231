//! Small pieces of Rust source, and of the names in it.

use std::fmt::Debug;

use crate::tables::word::Run;

/// Definitions are wrapped to this width. A row always stays on one line.
pub const LINE_WIDTH: usize = 120;
const INDENT: usize = 4;

/// One item of a macro call, on lines of at most `LINE_WIDTH`. The lines of `text` after its first are
/// indented by a further step.
pub fn item(text: &str) -> String {
    let mut source = String::new();
    for (index, line) in text.lines().enumerate() {
        source.push_str(&wrapped(line, if index == 0 { INDENT } else { 2 * INDENT }));
    }
    source
}

/// Breaks a line at spaces outside strings, and indents the rest by a further step. A space before a
/// method call only marks a place for a break.
fn wrapped(text: &str, indent: usize) -> String {
    let mut source = String::new();
    let mut line = " ".repeat(indent);
    for (index, word) in words(text).enumerate() {
        let separator = if index == 0 || word.starts_with('.') { "" } else { " " };
        if index > 0 && line.len() + separator.len() + word.len() > LINE_WIDTH {
            source.push_str(&format!("{line}\n"));
            line = " ".repeat(indent + INDENT);
        } else {
            line.push_str(separator);
        }
        line.push_str(word);
    }
    format!("{source}{line}\n")
}

/// The pieces between the spaces that are outside strings.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut is_in_string = false;
    text.split(move |character| {
        is_in_string ^= character == '"';
        character == ' ' && !is_in_string
    })
}

/// A call of the `bits!` macro, such as `bits![40..48, 55..56 => 9]`.
pub fn bits(runs: &[Run]) -> String {
    format!("bits![{}]", run_list(runs))
}

pub fn run_list(runs: &[Run]) -> String {
    let mut pieces = Vec::new();
    for &Run { low, width, place } in runs {
        let end = low + width;
        pieces.push(match place {
            0 => format!("{low}..{end}"),
            _ => format!("{low}..{end} => {place}"),
        });
    }
    pieces.join(", ")
}

/// For a name: `40to47_55` is bits 40 to 47, and then bit 55.
pub fn bits_name(runs: &[Run]) -> String {
    let mut pieces = Vec::new();
    for &Run { low, width, .. } in runs {
        pieces.push(match width {
            1 => low.to_string(),
            _ => format!("{low}to{}", low + width - 1),
        });
    }
    pieces.join("_")
}

/// A variant's name in lower case, such as `ldsdirect`.
pub fn lower(variant: impl Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

/// The name of a variant's constant, such as `LDS_DIRECT`.
pub fn constant(variant: impl Debug) -> String {
    let mut name = String::new();
    for character in format!("{variant:?}").chars() {
        if character.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(character.to_ascii_uppercase());
    }
    name
}

/// `v_add_f32` is `VAddF32`. An underscore stays between digits, as in `VMfmaF32_4x4x1f32`.
pub fn camel_case(name: &str) -> String {
    let mut camel = String::new();
    for word in name.split('_') {
        let (first, rest) = word.split_at(1);
        if camel.ends_with(char::is_numeric) && first.starts_with(char::is_numeric) {
            camel.push('_');
        }
        camel.push_str(&first.to_uppercase());
        camel.push_str(rest);
    }
    camel
}

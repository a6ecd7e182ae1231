//! From a line of assembly to an instruction: choosing the row.

use std::ops::Range;

use super::tokens::{self, Token};
use crate::isa::gcn::Machine;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::encode::encoder::{Encoder, Mismatch};
use crate::isa::gcn::tables::OPCODES;
use crate::isa::gcn::tables::form::{Form, Opcode, Row};
use crate::target::describe_gpus;
use crate::text::{Text, suggestion};

/// The encodings of one operation, best first.
const SUFFIXES: [&str; 5] = ["_e32", "_e64", "_dpp", "_e64_dpp", "_sdwa"];

/// Why a line is no instruction, and the bytes of it that are at fault.
#[derive(Clone, Debug)]
pub(crate) struct SyntaxError {
    pub span: Range<usize>,
    pub message: String,
}

impl SyntaxError {
    /// On one line, for a report.
    pub fn describe(&self, line: &str) -> String {
        match &line[self.span.clone()] {
            part if self.span.start == 0 || part.is_empty() => self.message.clone(),
            part => format!(
                "`{}` in `{}`: {}",
                Text::new(part.as_bytes()),
                Text::new(line.as_bytes()),
                self.message
            ),
        }
    }
}

impl Form {
    /// Whether an instruction that is printed with no suffix may be written with this one.
    pub(crate) fn has_suffix(&self, name: &str, suffix: &str) -> bool {
        name.starts_with("v_")
            && suffix
                == if self.words > 1 && self.own_literal().is_none() { "_e64" } else { "_e32" }
    }
}

/// The mnemonics to suggest for a wrong one: with their suffixes only if it has one.
pub(crate) fn mnemonics<'a>(wrong: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let has_suffix = !split_suffix(wrong).1.is_empty();
    OPCODES
        .iter()
        .flat_map(|opcode| opcode.mnemonic.split(" :: "))
        .map(move |name| if has_suffix { name } else { split_suffix(name).0 })
}

/// A mnemonic without the suffix that names its encoding, and that suffix.
pub(crate) fn split_suffix(mnemonic: &str) -> (&str, &str) {
    let base = SUFFIXES.iter().rev().find_map(|suffix| mnemonic.strip_suffix(suffix));
    mnemonic.split_at(base.unwrap_or(mnemonic).len())
}

pub(crate) fn opcode_named(name: &str) -> Option<&'static Opcode> {
    OPCODES.binary_search_by(|opcode| opcode.mnemonic.cmp(name)).ok().map(|index| &OPCODES[index])
}

/// The rows that a mnemonic stands for on a GPU, best first.
pub(crate) fn rows_named(name: &str, machine: Machine) -> Vec<&'static Row> {
    let rows = |name: &str| {
        let mut rows: Vec<_> = opcode_named(name)
            .into_iter()
            .flat_map(|opcode| opcode.rows)
            .filter(|row| row.is_on(machine) && !row.form().is_decode_only)
            .collect();
        // Of two ways to write `vcc`, LLVM takes the one that needs no field for it.
        rows.sort_by_cached_key(|row| {
            (
                row.form().words,
                row.form()
                    .parts()
                    .flat_map(|part| part.slots())
                    .map(|slot| slot.code.width())
                    .sum::<u32>(),
            )
        });
        rows
    };
    match split_suffix(name) {
        (_, "") => [""]
            .iter()
            .chain(&SUFFIXES)
            .flat_map(|suffix| rows(&format!("{name}{suffix}")))
            .collect(),
        // An instruction with one encoding is printed without the suffix, but may be written with it.
        (base, suffix @ ("_e32" | "_e64")) => rows(name)
            .into_iter()
            .chain(rows(base).into_iter().filter(|row| row.form().has_suffix(base, suffix)))
            .collect(),
        _ => rows(name),
    }
}

/// Why a GPU has no instruction of this name.
pub(crate) fn explain_absence(name: &str, machine: Machine) -> String {
    let shown = Text::new(name.as_bytes());
    let having: Vec<_> = Machine::all()
        .filter(|&other| !rows_named(name, other).is_empty())
        .map(|other| other.gpu)
        .collect();
    if having.is_empty() {
        return format!("`{shown}` is no instruction{}", suggestion(name, mnemonics(name)));
    }
    format!(
        "{} has no `{shown}`; it is on {}",
        machine.gpu,
        describe_gpus(|gpu| having.contains(&gpu))
    )
}

impl Inst {
    pub fn parse(line: &str, machine: Machine) -> Result<Self, SyntaxError> {
        let empty =
            || SyntaxError { span: 0..line.len(), message: "there is no instruction here".into() };
        let (Token { text: name, span }, tokens) = tokens::instruction(line).ok_or_else(empty)?;
        let mut best: Option<Mismatch> = None;
        for row in rows_named(&name, machine) {
            match Encoder::new(row, machine).encode(&tokens) {
                Ok(word) => return Ok(word),
                // The row that got furthest is the one that was meant.
                Err(mismatch) => {
                    best = best.filter(|best| best.progress >= mismatch.progress).or(Some(mismatch))
                }
            }
        }
        let end = tokens.last().map_or(span.end, |token| token.span.end);
        Err(match best {
            Some(mismatch) => SyntaxError {
                span: mismatch.token.map_or(end..end, |token| tokens[token].span.clone()),
                message: mismatch.why.into(),
            },
            None => SyntaxError { span, message: explain_absence(&name, machine) },
        })
    }
}

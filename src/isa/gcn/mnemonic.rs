//! From a mnemonic to the rows that it stands for.

use super::machine::Machine;
use super::tables::form::{Form, Part, Row};
use super::tables::{Encoding, OPCODES};
use crate::target::describe_gpus;
use crate::text::{Text, suggestion};

/// What joins the two mnemonics of a VOPD pair.
pub(crate) const PAIR_JOIN: &str = " :: ";

/// The encodings of one operation, best first.
const SUFFIXES: [&str; 5] = ["_e32", "_e64", "_dpp", "_e64_dpp", "_sdwa"];

/// A mnemonic without the suffix that names its encoding, and that suffix.
pub(crate) fn split_suffix(mnemonic: &str) -> (&str, &str) {
    let base = SUFFIXES.iter().rev().find_map(|suffix| mnemonic.strip_suffix(suffix));
    mnemonic.split_at(base.unwrap_or(mnemonic).len())
}

impl Form {
    /// Whether it takes more than a word, not counting a literal.
    pub(crate) fn is_long(&self) -> bool {
        self.words > 1 && self.own_literal().is_none()
    }

    fn is_vector_arithmetic(&self) -> bool {
        use Encoding::*;
        matches!(self.encoding, Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vopd | Vopd3 | Vintrp | Vinterp)
    }

    /// Whether an instruction that is printed with no suffix may be written with this one.
    pub(crate) fn has_suffix(&self, suffix: &str) -> bool {
        let own_suffix = if self.is_long() { "_e64" } else { "_e32" };
        self.is_vector_arithmetic() && suffix == own_suffix
    }

    /// Of two forms that take the same operands, the assembler chooses the one with less of this.
    /// So of two ways to write `vcc`, it takes the one that needs no field for it.
    pub(crate) fn cost(&self) -> (u8, u32) {
        let register_bits = self.parts().flat_map(Part::slots).map(|slot| slot.code.width()).sum();
        (self.words, register_bits)
    }
}

/// The rows that a mnemonic stands for on a GPU, best first.
pub(crate) fn rows_named(name: &str, machine: Machine) -> Vec<&'static Row> {
    let mut rows = rows_printed_as(name, machine);
    match split_suffix(name) {
        (_, "") => {
            for suffix in SUFFIXES {
                rows.extend(rows_printed_as(&format!("{name}{suffix}"), machine));
            }
        }
        // An instruction with one encoding is printed without the suffix, but may be written with it.
        (base, suffix) => {
            let unsuffixed = rows_printed_as(base, machine).into_iter();
            rows.extend(unsuffixed.filter(|row| row.form().has_suffix(suffix)));
        }
    }
    rows
}

/// The rows that can be encoded and are printed with just this mnemonic, best first.
fn rows_printed_as(name: &str, machine: Machine) -> Vec<&'static Row> {
    let Ok(index) = OPCODES.binary_search_by(|opcode| opcode.mnemonic.cmp(name)) else {
        return Vec::new();
    };
    let all = OPCODES[index].rows.iter();
    let mut rows: Vec<_> =
        all.filter(|row| row.is_on(machine) && !row.form().is_decode_only).collect();
    rows.sort_by_cached_key(|row| row.form().cost());
    rows
}

/// The mnemonics to suggest for a wrong one: with their suffixes only if it has one.
pub(crate) fn mnemonics<'a>(wrong: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let (_, suffix) = split_suffix(wrong);
    let keeps_suffixes = !suffix.is_empty();
    OPCODES.iter().flat_map(|opcode| opcode.mnemonic.split(PAIR_JOIN)).map(move |name| {
        let (base, _) = split_suffix(name);
        if keeps_suffixes { name } else { base }
    })
}

/// A mnemonic that a GPU lacks. It displays as the reason.
#[derive(Clone, Debug)]
pub(crate) struct Absent {
    pub mnemonic: String,
    pub machine: Machine,
}

impl std::fmt::Display for Absent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = self.mnemonic.as_str();
        let shown = Text::new(name.as_bytes());
        let mut having = Vec::new();
        for other in Machine::all() {
            if !rows_named(name, other).is_empty() {
                having.push(other.gpu);
            }
        }
        if having.is_empty() {
            return write!(f, "`{shown}` is no instruction{}", suggestion(name, mnemonics(name)));
        }
        let elsewhere = describe_gpus(|gpu| having.contains(&gpu));
        write!(f, "{} has no `{shown}`; it is on {elsewhere}", self.machine.gpu)
    }
}

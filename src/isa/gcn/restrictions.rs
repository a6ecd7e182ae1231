//! What a GPU forbids although its fields can express it. LLVM's assembler refuses each of these,
//! but its disassembler, from which the tables come, does not.

use super::form::Class;
use super::parse::split_suffix;
use super::{Machine, Word};
use crate::isa::{Operand, Register, RegisterFile, Value};
use crate::target::{Family, Trait};

struct Restriction {
    holds_on: fn(Machine) -> bool,
    is_broken: fn(&Word, &str) -> bool,
    why: &'static str,
}

static RESTRICTIONS: [Restriction; 7] = [
    Restriction {
        holds_on: |machine| {
            matches!(machine.family, Family::Gfx8 | Family::Gfx9) && !machine.gpu.has(Trait::Xnack)
        },
        is_broken: |word, _| {
            registers(word).any(|register| is_other(register, 104) || is_other(register, 105))
        },
        why: "this GPU has no xnack_mask",
    },
    Restriction {
        holds_on: |machine| machine.gpu.has(Trait::UnifiedVgprs),
        is_broken: |word, _| registers(word).any(|register| is_other(register, 254)),
        why: "this GPU has no lds_direct",
    },
    Restriction {
        holds_on: |machine| machine.gpu.has(Trait::UnifiedVgprs),
        is_broken: |word, name| {
            let is_gws = name.starts_with("ds_gws");
            (is_gws || word.class() == Some(Class::Image))
                && registers(word).any(|register| {
                    is_vector(register) && register.first % 2 == 1 && (is_gws || register.count > 1)
                })
        },
        why: "on this GPU, these vector registers must start at an even number",
    },
    Restriction {
        holds_on: |machine| machine.gpu.has(Trait::UnifiedVgprs),
        is_broken: |word, name| {
            word.class() == Some(Class::Lds)
                && !name.starts_with("ds_gws")
                && word.text().ends_with(" gds")
        },
        why: "this GPU has no global data share",
    },
    Restriction {
        holds_on: |machine| machine.gpu.name() == Some("gfx908"),
        is_broken: |word, name| {
            name.starts_with("v_accvgpr_write")
                && registers(word).any(|register| !is_vector(register))
        },
        why: "on this GPU, the source must be a vector register or an inline constant",
    },
    Restriction {
        holds_on: |machine| machine.gpu.name() == Some("gfx908"),
        is_broken: |word, _| {
            word.class() == Some(Class::Matrix)
                && sources(word)
                    .nth(2)
                    .is_some_and(|source| matches!(source.value, Value::Inline(_)))
        },
        why: "on this GPU, the accumulator cannot be a constant",
    },
    Restriction {
        holds_on: |machine| {
            machine.family == Family::Gfx11
                && !machine.gpu.name().is_some_and(|name| name.starts_with("gfx115"))
        },
        is_broken: |word, name| {
            split_suffix(name).1.ends_with("_dpp")
                && sources(word)
                    .nth(1)
                    .is_some_and(|source| !source.register().is_some_and(is_vector))
        },
        why: "on this GPU, the second source of a DPP instruction must be a vector register",
    },
];

fn explicit(word: &Word) -> impl Iterator<Item = Operand> + use<> {
    word.operands().filter(|operand| !operand.is_implicit)
}

fn registers(word: &Word) -> impl Iterator<Item = Register> + use<> {
    explicit(word).filter_map(|operand| operand.register())
}

fn sources(word: &Word) -> impl Iterator<Item = Operand> + use<> {
    explicit(word).filter(|operand| !operand.is_written)
}

fn is_vector(register: Register) -> bool {
    matches!(register.file, RegisterFile::Vector | RegisterFile::Accumulator)
}

fn is_other(register: Register, code: u16) -> bool {
    (register.file, register.first) == (RegisterFile::Other, code)
}

impl Machine {
    /// Whether it forbids something that `other` allows.
    pub(super) fn is_stricter_than(self, other: Self) -> bool {
        RESTRICTIONS.iter().any(|rule| (rule.holds_on)(self) && !(rule.holds_on)(other))
    }
}

impl Word {
    /// Why its GPU cannot run it, if it cannot.
    pub(super) fn objection(&self) -> Option<&'static str> {
        let name = self.mnemonic()?;
        let broken = RESTRICTIONS
            .iter()
            .find(|rule| (rule.holds_on)(self.machine) && (rule.is_broken)(self, name));
        broken.map(|rule| rule.why)
    }
}

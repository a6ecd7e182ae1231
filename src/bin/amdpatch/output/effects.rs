//! What `disasm --effects` adds to an instruction: keys in JSON, and a comment in a listing.

use std::collections::BTreeMap;

use amdpatch::{Effects, Flow, Instruction, Register, RegisterFile};
use serde::Serialize;

/// The registers that have a name and no file of their own, by their codes.
const OTHER_NAMES: [(u16, &str); 6] = [
    (104, "xnack_mask_lo"),
    (105, "xnack_mask_hi"),
    (108, "tba_lo"),
    (109, "tba_hi"),
    (110, "tma_lo"),
    (111, "tma_hi"),
];

#[derive(Debug, Serialize)]
pub struct EffectsJson {
    reads: Vec<String>,
    writes: Vec<String>,
    flow: String,
    counters: Vec<String>,
    waits: BTreeMap<String, u8>,
}

impl EffectsJson {
    pub fn new(effects: &Effects) -> Self {
        let mut waits = BTreeMap::new();
        for wait in effects.waits() {
            waits.insert(wait.counter.to_string(), wait.at_most);
        }
        Self {
            reads: names(&without_mode(effects.reads())),
            writes: names(&without_mode(effects.writes())),
            flow: effects.flow().to_string(),
            counters: counter_names(effects),
            waits,
        }
    }
}

/// Appends a comment such as `  ; reads s[4:5]; writes s0; counts lgkmcnt`, unless it would be empty.
pub fn push_comment(line: &mut Vec<u8>, instruction: &Instruction) {
    let Some(effects) = instruction.effects() else { return };
    let mut waits = Vec::new();
    for wait in effects.waits() {
        waits.push(format!("{}({})", wait.counter, wait.at_most));
    }
    let lists = [
        ("reads", names(&as_ranges(without_mode(effects.reads())))),
        ("writes", names(&as_ranges(without_mode(effects.writes())))),
        ("counts", counter_names(&effects)),
        ("waits", waits),
    ];

    let mut clauses = Vec::new();
    for (verb, items) in lists {
        if !items.is_empty() {
            clauses.push(format!("{verb} {}", items.join(", ")));
        }
    }
    if effects.flow() != Flow::Next {
        clauses.push(effects.flow().to_string());
    }
    if !clauses.is_empty() {
        line.extend_from_slice(b"  ; ");
        line.extend_from_slice(clauses.join("; ").as_bytes());
    }
}

/// No operand can name the mode, and every vector instruction depends on it.
fn without_mode(mut registers: Vec<Register>) -> Vec<Register> {
    registers.retain(|register| register.file != RegisterFile::Mode);
    registers
}

/// Joins numbered registers that follow each other.
fn as_ranges(registers: Vec<Register>) -> Vec<Register> {
    use RegisterFile::{Accumulator, Scalar, Trap, Vector};
    let mut ranges: Vec<Register> = Vec::new();
    for register in registers {
        let is_numbered = matches!(register.file, Vector | Accumulator | Scalar | Trap);
        if let Some(last) = ranges.last_mut()
            && is_numbered
            && last.file == register.file
            && last.first + last.count == register.first
        {
            last.count += 1;
        } else {
            ranges.push(register);
        }
    }
    ranges
}

fn names(registers: &[Register]) -> Vec<String> {
    registers.iter().map(name).collect()
}

fn name(register: &Register) -> String {
    match register.file {
        RegisterFile::Vcc | RegisterFile::Exec if register.first == 1 => format!("{register}_hi"),
        RegisterFile::Other => match OTHER_NAMES.iter().find(|(code, _)| *code == register.first) {
            Some(&(_, name)) => name.to_owned(),
            None => register.to_string(),
        },
        _ => register.to_string(),
    }
}

fn counter_names(effects: &Effects) -> Vec<String> {
    effects.counters().iter().map(ToString::to_string).collect()
}

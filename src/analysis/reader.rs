//! Looking a short way ahead for a read of one register.
//!
//! Liveness describes a function before any of its sites is rewritten, and the others may add reads.
//! So the checks on one site rely only on the code right after it.

use std::collections::HashSet;

use crate::graph::{Body, Function};
use crate::isa::{Access, Flow, Register, RegisterFile};

/// How many instructions are looked at, so that each question takes a bounded time.
const REACH: usize = 1024;

/// The index of an instruction of this function that reads what `register` holds before the one at
/// `index`. It follows branches, and gives only a read that it has seen.
pub(crate) fn find_reader(function: &Function, index: usize, register: Register) -> Option<usize> {
    let body = &function.body;
    let mut places = vec![index];
    let mut seen = HashSet::new();
    while let Some(place) = places.pop() {
        if place >= body.len() || seen.len() == REACH || !seen.insert(place) {
            continue;
        }
        let effects = body.insts[place].effects();
        let mut is_overwritten = effects.flow == Flow::Call;
        for used in &effects.uses {
            match used.access {
                Access::Read if used.register.overlaps(register) => return Some(place),
                Access::Overwrite => is_overwritten |= used.register.covers(register),
                _ => {}
            }
        }
        if is_overwritten {
            continue;
        }
        if let Some(destination) = function.destination_of(place) {
            places.extend(destination.addresses().iter().filter_map(|&to| body.index_at(to)));
        }
        if effects.flow.falls_through() {
            places.push(place + 1);
        }
    }
    None
}

/// Whether the straight code from `index` on overwrites `register`, or ends the wave, before anything
/// reads it. A vector write may leave some lanes, so it never counts.
pub(crate) fn is_discarded(body: &Body, index: usize, register: Register) -> bool {
    let has_lanes = matches!(register.file, RegisterFile::Vector | RegisterFile::Accumulator);
    for inst in body.insts[index..].iter().take(REACH) {
        let effects = inst.effects();
        let mut is_overwritten = false;
        for used in effects.uses.iter().filter(|used| used.register.overlaps(register)) {
            if used.access != Access::Overwrite || has_lanes {
                return false;
            }
            is_overwritten |= used.register.covers(register);
        }
        if is_overwritten || effects.flow == Flow::End {
            return true;
        }
        if effects.flow != Flow::Next {
            return false;
        }
    }
    false
}

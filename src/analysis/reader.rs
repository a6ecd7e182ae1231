//! Looking a short way ahead for a read of one register.
//!
//! It needs no liveness, so it is cheap, and it can name the instruction that reads. It also takes a call or a
//! return to read nothing, where liveness has every register live.

use std::collections::HashSet;

use crate::graph::{Body, Destination, Function};
use crate::isa::{Access, Flow, Register};

/// How many instructions are looked at, so that each question takes a bounded time.
const REACH: usize = 1024;

/// What a look ahead finds of a register's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    /// The instruction at this index reads it.
    Read(usize),
    /// Every path overwrites it, or comes to a call, a return or the end of the wave.
    Unread,
    /// Some path goes too far, or to code that is not known.
    Unsure,
}

/// The index of an instruction of this function that reads what `register` holds before the one at
/// `index`. It follows branches, and gives only a read that it has seen.
pub(crate) fn find_reader(function: &Function, index: usize, register: Register) -> Option<usize> {
    match look_ahead(function, index, register) {
        Reading::Read(reader) => Some(reader),
        Reading::Unread | Reading::Unsure => None,
    }
}

/// What becomes of the value that `register` holds before the instruction at `index`.
pub(crate) fn look_ahead(function: &Function, index: usize, register: Register) -> Reading {
    let body = &function.body;
    let mut places = vec![index];
    let mut seen = HashSet::new();
    let mut reading = Reading::Unread;
    while let Some(place) = places.pop() {
        if place >= body.len() || seen.len() == REACH {
            reading = Reading::Unsure;
            continue;
        }
        if !seen.insert(place) {
            continue;
        }
        let effects = body.insts[place].effects();
        let mut is_overwritten = effects.flow == Flow::Call;
        for used in &effects.uses {
            match used.access {
                Access::Read if used.register.overlaps(register) => return Reading::Read(place),
                Access::Overwrite => is_overwritten |= used.register.covers(register),
                _ => {}
            }
        }
        if is_overwritten {
            continue;
        }
        match function.destination_of(place) {
            None | Some(Destination::Caller) => {}
            Some(Destination::Known(addresses)) => {
                places.extend(addresses.iter().map(|&to| body.index_or_end(to)));
            }
            Some(_) => reading = Reading::Unsure,
        }
        if effects.flow.falls_through() {
            places.push(place + 1);
        }
    }
    reading
}

/// Whether the straight code from `index` on overwrites `register`, or ends the wave, before anything
/// reads it. A vector write may leave some lanes, so it never counts.
pub(crate) fn is_discarded(body: &Body, index: usize, register: Register) -> bool {
    for inst in body.insts[index..].iter().take(REACH) {
        let effects = inst.effects();
        let mut is_overwritten = false;
        for used in effects.uses.iter().filter(|used| used.register.overlaps(register)) {
            if used.access != Access::Overwrite || register.is_per_lane() {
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

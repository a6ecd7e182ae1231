//! The loads that a wave has started and not yet waited for.
//!
//! A load takes effect at once, but its registers are held until a wait proves that a GPU would have
//! written them too. A wait for 0 proves that of all the operations of its counter. A wait for `n` proves it
//! of an operation that finishes in order, if at least `n` more of that kind have followed it.

use std::ops::Range;

use super::fault::{Cause, Outcome};
use super::registers::Location;
use crate::isa::{Access, Counter, Event, Half, Register, Use, Wait};
use crate::position::Address;

const COUNTERS: usize = Counter::Translation as usize + 1;

/// A set of registers, by [`Location::number`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RegisterBits([u64; Location::COUNT.div_ceil(64)]);

impl RegisterBits {
    pub fn insert(&mut self, register: Register) {
        let Some(location) = Location::of(register) else { return };
        let first = location.number();
        for number in first..(first + usize::from(register.count)).min(Location::COUNT) {
            self.0[number / 64] |= 1 << (number % 64);
        }
    }

    #[inline]
    fn meets(&self, other: &Self) -> bool {
        let mut shared = 0;
        for (own, other) in self.0.iter().zip(&other.0) {
            shared |= own & other;
        }
        shared != 0
    }
}

/// What an unfinished operation has yet to write.
#[derive(Clone, Debug)]
pub(crate) enum Target {
    Registers {
        register: Register,
        lanes: u64,
    },
    /// Words of LDS.
    Lds(Vec<Range<usize>>),
}

#[derive(Clone, Debug)]
struct Held {
    target: Target,
    counter: Counter,
    /// Its place among its counter's operations that finish in order, if it is one of them.
    turn: Option<u64>,
    origin: Address,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct InFlight {
    held: Vec<Held>,
    /// It has just the registers of `held`.
    registers: RegisterBits,
    /// For each counter, how many operations that finish in order have started.
    turns: [u64; COUNTERS],
}

/// An instruction that is about to run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct User<'a> {
    pub uses: &'a [Use],
    pub exec: u64,
    /// The counters whose loads write their registers before this one does, if they finish in order.
    pub follows: &'a [Counter],
}

impl InFlight {
    #[inline]
    pub fn may_hold(&self, registers: &RegisterBits) -> bool {
        !self.held.is_empty() && self.registers.meets(registers)
    }

    /// Fails if the instruction would race with a load.
    pub fn check(&self, user: User<'_>) -> Outcome {
        for held in &self.held {
            let Target::Registers { register, lanes } = held.target else { continue };
            let is_ahead = held.turn.is_some() && user.follows.contains(&held.counter);
            for used in user.uses {
                let shares_lanes = !register.is_per_lane()
                    || used.access == Access::ReadAllLanes
                    || lanes & user.exec != 0;
                let is_ordered = is_ahead && used.access.is_write();
                if shares_lanes && !is_ordered && register.overlaps(used.register) {
                    let register = first_shared(register, used.register);
                    let cause =
                        Cause::MissingWait { register, counter: held.counter, load: held.origin };
                    return Err(cause.into());
                }
            }
        }
        Ok(())
    }

    /// Counts an operation. What [`hold`](Self::hold) is given next belongs to it.
    pub fn count(&mut self, event: Event) {
        self.turns[event.counter as usize] += u64::from(event.is_in_order);
    }

    pub fn hold(&mut self, target: Target, event: Event, origin: Address) {
        if let Target::Registers { register, lanes } = target {
            if register.is_per_lane() && lanes == 0 {
                return;
            }
            self.registers.insert(register);
        }
        let turn = event.is_in_order.then_some(self.turns[event.counter as usize]);
        self.held.push(Held { target, counter: event.counter, turn, origin });
    }

    /// Ends the operations that the wait proves finished, and passes on the words of LDS that they held.
    pub fn wait(&mut self, wait: Wait, mut release: impl FnMut(&[Range<usize>])) {
        let started = self.turns[wait.counter as usize];
        let count = self.held.len();
        self.held.retain(|held| {
            if held.counter != wait.counter {
                return true;
            }
            let is_passed = held.turn.is_some_and(|turn| started - turn >= wait.at_most.into());
            let has_finished = is_passed || wait.at_most == 0;
            if has_finished && let Target::Lds(words) = &held.target {
                release(words);
            }
            !has_finished
        });
        if self.held.len() == count {
            return;
        }
        self.registers = RegisterBits::default();
        for held in &self.held {
            if let Target::Registers { register, .. } = held.target {
                self.registers.insert(register);
            }
        }
    }

    /// Ends them all, as the end of a wave does.
    pub fn finish(&mut self, mut release: impl FnMut(&[Range<usize>])) {
        for held in std::mem::take(self).held {
            if let Target::Lds(words) = held.target {
                release(&words);
            }
        }
    }

    /// Whether a counter that holds this many operations may be full.
    #[inline]
    pub fn may_be_full(&self, counter: Counter, capacity: u8) -> bool {
        let Some(oldest) = self.held.iter().find(|held| held.counter == counter) else {
            return false;
        };
        oldest.turn.is_none_or(|turn| self.turns[counter as usize] - turn >= capacity.into())
    }
}

fn first_shared(one: Register, other: Register) -> Register {
    let half: Option<Half> = one.half.and(other.half);
    Register { half, ..Register::new(one.file, one.first.max(other.first), 1) }
}

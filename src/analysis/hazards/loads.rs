//! The registers that an unfinished load may still write, or an export still read.
//!
//! A wait for 0 ends all the operations of its counter. A wait for `n` ends one that at least `n` more
//! have followed, but only while nothing that finishes out of order is among them. That is the rule of
//! AMD's manuals and of LLVM's SIInsertWaitcnts.cpp.

use super::carried::{Carried, Entry};
use super::comparisons::{Edge, Outcomes};
use super::conflict::{Cause, Conflict};
use super::kinds::Kinds;
use super::profile::Profile;
use super::span::{Files, Fingerprint, Span};
use super::touch::Touch;
use super::traffic::{COUNTERS, Queue, Traffic};
use crate::isa::gcn::Inst;
use crate::isa::{Access, Counter, Event, Half, Wait};
use crate::target::Family;

/// One operand of an unfinished operation. Its age is the number of later ones on the same counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Held {
    counter: Counter,
    span: Span,
    /// The only half of its one register that it loads.
    half: Option<Half>,
    queue: Queue,
    /// Whether the operation only reads it, so that others may too.
    is_source: bool,
}

/// A conflict, and the wait that would end it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unfinished {
    pub conflict: Conflict,
    pub span: Span,
    pub wait: Wait,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Loads {
    pub held: Carried<Held>,
    /// A bit for each counter that has an operation which may finish out of order.
    disordered: u16,
    /// What is known on every path to here.
    known: Outcomes,
    /// It has at least the registers of `held`.
    bound: Fingerprint,
}

fn bit_of(counter: Counter) -> u16 {
    1 << counter as u16
}

impl Loads {
    pub fn is_empty(&self) -> bool {
        self.held.0.is_empty() && self.disordered == 0
    }

    /// Adds to `found` each operation that the instruction at `position` must wait for.
    #[inline]
    pub fn find_unfinished(
        &self,
        inst: &Inst,
        profile: &Profile,
        position: usize,
        found: &mut Vec<Unfinished>,
    ) {
        if !self.bound.may_overlap(profile.registers) {
            return;
        }
        for &touch in profile.touches.all() {
            let mut own = Fingerprint::default();
            own.insert(touch.span);
            if !self.bound.may_overlap(own) {
                continue;
            }
            for entry in &self.held.0 {
                if entry.what.span.overlaps(touch.span) && must_wait(inst, profile, touch, entry) {
                    found.push(self.unfinished(entry, position));
                }
            }
        }
    }

    /// Adds each operation that outlasts the instruction at `position`, which leaves the function.
    pub fn find_unfinished_at_exit(&self, position: usize, found: &mut Vec<Unfinished>) {
        for entry in &self.held.0 {
            let mut unfinished = self.unfinished(entry, position);
            unfinished.conflict.is_at_exit = true;
            found.push(unfinished);
        }
    }

    fn unfinished(&self, entry: &Entry<Held>, position: usize) -> Unfinished {
        let Held { counter, span, .. } = entry.what;
        let mut conflict = Conflict::new(Cause::Wait(counter), Some(entry.origin), position);
        conflict.register = span.first;
        let at_most = if self.disordered & bit_of(counter) == 0 { entry.age } else { 0 };
        Unfinished { conflict, span, wait: Wait { counter, at_most } }
    }

    /// Makes the waits of an instruction, which come before all else that it does.
    #[inline]
    pub fn make_waits_of(&mut self, profile: &Profile) {
        for (counter, at_most) in COUNTERS.into_iter().zip(profile.traffic.waits) {
            if let Some(at_most) = at_most {
                self.wait(Wait { counter, at_most });
            }
        }
    }

    pub fn wait(&mut self, Wait { counter, at_most }: Wait) {
        if at_most == 0 {
            self.disordered &= !bit_of(counter);
        } else if self.disordered & bit_of(counter) != 0 {
            return;
        }
        let count = self.held.0.len();
        self.held.0.retain(|entry| entry.what.counter != counter || entry.age < at_most);
        if self.held.0.len() < count {
            self.find_bound();
        }
    }

    /// Starts the operations of the instruction at `position`.
    pub fn start(&mut self, profile: &Profile, position: usize, family: Family) {
        for event in profile.traffic.events.into_iter().flatten() {
            self.count(event, family);
            let holds_sources = event.counter == Counter::Export && !profile.is(Kinds::LDS_DIRECT);
            for &touch in profile.touches.all() {
                let is_held = if holds_sources {
                    touch.is_read() && touch.file.meets(Files::VECTORS | Files::EXEC)
                } else {
                    touch.is_written()
                };
                if is_held {
                    let Touch { span, .. } = touch;
                    let Traffic { half, queue, .. } = profile.traffic;
                    let held = Held {
                        counter: event.counter,
                        span,
                        half,
                        queue: queue.on(event.counter),
                        is_source: holds_sources,
                    };
                    self.held.start(held, position, self.known);
                    self.bound.insert(span);
                }
            }
        }
    }

    /// A full counter holds back the next operation, so one that enough others follow has finished. LLVM
    /// counts on that for flat instructions too.
    fn count(&mut self, Event { counter, is_in_order }: Event, family: Family) {
        if !is_in_order {
            self.disordered |= bit_of(counter);
        }
        if counter != Counter::Vm && self.disordered & bit_of(counter) != 0 {
            return;
        }
        let capacity = counter.capacity(family);
        self.held.0.retain_mut(|entry| {
            entry.age += u8::from(entry.what.counter == counter);
            entry.what.counter != counter || entry.age < capacity
        });
    }

    /// Adds what another path has, and returns whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let adds_disorder = other.disordered & !self.disordered != 0;
        self.disordered |= other.disordered;
        let adds_operations = self.held.join(&other.held);
        if adds_operations {
            self.find_bound();
        }
        self.known.narrow_to(other.known) || adds_disorder || adds_operations
    }

    /// Changes the state at the end of a block into the one on an edge out of it.
    pub fn follow(&mut self, edge: Edge) {
        self.known.follow(edge);
        self.held.0.retain_mut(|entry| entry.known.follow(edge));
    }

    /// Gives each origin in the function its offset in the object.
    pub fn leave_function(&mut self, offset_of: impl Fn(usize) -> u32) {
        self.known = Outcomes::NONE;
        self.held.leave_function(offset_of);
    }

    /// What goes back from the end of a callee, which has `self`, to a caller that had `at_call`.
    pub fn returned_to(&self, at_call: &Self) -> Self {
        let held = self.held.returned_to(&at_call.held, Held::eq);
        let mut returned = Self { held, ..*self };
        returned.find_bound();
        returned
    }

    fn find_bound(&mut self) {
        self.bound = Fingerprint::default();
        for entry in &self.held.0 {
            self.bound.insert(entry.what.span);
        }
    }
}

/// Whether an instruction must wait for an operation that holds a register of one of its operands.
fn must_wait(inst: &Inst, profile: &Profile, touch: Touch, entry: &Entry<Held>) -> bool {
    let held = entry.what;
    let queue = profile.traffic.queue;
    let is_behind_it = queue != Queue::None && queue == held.queue;
    // A VALU fetches and stores whole registers, but other instructions keep to their half.
    let half = if profile.is(Kinds::VALU) { None } else { held.half };
    if touch.is_written() && !is_behind_it && has_access(inst, held.span, half, Access::is_write) {
        return true;
    }
    touch.is_read() && !held.is_source && has_access(inst, held.span, half, Access::is_read)
}

/// An operand may have registers that the instruction does not use, such as the second of a pair that a
/// packed operation reads only the first of.
fn has_access(inst: &Inst, span: Span, half: Option<Half>, is_wanted: fn(Access) -> bool) -> bool {
    inst.effects().uses.iter().any(|used| {
        let shares_half = half.is_none() || used.register.half.is_none_or(|own| Some(own) == half);
        let shares_register = Span::of(used.register).is_some_and(|(own, _)| own.overlaps(span));
        is_wanted(used.access) && shares_register && shares_half
    })
}

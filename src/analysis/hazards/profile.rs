//! All that the hazard analysis needs to know of one instruction.
//!
//! Compiled code repeats itself, so profiles are remembered by the instruction's bits. Each key has one
//! slot, and a hit compares the whole key, so the answer is always that of [`Profile::of`].

use super::hazard::Opcode;
use super::kinds::Kinds;
use super::processor::Processor;
use super::span::{Fingerprint, Span};
use super::touch::Touches;
use super::traffic::{KnownTraffic, Traffic};
use crate::isa::gcn::{Class, Inst, Modifier, slot_of};

/// The bounds on the number of slots, which follows the size of the code.
const FEWEST_SLOTS: usize = 1 << 6;
const MOST_SLOTS: usize = 1 << 13;

/// What every step looks at comes first, so that it is in one line of the CPU's cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(64))]
pub(super) struct Profile {
    /// It has none if the word is no instruction.
    pub kinds: Kinds,
    /// The processor's hazards of which it can be the first instruction, and the second.
    pub first_of: u32,
    pub second_of: u32,
    pub registers: Fingerprint,
    pub wait_states: u8,
    /// How many VALUs may be unfinished when a load of a pixel's parameters starts.
    pub valu_wait: u8,
    pub may_meet_erratum: bool,
    pub has_first_accumulator: bool,
    pub traffic: Traffic,
    /// It is the default unless the instruction is an MFMA or a dot product.
    pub opcode: Opcode,
    pub touches: Touches,
}

impl Profile {
    pub fn of(inst: &Inst, processor: &Processor) -> Self {
        let mut profile = Self::default();
        profile.fill(inst, processor, &mut KnownTraffic::default());
        profile
    }

    /// Makes the default profile that of an instruction. That is quicker in place than by copying.
    fn fill(&mut self, inst: &Inst, processor: &Processor, known: &mut KnownTraffic) {
        let (Some(op), Some(form)) = (inst.op(), inst.form()) else { return };
        let mut kinds = Kinds::of(inst, op, form.class);
        if !self.touches.fill(inst, &mut kinds) {
            self.touches = Touches::default();
            return;
        }
        self.kinds = kinds;
        self.first_of = processor.firsts.matched_by(kinds, &self.touches);
        self.second_of = processor.seconds.matched_by(kinds, &self.touches);
        for touch in self.touches.all() {
            self.registers.insert(touch.span);
            self.has_first_accumulator |= touch.span.overlaps(Span::FIRST_ACCUMULATOR);
        }
        self.wait_states = inst.wait_states();
        self.may_meet_erratum = processor.errata.iter().any(|&erratum| inst.may_meet(erratum));
        if !matches!(form.class, Class::Vector | Class::Transcendental | Class::Matrix) {
            self.traffic = known.traffic_of(inst, kinds, &self.touches, processor);
        }
        if kinds.meets(Kinds::MFMA | Kinds::DOT) {
            self.opcode = Opcode::of(inst, kinds, processor.cdna);
        }
        if kinds.meets(Kinds::LDS_DIRECT) {
            self.valu_wait = inst.modifiers().find_map(valu_wait).unwrap_or(0);
        }
    }

    #[inline]
    pub fn is(&self, kinds: Kinds) -> bool {
        self.kinds.meets(kinds)
    }

    /// Whether no analysis can tell the two apart, and neither depends on what stands next to it.
    pub fn is_like(&self, other: &Self) -> bool {
        !self.may_meet_erratum && !self.is(Kinds::DS_NOP) && self == other
    }

    /// Whether it can only end hazards and loads, as `s_nop` and `s_waitcnt` do.
    pub fn only_waits(&self) -> bool {
        let has_part = self.first_of | self.second_of != 0 || self.may_meet_erratum;
        let is_busy = !self.touches.all().is_empty() || self.traffic.events[0].is_some();
        self.is(Kinds::ANY)
            && !self.is(Kinds::VALU | Kinds::SMEM | Kinds::VMEM)
            && !has_part
            && !is_busy
    }
}

pub(super) fn valu_wait(modifier: Modifier) -> Option<u8> {
    match modifier {
        Modifier::WaitVdst(count) | Modifier::WaitVaVdst(count) => Some(count),
        _ => None,
    }
}

/// The profiles of the instructions of one function.
#[derive(Clone, Copy, Debug)]
pub(super) struct Profiles<'a> {
    known: &'a [Profile],
    /// For each instruction, the place of its profile in `known`.
    places: &'a [u32],
}

impl<'a> Profiles<'a> {
    #[inline]
    pub fn at(self, position: usize) -> &'a Profile {
        &self.known[self.places[position] as usize]
    }

    pub fn iter(self) -> impl Iterator<Item = &'a Profile> {
        self.places.iter().map(move |&place| &self.known[place as usize])
    }
}

/// Remembers profiles from one function to the next, for one processor.
#[derive(Debug, Default)]
pub(super) struct Profiler {
    /// No key is zero.
    slots: Vec<([u64; 2], u32)>,
    known: Vec<Profile>,
    places: Vec<u32>,
    traffic: KnownTraffic,
    /// How many instructions it has been asked for.
    seen: usize,
}

impl Profiler {
    pub fn profile(&mut self, insts: &[Inst], processor: &Processor) -> Profiles<'_> {
        self.seen += insts.len();
        let slots = self.seen.next_power_of_two().clamp(FEWEST_SLOTS, MOST_SLOTS);
        if self.known.len() > MOST_SLOTS || slots > 4 * self.slots.len() {
            self.known.clear();
            self.slots.clear();
            self.slots.resize(slots, Default::default());
            // Room that is never used costs nothing, but growing would copy them all.
            self.known.reserve(2 * slots);
        }
        self.places.clear();
        for inst in insts {
            let place = self.place_of(inst, processor);
            self.places.push(place);
        }
        Profiles { known: &self.known, places: &self.places }
    }

    #[inline]
    fn place_of(&mut self, inst: &Inst, processor: &Processor) -> u32 {
        let place = self.known.len() as u32;
        if let Some(key) = inst.key() {
            let slot = slot_of(key, self.slots.len());
            if self.slots[slot].0 == key {
                return self.slots[slot].1;
            }
            self.slots[slot] = (key, place);
        }
        self.known.push(Profile::default());
        self.known[place as usize].fill(inst, processor, &mut self.traffic);
        place
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::gcn::Walk;
    use crate::target::WaveSize;

    #[test]
    fn a_remembered_profile_is_the_plain_one() {
        let mut state = 1_u32;
        let mut code = Vec::new();
        for _ in 0..20_000 {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            code.extend(state.rotate_left(9).to_le_bytes());
        }
        for target in ["gfx803", "gfx950", "gfx1010", "gfx1201"] {
            let processor = Processor::of(&[target.parse().unwrap()], WaveSize::Wave64).unwrap();
            let insts: Vec<Inst> =
                Walk::new(&code, processor.machine).map(|(_, inst)| inst).collect();
            let mut profiler = Profiler::default();
            for part in [&insts[..50], &insts[..], &insts[..]] {
                for (inst, profile) in part.iter().zip(profiler.profile(part, &processor).iter()) {
                    assert_eq!(*profile, Profile::of(inst, &processor));
                }
            }
        }
    }
}

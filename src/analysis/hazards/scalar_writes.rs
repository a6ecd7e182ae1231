//! gfx12's hazard with scalar registers, after LLVM's AMDGPUWaitSGPRHazards.cpp.
//!
//! Once a VALU has read a pair of scalar registers, the GPU no longer holds back a later read of that pair
//! until a write to it has finished. So such a pair is *tracked*, and a write to it must be waited for.
//! LLVM waits for all writes before a call or a return, and takes every pair as tracked after one.

use super::conflict::{Cause, Conflict, Origin};
use super::hazard::About;
use super::kinds::Kinds;
use super::profile::Profile;
use super::span::{Files, Span};
use super::touch::Touch;
use crate::isa::gcn::WaitCounter;
use crate::target::WaveSize;

pub(super) static ABOUT: About = About {
    name: "tracked-sgpr",
    relation: "may read the old value of a scalar register that is written by",
    source: "AMDGPUWaitSGPRHazards",
};

/// A write that may be unfinished.
#[derive(Clone, Copy, Debug)]
struct Write {
    span: Span,
    /// The counter that must reach 0 for it to be finished.
    counter: WaitCounter,
    position: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ScalarWrites {
    /// A bit for each pair.
    tracked: u64,
    writes: Vec<Write>,
    /// How many `ds_nop` in a row have come just before.
    ds_nops: u8,
}

/// LLVM goes by the first register of an operand.
fn pair_of(span: Span) -> u64 {
    1 << (span.first / 2)
}

/// The scalar operands of an instruction that the hazard is about.
fn operands(profile: &Profile) -> impl Iterator<Item = Touch> {
    let all = if profile.is(Kinds::VALU | Kinds::SALU) { profile.touches.all() } else { &[] };
    all.iter().filter(|touch| touch.file.meets(Files::GENERAL)).map(|&touch| {
        let span = match touch.file {
            // Both halves of VCC have one counter.
            Files::VCC => Span::VCC,
            // LLVM gives every `ttmp` the number 0, and its code counts on what follows from that.
            _ if touch.span.is_trap_temporary() => Span { first: 0, end: touch.span.len() },
            _ => touch.span,
        };
        Touch { span, ..touch }
    })
}

impl ScalarWrites {
    pub fn track_all(&mut self) {
        self.tracked = u64::MAX;
    }

    pub fn len(&self) -> usize {
        self.writes.len()
    }

    /// Adds a conflict, with the counter to wait for, for each write that the instruction at `position`
    /// must not run before. One that `leaves` the function waits for all.
    #[inline]
    pub fn find_conflicts(
        &self,
        profile: &Profile,
        position: usize,
        leaves: bool,
        found: &mut Vec<(Conflict, WaitCounter)>,
    ) {
        for write in &self.writes {
            // A scalar instruction does wait for a VALU.
            let is_awaited = profile.is(Kinds::SALU) && write.counter != WaitCounter::SaSdst;
            let is_read = || {
                operands(profile).any(|touch| touch.is_read() && touch.span.overlaps(write.span))
            };
            if leaves || (!is_awaited && is_read()) {
                let first = Some(Origin::Here(write.position));
                let mut conflict = Conflict::new(Cause::Hazard(&ABOUT), first, position);
                conflict.register = write.span.first;
                found.push((conflict, write.counter));
            }
        }
    }

    pub fn wait(&mut self, counter: WaitCounter) {
        self.writes.retain(|write| write.counter != counter);
    }

    /// Changes the state into the one after the instruction at `position`.
    #[inline]
    pub fn step(&mut self, profile: &Profile, position: usize, wave: WaveSize) {
        self.count_ds_nops(profile, wave);
        if profile.is(Kinds::SMEM) || (profile.is(Kinds::VMEM) && !profile.is(Kinds::FLAT)) {
            self.writes.clear();
        }
        self.writes.retain(|write| !profile.is(Kinds::waiting_for(write.counter)));
        for touch in operands(profile).filter(|touch| touch.is_read()) {
            self.read(touch, profile);
        }
        for touch in operands(profile).filter(|touch| touch.is_written()) {
            self.write(touch, profile, position);
        }
    }

    /// Enough `ds_nop` in a row make the GPU forget every pair.
    #[inline]
    fn count_ds_nops(&mut self, profile: &Profile, wave: WaveSize) {
        const LANES_PER_NOP: u32 = 8;
        self.ds_nops = if profile.is(Kinds::DS_NOP) { self.ds_nops.saturating_add(1) } else { 0 };
        if u32::from(self.ds_nops) * LANES_PER_NOP >= wave.lanes() {
            self.tracked = 0;
        }
    }

    fn read(&mut self, touch: Touch, profile: &Profile) {
        if profile.is(Kinds::VALU) {
            self.tracked |= pair_of(touch.span);
        } else if self.tracked & pair_of(touch.span) != 0 {
            let is_vcc = touch.file == Files::VCC;
            self.wait(if is_vcc { WaitCounter::VaVcc } else { WaitCounter::VaSdst });
        }
    }

    fn write(&mut self, Touch { span, file, .. }: Touch, profile: &Profile, position: usize) {
        if self.tracked & pair_of(span) == 0 {
            return;
        }
        let counter = match file {
            _ if profile.is(Kinds::SALU) => WaitCounter::SaSdst,
            Files::VCC => WaitCounter::VaVcc,
            _ => WaitCounter::VaSdst,
        };
        self.writes
            .retain(|old| old.span != span || (old.counter != counter && file != Files::VCC));
        self.writes.push(Write { span, counter, position: position as u32 });
    }

    /// Adds what another path has, and returns whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let mut has_changed = other.tracked & !self.tracked != 0;
        self.tracked |= other.tracked;
        for &write in &other.writes {
            if !self.writes.iter().any(|own| own.span == write.span && own.counter == write.counter)
            {
                self.writes.push(write);
                has_changed = true;
            }
        }
        has_changed
    }
}

//! No instruction reads or writes what its effects leave out.
//!
//! Each of LLVM's vectors in tests/gcn runs twice: on some values, and then with all that it is not said to
//! read changed. The effects come from LLVM's tables and the actions from AMD's pseudocode, so each checks the
//! other.

use std::collections::BTreeSet;

use amdpatch_testkit::plain::without_modifiers;

use super::bench::Bench;
use super::modes::FLOAT_MODES;
use super::values::{Style, Values};
use crate::emulate::float::Mode;
use crate::emulate::ops::Processor;
use crate::emulate::registers::{
    Allowance, EXEC, Location, M0, MOST_LANES, Registers, SCALARS, SCC,
};
use crate::emulate::step::{Step, is_modelled};
use crate::isa::gcn::vectors::{Vector, lines_of};
use crate::isa::gcn::{Fact, Inst, Machine};
use crate::isa::{Access, Class, Half, Instruction, Modifier, Register, RegisterFile, Use};
use crate::position::Address;
use crate::target::{Family, Gpu};

/// The vectors that are modelled, by machine. One whose modifiers are not is taken without them.
pub(super) fn vectors(generation: u32) -> Vec<(Processor, Inst)> {
    let mut found = Vec::new();
    for line in lines_of(generation) {
        let Vector { machine, bytes, text, .. } = Vector::parse(&line);
        for machine in machine.in_each_wave() {
            let Some(processor) = Processor::new(machine, None) else { continue };
            let plain = || Inst::parse(&without_modifiers(text)?, machine).ok();
            let mut inst = Inst::decode(machine, &bytes);
            if !is_modelled(&inst, processor) {
                inst = plain().unwrap_or(inst);
            }
            if is_modelled(&inst, processor) {
                found.push((processor, inst));
            }
        }
    }
    found.sort_by_key(|(processor, _)| processor.machine.index());
    found
}

/// Registers that have a 1 in each bit which some of the uses cover.
fn covered(
    uses: &[Use],
    is_wanted: fn(Access) -> bool,
    exec: u64,
    has_all_lanes: bool,
    blank: &Registers,
) -> Registers {
    let mut bits = blank.clone();
    for used in uses.iter().filter(|used| is_wanted(used.access)) {
        let mask = match used.register.half {
            None => u32::MAX,
            Some(Half::Low) => 0xffff,
            Some(Half::High) => 0xffff_0000,
        };
        let lanes =
            if used.access == Access::ReadAllLanes || has_all_lanes { u64::MAX } else { exec };
        for first in used.register.first..used.register.end() {
            let register = Register::new(used.register.file, first, 1);
            let is_per_lane = matches!(Location::of(register), Some(Location::Row(_)));
            for (lane, word) in bits.words_of_mut(register).iter_mut().enumerate() {
                if !is_per_lane || lanes >> lane & 1 != 0 {
                    *word |= mask;
                }
            }
        }
    }
    bits
}

/// The mode, the scalar registers, and then each vector register.
fn lines(registers: &Registers) -> Vec<&[u32]> {
    let mut lines = vec![std::slice::from_ref(&registers.mode.0), &registers.scalars];
    lines.extend(registers.rows.iter().map(|row| &row[..registers.lanes]));
    lines
}

const STYLES: [Style; 3] = [Style::Mixed, Style::Addresses, Style::MainEdges];

/// Tries the instructions of one machine.
struct Checker {
    processor: Processor,
    values: Values,
    benches: [Bench; 2],
    /// For each style, two sets of values.
    pools: Vec<[Registers; 2]>,
    blank: Registers,
}

impl Checker {
    fn new(processor: Processor) -> Self {
        let blank = Registers::new(processor.lanes(), Allowance::ALL);
        let mut values = Values::new();
        let mut pools = Vec::new();
        for style in STYLES {
            pools.push([style, Style::Mixed].map(|style| {
                let mut registers = blank.clone();
                for row in &mut registers.rows {
                    values.fill(row, style);
                }
                for scalars in registers.scalars.chunks_mut(MOST_LANES) {
                    values.fill(scalars, style);
                }
                registers
            }));
        }
        Self {
            processor,
            values,
            benches: [Bench::new(processor), Bench::new(processor)],
            pools,
            blank,
        }
    }

    /// Whether it ran without a fault, or else what it did that its effects leave out.
    fn check(&mut self, inst: Inst, uses: &[Use], pool: usize) -> Result<bool, &'static str> {
        let [mut first, mut second] = self.pools[pool].clone();
        for (registers, scc) in [(&mut first, pool % 2), (&mut second, 1 - pool % 2)] {
            registers.scalars[SCC] = scc as u32;
            // Effects assume that `s_setvskip` and indexing are off.
            registers.mode = Mode(self.values.word() & FLOAT_MODES);
        }
        let has_addresses = STYLES[pool] == Style::Addresses;
        if has_addresses && inst.machine.family == Family::Gfx8 && inst.class() == Some(Class::Lds)
        {
            first.scalars[M0] = u32::MAX;
        }
        // The offset of an atomic must lead to an aligned address.
        if has_addresses && inst.op().is_some_and(|op| op.has(Fact::Atomic)) {
            align_address(inst, &mut first);
        }
        let is_transposing = inst.op().is_some_and(|op| op.name().contains("_tr_"));
        let random = u64::from(self.values.word()) << 32 | u64::from(self.values.word());
        first.set_pair(EXEC, if is_transposing { u64::MAX } else { random | 2 });
        let exec = first.exec();

        let has_all_lanes = inst.writes_inactive_lanes();
        let read = covered(uses, Access::is_read, exec, false, &self.blank);
        let written = covered(uses, Access::is_write, exec, has_all_lanes, &self.blank);
        let replaced =
            covered(uses, |access| access == Access::Overwrite, exec, false, &self.blank);
        blend(&mut second, &first, &read);

        let step = Step::new(inst, Address::new(0), self.processor, Allowance::ALL);
        let mut outcomes = Vec::new();
        for (bench, start) in self.benches.iter_mut().zip([&first, &second]) {
            bench.reset_all(start);
            outcomes.push(bench.run(&step));
        }
        let [one, other] = &self.benches;
        if outcomes[0] != outcomes[1] {
            return Err("faults by what it does not read");
        }
        if outcomes[0].is_err() {
            return Ok(false);
        }
        if one.state().pc != other.state().pc || one.first_different_byte(other).is_some() {
            return Err("jumps or stores by what it does not read");
        }
        let [before, other_before, after, other_after, written, replaced] =
            [&first, &second, one.registers(), other.registers(), &written, &replaced].map(lines);
        for line in 0..before.len() {
            let is_untouched =
                before[line] == after[line] && other_before[line] == other_after[line];
            if is_untouched && replaced[line] == &[0; SCALARS][..replaced[line].len()] {
                continue;
            }
            for word in 0..before[line].len() {
                let changed = (before[line][word] ^ after[line][word])
                    | (other_before[line][word] ^ other_after[line][word]);
                if changed & !written[line][word] != 0 {
                    return Err("writes more");
                }
                if (after[line][word] ^ other_after[line][word]) & (changed | replaced[line][word])
                    != 0
                {
                    return Err("reads more, or keeps what it is said to overwrite");
                }
            }
        }
        Ok(true)
    }
}

fn align_address(inst: Inst, registers: &mut Registers) {
    let mut shortfall = 0;
    for modifier in inst.modifiers() {
        if let Modifier::Offset(offset) = modifier {
            shortfall = offset.wrapping_neg().rem_euclid(8) as u32;
        }
    }
    for word in registers.rows.as_flattened_mut() {
        *word += shortfall;
    }
}

/// Gives `target` the bits of `source` that `mask` has.
fn blend(target: &mut Registers, source: &Registers, mask: &Registers) {
    let blend_words = |target: &mut [u32], source: &[u32], mask: &[u32]| {
        for ((target, source), mask) in target.iter_mut().zip(source).zip(mask) {
            *target = *target & !mask | source & mask;
        }
    };
    blend_words(&mut target.scalars, &source.scalars, &mask.scalars);
    for ((target, source), mask) in target.rows.iter_mut().zip(&source.rows).zip(&mask.rows) {
        if *mask != [0; MOST_LANES] {
            blend_words(target, source, mask);
        }
    }
    target.mode = Mode(target.mode.0 & !mask.mode.0 | source.mode.0 & mask.mode.0);
}

fn check_generation(generation: u32) {
    let mut failures = BTreeSet::new();
    let mut never_ran = BTreeSet::new();
    let mut ran = BTreeSet::new();
    for group in vectors(generation).chunk_by(|one, other| one.0.machine == other.0.machine) {
        let mut checker = Checker::new(group[0].0);
        for &(_, inst) in group {
            never_ran.extend(inst.op());
            for pool in 0..checker.pools.len() {
                match checker.check(inst, &inst.effects().uses, pool) {
                    Ok(true) => ran.extend(inst.op()),
                    Ok(false) => {}
                    Err(what) => {
                        let text = Instruction::gcn(Address::new(0), inst);
                        failures.insert(format!(
                            "{} {:?} `{text}` {what}",
                            inst.machine.gpu, inst.machine.wave
                        ));
                    }
                }
            }
        }
    }
    assert!(failures.is_empty(), "{} failures: {failures:#?}", failures.len());
    never_ran.retain(|op| !ran.contains(op));
    assert!(ran.len() > 15 * never_ran.len(), "{} ran, but not {never_ran:?}", ran.len());
}

#[test]
fn gfx8_keeps_to_its_effects() {
    check_generation(8);
}

#[test]
fn gfx9_keeps_to_its_effects() {
    check_generation(9);
}

#[test]
fn gfx10_keeps_to_its_effects() {
    check_generation(10);
}

#[test]
fn gfx11_keeps_to_its_effects() {
    check_generation(11);
}

#[test]
fn gfx12_keeps_to_its_effects() {
    check_generation(12);
}

#[test]
fn each_use_that_is_left_out_is_noticed() {
    let machine = Machine::of(Gpu::named("gfx900").unwrap(), None).unwrap();
    let mut checker = Checker::new(Processor::new(machine, None).unwrap());
    let inst = Inst::parse("v_addc_co_u32_e32 v0, vcc, v1, v2, vcc", machine).unwrap();
    let uses = inst.effects().uses;
    assert_eq!(checker.check(inst, &uses, 0), Ok(true));
    for left_out in uses.iter().filter(|used| used.register.file != RegisterFile::Mode) {
        let others = Vec::from_iter(uses.iter().copied().filter(|used| used != left_out));
        assert!(checker.check(inst, &others, 0).is_err(), "{left_out:?}");
    }
}

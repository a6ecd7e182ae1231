//! How much of a source is read.

use super::controls::half_with;
use super::corrections::{self, Masking, Sources};
use super::subject::{Subject, Uses, part_of};
use crate::isa::gcn::Class;
use crate::isa::{Access, Half, Register};
use crate::target::{Family, Trait};

/// The registers of an image's descriptor with `r128`.
const SHORT_DESCRIPTOR: u16 = 4;

const LOW_BITS: u32 = 0x0000_ffff;
const HIGH_BITS: u32 = 0xffff_0000;

/// Where a source is among an instruction's operands.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    /// Counting all those of the text.
    pub place: usize,
    /// Counting only the sources of its operation.
    pub source: usize,
}

impl Subject<'_> {
    pub fn add_source(&self, uses: &mut Uses, register: Register, position: Position) {
        let is_dpp_source = self.controls.is_dpp && position.source == 0 && register.is_per_lane();
        let access = if is_dpp_source {
            Access::ReadAllLanes
        } else {
            self.read_access(register, position.place)
        };
        uses.add(self.part_read(register, position), access);
    }

    /// The registers that are read for an operand that names `register`.
    fn part_read(&self, register: Register, position: Position) -> Register {
        if self.class == Class::Image {
            return self.image_part_read(register, position);
        }
        let source = position.source;
        match corrections::sources(self.op) {
            Sources::Indexed => self.machine.reach_from(register),
            Sources::PackedPairs => self.part_of_pair(register, self.packed_half(source)),
            Sources::OneOfEachPair => {
                self.part_of_pair(register, Some(self.controls.source_half(source)))
            }
            kind if register.is_per_lane() && register.half.is_none() && register.count == 1 => {
                part_of(register, self.half_read(kind, position))
            }
            _ => register,
        }
    }

    fn image_part_read(&self, register: Register, position: Position) -> Register {
        if !register.is_per_lane() && self.controls.has_r128 {
            return Register { count: register.count.min(SHORT_DESCRIPTOR), ..register };
        }
        let is_address = position.place == 1;
        if is_address && self.machine.family < Family::Gfx10 {
            let most = corrections::most_image_addresses(self.op);
            let count = most.clamp(register.count, self.machine.reach_from(register).count);
            return Register { count, ..register };
        }
        register
    }

    /// The low or high register of a pair, or with `None` both.
    fn part_of_pair(&self, pair: Register, half: Option<Half>) -> Register {
        // gfx1250 has no way to read the high register of a scalar pair, and llvm-mc refuses to ask.
        let is_in_doubt = !pair.is_per_lane() && self.machine.gpu.has(Trait::Vgprs1024);
        match half {
            Some(Half::Low) => Register::new(pair.file, pair.first, 1),
            Some(Half::High) if !is_in_doubt => Register::new(pair.file, pair.end() - 1, 1),
            _ => pair,
        }
    }

    /// The only half of a vector register that is read, if it is not the whole.
    fn half_read(&self, kind: Sources, position: Position) -> Option<Half> {
        let source = position.source;
        let sdwa_part = self.controls.src_sel.get(source).copied().flatten();
        if let Some(half) = sdwa_part.and_then(half_with) {
            return Some(half);
        }
        match kind {
            Sources::Halves(halves) if halves.contains(&source) && !self.hides_op_sel(source) => {
                Some(self.controls.source_half(source))
            }
            Sources::FixedHalf(half) => Some(half),
            Sources::PackedHalves => self.packed_half(source),
            Sources::Mixed if self.controls.op_sel_hi.is_some_and(|flags| flags.is_set(source)) => {
                Some(self.controls.source_half(source))
            }
            Sources::Stored(half) if source == self.stored_source() => Some(half),
            Sources::Masked(masking) if !self.controls.is_sdwa() => {
                half_with_bits(self.unmasked_bits(masking, position)?)
            }
            _ => None,
        }
    }

    /// The half that both results of a packed operation read, if they read the same one.
    fn packed_half(&self, source: usize) -> Option<Half> {
        let half = self.controls.source_half(source);
        if half == self.controls.source_half_for_high(source) { Some(half) } else { None }
    }

    /// A buffer store has its data first, and other stores their address.
    fn stored_source(&self) -> usize {
        if self.class == Class::Buffer { 0 } else { 1 }
    }

    /// The bits of a source that can reach the result, if the other sources are constants that say so.
    fn unmasked_bits(&self, masking: Masking, position: Position) -> Option<u32> {
        let bits = match (masking, position.source) {
            (Masking::And, 0) => self.constant_source(1, position)?,
            (Masking::And | Masking::Insert, 1) => self.constant_source(0, position)?,
            (Masking::Insert, 2) => !self.constant_source(0, position)?,
            // The GPU takes five bits of a count, as the wrapping shifts do.
            (Masking::ShiftLeft, 0) => u32::MAX.wrapping_shr(self.constant_source(1, position)?),
            (Masking::ReversedShiftLeft, 1) => {
                u32::MAX.wrapping_shr(self.constant_source(0, position)?)
            }
            (Masking::ReversedShiftRight, 1) => {
                u32::MAX.wrapping_shl(self.constant_source(0, position)?)
            }
            (Masking::Extract, 0) => {
                let offset = self.constant_source(1, position)?;
                let width = self.constant_source(2, position)?;
                (!u32::MAX.wrapping_shl(width)).wrapping_shl(offset)
            }
            (Masking::Permute, 0) => {
                (permuted_bits(self.constant_source(2, position)?) >> 32) as u32
            }
            (Masking::Permute, 1) => permuted_bits(self.constant_source(2, position)?) as u32,
            _ => return None,
        };
        Some(bits)
    }

    /// The value of a source of the same operation as the one at `known`, if it is a constant.
    fn constant_source(&self, source: usize, known: Position) -> Option<u32> {
        let place = known.place - known.source + source;
        Some(self.inst.constant_at(place)? as u32)
    }
}

/// The half that has all of `bits`.
fn half_with_bits(bits: u32) -> Option<Half> {
    if bits & HIGH_BITS == 0 {
        Some(Half::Low)
    } else if bits & LOW_BITS == 0 {
        Some(Half::High)
    } else {
        None
    }
}

/// The bits that `v_perm_b32` reads of its two sources, with source 0 above source 1.
fn permuted_bits(selectors: u32) -> u64 {
    let mut bits = 0;
    for selector in selectors.to_le_bytes() {
        match selector {
            // A byte.
            0..8 => bits |= 0xff << (8 * selector),
            // The sign of a half.
            8..12 => bits |= 0x8000 << (16 * (selector - 8)),
            // A constant.
            _ => {}
        }
    }
    bits
}

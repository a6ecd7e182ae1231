//! The addresses of flat, global and scratch instructions.

use super::address::{Address, Swizzled};
use super::transfer::{Move, Transfer};
use crate::emulate::memory::{PRIVATE_APERTURE, SCRATCH, SHARED_APERTURE};
use crate::emulate::ops::Action;
use crate::emulate::ops::decoded::Decoded;
use crate::emulate::ops::place::Place;
use crate::emulate::registers::{FLAT_SCRATCH, Registers};
use crate::target::Family;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Segment {
    /// The address says which.
    Any,
    Global,
    Scratch,
}

/// The operands are the destination, the vector address, the data and the scalar address, as far as the
/// instruction has them.
pub(super) fn plan(decoded: &Decoded, segment: Segment, name: &str) -> Option<Action> {
    let adds_lane = name.ends_with("_addtid");
    let transfer = Transfer::named(name.trim_end_matches("_addtid"), decoded)?;
    let destination = decoded.has_destination().then_some(0);
    let first_source = usize::from(decoded.has_destination());
    let data = first_source + usize::from(!adds_lane);
    let has_data = matches!(transfer, Transfer::Store(_) | Transfer::Atomic(_));
    let scalar_place = data + usize::from(has_data);

    let vector = if adds_lane { Place::Constant(0) } else { decoded.place(first_source)? };
    let scalar = if decoded.is_off(scalar_place) {
        Place::Constant(0)
    } else {
        decoded.place(scalar_place)?
    };
    let offset = i64::from(decoded.modifiers.offset);
    let family = decoded.family;
    Move::new(transfer, decoded, destination, data)?.at(move |registers, lane| {
        let own = if adds_lane { 4 * lane as u64 } else { vector.in_lane(registers, lane) };
        let address = scalar.get(registers).wrapping_add(own).wrapping_add_signed(offset);
        let aperture = address >> 32 << 32;
        Ok(match segment {
            Segment::Any if aperture == SHARED_APERTURE => Address::Lds(address as u32),
            Segment::Any if aperture == PRIVATE_APERTURE => {
                private(registers, lane, address as u32, family)
            }
            Segment::Scratch => private(registers, lane, address as u32, family),
            Segment::Any | Segment::Global => Address::Global(address),
        })
    })
}

fn private(registers: &Registers, lane: usize, offset: u32, family: Family) -> Address {
    // gfx8 keeps the wave's offset in the high half, in units of 256 bytes.
    let wave_start = if family == Family::Gfx8 {
        SCRATCH + (u64::from(registers.scalars[FLAT_SCRATCH + 1]) << 8)
    } else {
        registers.pair(FLAT_SCRATCH)
    };
    let start = wave_start.wrapping_add(4 * lane as u64);
    Address::Swizzled(Swizzled { start, offset, element_bytes: 4, lanes: registers.lanes as u32 })
}

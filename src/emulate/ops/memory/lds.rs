//! Loads, stores and atomics in LDS.

use super::address::Address;
use super::atomic::Atomic;
use super::transfer::{Data, Move, Transfer};
use crate::emulate::fault::{Cause, Outcome, Reach, Verb};
use crate::emulate::memory::Lds;
use crate::emulate::ops::decoded::Decoded;
use crate::emulate::ops::place::Place;
use crate::emulate::ops::{Action, action};
use crate::emulate::registers::{M0, MOST_LANES, Registers, each_lane};
use crate::target::Family;

#[derive(Clone, Copy, Debug)]
pub(super) struct Addressing {
    /// With none, each lane has the word after that of the lane before, from M0 on.
    base: Option<Place>,
    offset: u32,
    verb: Verb,
    bytes: usize,
    /// gfx8 takes M0 as the size of LDS, and has no unaligned accesses.
    is_gfx8: bool,
}

impl Addressing {
    /// The address is the first operand that is read.
    pub fn new(decoded: &Decoded, bytes: usize) -> Option<Self> {
        let has_address = !decoded.op.name().contains("addtid");
        let index = usize::from(decoded.has_destination());
        Some(Self {
            base: if has_address { Some(decoded.place(index)?) } else { None },
            offset: decoded.inst.control_operand(),
            verb: if decoded.has_destination() { Verb::Reads } else { Verb::Writes },
            bytes,
            is_gfx8: decoded.family == Family::Gfx8,
        })
    }

    #[inline]
    pub fn address(self, registers: &Registers, lane: usize) -> Outcome<Address> {
        let m0 = registers.scalars[M0];
        let base = match self.base {
            Some(place) => place.in_lane(registers, lane) as u32,
            None => (m0 & 0xffff) + 4 * lane as u32,
        };
        let address = base.wrapping_add(self.offset);
        if self.is_gfx8 {
            Address::Lds(address).check_aligned(self.verb, self.bytes)?;
            if address >= m0 && !Lds::is_deliberately_outside(address) {
                let reach = Reach { verb: self.verb, address: address.into(), bytes: self.bytes };
                return Err(Cause::OutsideLds { reach, size: m0 as usize }.into());
            }
        }
        Ok(Address::Lds(address))
    }
}

/// The operands are the destination, the address and up to two of data, as far as the instruction has them.
pub(super) fn plan(decoded: &Decoded, name: &str) -> Option<Action> {
    if decoded.modifiers.goes_to_gds {
        return None;
    }
    let (verb, rest) = name.split_once('_')?;
    let data = || Data::named(rest.trim_start_matches("addtid_"));
    let transfer = match verb {
        "read" => Transfer::Load(data()?),
        "write" => Transfer::Store(data()?),
        "read2" | "write2" => return plan_pair(decoded, data()?, 1),
        "read2st64" | "write2st64" => return plan_pair(decoded, data()?, 64),
        _ => Transfer::Atomic(Atomic::in_lds(name)?),
    };
    let addressing = Addressing::new(decoded, transfer.bytes())?;
    let first_data =
        usize::from(decoded.has_destination()) + usize::from(addressing.base.is_some());
    let mut moved =
        Move::new(transfer, decoded, decoded.has_destination().then_some(0), first_data)?;
    if let Move::Atomic { sources, .. } = &mut moved
        && let Some(second) = decoded.place(first_data + 1)
    {
        sources[1] = second;
        // Before gfx11, the value to compare with comes first.
        if verb == "cmpst" {
            sources.reverse();
        }
    }
    moved.at(move |registers, lane| addressing.address(registers, lane))
}

/// Two accesses, whose offsets count so many elements.
fn plan_pair(decoded: &Decoded, data: Data, elements: u32) -> Option<Action> {
    let addressing = Addressing::new(decoded, data.bytes)?;
    let addressings = decoded.modifiers.pair_offsets.map(|offset| Addressing {
        offset: u32::from(offset) * elements * data.bytes as u32,
        ..addressing
    });
    let moves = if decoded.has_destination() {
        let first = decoded.row(0)?;
        [first, first + data.words()].map(|destination| Move::Load {
            data,
            destination,
            zeroes_other_half: false,
        })
    } else {
        [decoded.row(1)?, decoded.row(2)?].map(|source| Move::Store { data, source })
    };
    action(move |context| {
        // The first load may overwrite the address.
        let mut addresses = [[Address::NOWHERE; MOST_LANES]; 2];
        let registers = context.registers();
        for (addresses, addressing) in addresses.iter_mut().zip(addressings) {
            for lane in each_lane(registers.exec()) {
                addresses[lane] = addressing.address(registers, lane)?;
            }
        }
        moves[0].run(context, &addresses[0])?;
        moves[1].run(context, &addresses[1])
    })
}

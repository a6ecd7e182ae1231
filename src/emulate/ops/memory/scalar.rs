//! Scalar loads, stores and atomics.

use super::address::Address;
use super::buffer::Resource;
use super::transfer::Transfer;
use crate::emulate::ops::decoded::Decoded;
use crate::emulate::ops::place::Place;
use crate::emulate::ops::{Action, action};
use crate::emulate::registers::Registers;
use crate::target::Family;

const MOST_WORDS: usize = 16;

#[derive(Clone, Copy, Debug)]
struct Addressing {
    /// The place of the address, or of a buffer's descriptor.
    base: usize,
    is_buffer: bool,
    /// A register or a number.
    offset: Place,
    /// A number beside the register.
    second_offset: i64,
    bytes: usize,
    family: Family,
}

impl Addressing {
    /// The low bits of an address are ignored, as far as the access has words or halves.
    fn address(self, registers: &Registers) -> Address {
        let offset = self.offset.get(registers).wrapping_add_signed(self.second_offset);
        let aligned = |address: u64| address & !(self.bytes.min(4) as u64 - 1);
        if !self.is_buffer {
            return Address::Global(aligned(registers.pair(self.base).wrapping_add(offset)));
        }
        let resource = Resource::read(registers, self.base, self.family);
        let address = aligned(resource.base).wrapping_add(aligned(offset));
        let room = (resource.records * resource.stride.max(1)).saturating_sub(aligned(offset));
        if room >= self.bytes as u64 {
            return Address::Global(address);
        }
        Address::Partly { address, length: room as usize / 4 * 4 }
    }
}

/// The operands are the data, the base and the offset.
pub(super) fn plan(decoded: &Decoded, name: &str) -> Option<Action> {
    let transfer = Transfer::named(name.trim_start_matches("buffer_"), decoded)?;
    let Place::Scalars { first: base, count } = decoded.place(1)? else { return None };
    let addressing = Addressing {
        base,
        is_buffer: count == 4,
        offset: decoded.place(2)?,
        second_offset: decoded.modifiers.offset.into(),
        bytes: transfer.bytes(),
        family: decoded.family,
    };
    let data_place = decoded.place(0)?;
    // What is loaded into `null` is dropped.
    let held = match data_place {
        Place::Scalars { first, count } => first..first + count,
        _ => 0..0,
    };
    let has_destination = decoded.has_destination();
    action(move |context| {
        let address = addressing.address(context.registers());
        let mut words = [[0; 4]; MOST_WORDS];
        match transfer {
            Transfer::Load(data) | Transfer::LoadIntoLds(data) => {
                address.load(context, &mut words.as_flattened_mut()[..data.bytes])?;
                for (register, word) in
                    context.registers().scalars[held.clone()].iter_mut().zip(words)
                {
                    *register = data.extended(word);
                }
            }
            Transfer::Store(data) => {
                for (register, word) in
                    context.registers().scalars[held.clone()].iter().zip(&mut words)
                {
                    *word = register.to_le_bytes();
                }
                address.store(context, &words.as_flattened()[..data.bytes])?;
            }
            Transfer::Atomic(atomic) => {
                let places = atomic.sources_in(data_place);
                let sources = places.map(|place| place.get(context.registers()));
                let old = atomic.apply(context, address, sources)?;
                if has_destination {
                    places[0].set(context.registers(), old);
                }
            }
        }
        Ok(())
    })
}

//! The addresses of buffer instructions, and their range checks.
//!
//! ```text
//! word 0   the low bits of the base
//! word 1   0-15 its high bits   16-29 stride   31 swizzle (30-31 from gfx11 on, with the element's size)
//! word 2   the number of records
//! word 3   19-20 element size (gfx8)   21-22 index stride   23 add the lane   28-29 the check (from gfx10 on)
//! ```

use super::address::{Address, Swizzled};
use super::transfer::{Move, Transfer};
use crate::emulate::ops::Action;
use crate::emulate::ops::decoded::Decoded;
use crate::emulate::ops::place::Place;
use crate::emulate::registers::{Registers, joined};
use crate::target::Family;

/// What must hold for an access to be within its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Check {
    /// Its index is that of a record, and it ends within the stride.
    IndexAndOffset,
    Index,
    /// There are any records.
    NotEmpty,
    /// The records are bytes, and it ends within them. The scalar offset counts.
    Bytes,
}

/// A buffer's descriptor.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resource {
    pub base: u64,
    pub stride: u64,
    pub records: u64,
    /// The size of an element, if those of several records are interleaved.
    swizzle: Option<u32>,
    index_stride: u32,
    adds_lane: bool,
    oob_select: u32,
}

impl Resource {
    /// `first` is the place of its four scalar registers.
    #[inline]
    pub fn read(registers: &Registers, first: usize, family: Family) -> Self {
        let word = |index: usize| registers.scalars[first + index];
        let swizzle = match (family, word(1) >> 30) {
            (Family::Gfx8, 2..) => Some(2 << (word(3) >> 19 & 3)),
            (Family::Gfx9 | Family::Gfx10, 2..) => Some(4),
            (Family::Gfx11 | Family::Gfx12, size @ 1..) => Some(2 << size),
            _ => None,
        };
        Self {
            base: joined(word(0), word(1) & 0xffff),
            stride: (word(1) >> 16 & 0x3fff).into(),
            records: word(2).into(),
            swizzle,
            index_stride: 8 << (word(3) >> 21 & 3),
            adds_lane: word(3) >> 23 & 1 != 0,
            oob_select: word(3) >> 28 & 3,
        }
    }

    /// Source, before gfx10: the notes on NUM_RECORDS in Mesa's radeonsi.
    #[inline]
    fn check(self, family: Family, has_index: bool) -> Check {
        let has_stride = self.stride != 0;
        let is_swizzled = self.swizzle.is_some();
        match family {
            Family::Gfx8 | Family::Gfx9 if is_swizzled && self.adds_lane => Check::NotEmpty,
            Family::Gfx8 if has_stride && is_swizzled => Check::IndexAndOffset,
            Family::Gfx9 if has_stride && has_index => Check::Index,
            Family::Gfx8 | Family::Gfx9 => Check::Bytes,
            _ => match self.oob_select {
                0 => Check::IndexAndOffset,
                1 => Check::Index,
                2 => Check::NotEmpty,
                _ if has_stride && is_swizzled => Check::IndexAndOffset,
                _ => Check::Bytes,
            },
        }
    }
}

/// One lane's access.
#[derive(Clone, Copy, Debug)]
struct Request {
    index: u64,
    offset: u64,
    scalar_offset: u64,
    bytes: usize,
}

impl Request {
    /// How many of its bytes are within the buffer. Each word is checked by itself.
    #[inline]
    fn length_within(self, resource: Resource, check: Check, family: Family) -> usize {
        let room = match check {
            Check::NotEmpty if resource.records == 0 => 0,
            Check::Index | Check::IndexAndOffset if self.index >= resource.records => 0,
            Check::NotEmpty | Check::Index => u64::MAX,
            Check::IndexAndOffset => resource.stride.saturating_sub(self.offset),
            Check::Bytes => {
                let record = if family == Family::Gfx8 { self.index * resource.stride } else { 0 };
                resource.records.saturating_sub(record + self.offset + self.scalar_offset)
            }
        };
        if room >= self.bytes as u64 { self.bytes } else { room as usize / 4 * 4 }
    }

    #[inline]
    fn address(self, resource: Resource, length: usize) -> Address {
        let base = resource.base + self.scalar_offset;
        let Some(element_bytes) = resource.swizzle else {
            let address = base + self.index * resource.stride + u64::from(self.offset as u32);
            return if length == self.bytes {
                Address::Global(address)
            } else {
                Address::Partly { address, length }
            };
        };
        if length < self.bytes {
            return Address::NOWHERE;
        }
        let lanes = resource.index_stride;
        let in_group = self.index % u64::from(lanes);
        let start =
            base + (self.index - in_group) * resource.stride + in_group * u64::from(element_bytes);
        Address::Swizzled(Swizzled { start, offset: self.offset as u32, element_bytes, lanes })
    }
}

/// The operands are the data, the index and offset, the descriptor and the scalar offset. A load into LDS
/// has no data.
pub(super) fn plan(decoded: &Decoded, name: &str) -> Option<Action> {
    let transfer = Transfer::named(name, decoded)?;
    let count = decoded.operands.len();
    let vector = decoded.place(count.checked_sub(3)?)?;
    let Place::Scalars { first: descriptor, count: 4 } = decoded.place(count - 2)? else {
        return None;
    };
    let scalar_offset = decoded.place(count - 1)?;
    let modifiers = decoded.modifiers;
    let family = decoded.family;
    let destination = decoded.has_destination().then_some(0);
    Move::new(transfer, decoded, destination, 0)?.at(move |registers, lane| {
        let resource = Resource::read(registers, descriptor, family);
        let words = vector.in_lane(registers, lane);
        let (index, offset) = match (modifiers.has_idxen, modifiers.has_offen) {
            (true, true) => (words as u32, (words >> 32) as u32),
            (true, false) => (words as u32, 0),
            (false, true) => (0, words as u32),
            (false, false) => (0, 0),
        };
        let request = Request {
            index: u64::from(index) + if resource.adds_lane { lane as u64 } else { 0 },
            offset: u64::from(offset) + u64::from(modifiers.offset as u32),
            scalar_offset: scalar_offset.get(registers),
            bytes: transfer.bytes(),
        };
        let check = resource.check(family, modifiers.has_idxen);
        Ok(request.address(resource, request.length_within(resource, check, family)))
    })
}

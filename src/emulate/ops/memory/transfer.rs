//! What moves between registers and memory, whichever kind of memory that is.

use super::address::Address;
use super::atomic::Atomic;
use crate::emulate::fault::Outcome;
use crate::emulate::ops::decoded::Decoded;
use crate::emulate::ops::place::Place;
use crate::emulate::ops::{Action, action};
use crate::emulate::registers::{M0, MOST_LANES, Registers, each_lane};
use crate::emulate::wave::Context;
use crate::isa::Half;

/// The most that one lane of a vector instruction moves.
const MOST_BYTES: usize = 16;

/// The size of what is loaded or stored.
#[derive(Clone, Copy, Debug)]
pub(super) struct Data {
    pub bytes: usize,
    pub is_signed: bool,
    /// The half of the register, if the other is left alone.
    pub half: Option<Half>,
}

impl Data {
    /// Reads the end of a name, such as `ubyte_d16_hi` or `b64`.
    pub fn named(name: &str) -> Option<Self> {
        let (size, half) = match name.split_once('_') {
            None => (name, None),
            Some((size, "d16")) => (size, Some(Half::Low)),
            Some((size, "d16_hi")) => (size, Some(Half::High)),
            Some(_) => return None,
        };
        let bytes = match size {
            "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
            "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
            "dword" | "b32" => 4,
            "dwordx2" | "b64" => 8,
            "dwordx3" | "b96" => 12,
            "dwordx4" | "b128" => 16,
            "dwordx8" => 32,
            "dwordx16" => 64,
            _ => return None,
        };
        Some(Self { bytes, is_signed: matches!(size, "sbyte" | "sshort" | "i8" | "i16"), half })
    }

    pub fn words(self) -> usize {
        self.bytes.div_ceil(4)
    }

    /// A word of what was loaded, with zeros or its sign above it if it is shorter.
    #[inline]
    pub fn extended(self, word: [u8; 4]) -> u32 {
        let word = u32::from_le_bytes(word);
        match (self.bytes, self.is_signed) {
            (1, true) => word as i8 as u32,
            (2, true) => word as i16 as u32,
            _ => word,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Transfer {
    Load(Data),
    Store(Data),
    Atomic(Atomic),
    /// From memory to LDS, without registers.
    LoadIntoLds(Data),
}

impl Transfer {
    /// Reads the name of a flat, buffer or scalar instruction, after the kind of memory.
    pub fn named(name: &str, decoded: &Decoded) -> Option<Self> {
        match name.split_once('_')? {
            ("store", data) => Data::named(data).map(Self::Store),
            ("atomic", operation) => Atomic::in_memory(operation).map(Self::Atomic),
            ("load", data) => {
                let plain = data.trim_start_matches("lds_").trim_end_matches("_lds");
                let goes_to_lds = plain != data || decoded.modifiers.goes_to_lds;
                Data::named(plain).map(if goes_to_lds { Self::LoadIntoLds } else { Self::Load })
            }
            _ => None,
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Load(data) | Self::Store(data) | Self::LoadIntoLds(data) => data.bytes,
            Self::Atomic(atomic) => atomic.bytes,
        }
    }
}

/// A transfer with its registers. Each number is the first row of an operand.
#[derive(Clone, Copy, Debug)]
pub(super) enum Move {
    Load {
        data: Data,
        destination: usize,
        zeroes_other_half: bool,
    },
    Store {
        data: Data,
        source: usize,
    },
    Atomic {
        atomic: Atomic,
        sources: [Place; 2],
        destination: Option<usize>,
    },
    /// The offset is added to the address in LDS as well as to that in memory.
    LoadIntoLds {
        data: Data,
        offset: i32,
    },
}

impl Move {
    /// The numbers are the places in the text of the destination and of the data.
    pub fn new(
        transfer: Transfer,
        decoded: &Decoded,
        destination: Option<usize>,
        source: usize,
    ) -> Option<Self> {
        Some(match transfer {
            Transfer::Load(data) => Self::Load {
                data,
                destination: decoded.first_of_rows(destination?, data.words())?,
                zeroes_other_half: decoded.processor.has_ecc,
            },
            Transfer::Store(data) => {
                Self::Store { data, source: decoded.first_of_rows(source, data.words())? }
            }
            Transfer::LoadIntoLds(data) => {
                Self::LoadIntoLds { data, offset: decoded.modifiers.offset }
            }
            Transfer::Atomic(atomic) => {
                let destination = match destination {
                    Some(index) => Some(decoded.first_of_rows(index, atomic.bytes / 4)?),
                    None => None,
                };
                Self::Atomic {
                    atomic,
                    sources: atomic.sources_in(decoded.place(source)?),
                    destination,
                }
            }
        })
    }

    /// The action that does it in each active lane, from the lowest up.
    pub fn at(
        self,
        address_of: impl Fn(&Registers, usize) -> Outcome<Address> + Send + Sync + 'static,
    ) -> Option<Action> {
        action(move |context| {
            let mut addresses = [Address::NOWHERE; MOST_LANES];
            let registers = context.registers();
            for lane in each_lane(registers.exec()) {
                addresses[lane] = address_of(registers, lane)?;
            }
            self.run(context, &addresses)
        })
    }

    pub fn run(self, context: &mut Context<'_>, addresses: &[Address; MOST_LANES]) -> Outcome {
        for lane in each_lane(context.registers().exec()) {
            self.run_in(context, lane, addresses[lane])?;
        }
        Ok(())
    }

    #[inline]
    fn run_in(self, context: &mut Context<'_>, lane: usize, address: Address) -> Outcome {
        let mut words = [[0; 4]; MOST_BYTES / 4];
        match self {
            Self::Load { data, destination, zeroes_other_half } => {
                address.load(context, &mut words.as_flattened_mut()[..data.bytes])?;
                let rows = &mut context.registers().rows[destination..][..data.words()];
                for (row, word) in rows.iter_mut().zip(words) {
                    let value = data.extended(word);
                    let old = if zeroes_other_half { 0 } else { row[lane] };
                    row[lane] = match data.half {
                        None => value,
                        Some(Half::Low) => old & 0xffff_0000 | value & 0xffff,
                        Some(Half::High) => value << 16 | old & 0xffff,
                    };
                }
            }
            Self::Store { data, source } => {
                let rows = &context.registers().rows[source..][..data.words()];
                let shift = if data.half == Some(Half::High) { 16 } else { 0 };
                for (row, word) in rows.iter().zip(&mut words) {
                    *word = (row[lane] >> shift).to_le_bytes();
                }
                address.store(context, &words.as_flattened()[..data.bytes])?;
            }
            Self::Atomic { atomic, sources, destination } => {
                let sources = sources.map(|source| source.in_lane(context.registers(), lane));
                let old = atomic.apply(context, address, sources)?;
                if let Some(destination) = destination {
                    for word in 0..atomic.bytes / 4 {
                        context.registers().rows[destination + word][lane] =
                            (old >> (32 * word)) as u32;
                    }
                }
            }
            Self::LoadIntoLds { data, offset } => {
                address.load(context, &mut words.as_flattened_mut()[..data.bytes])?;
                words[0] = data.extended(words[0]).to_le_bytes();
                // Each lane has a word of LDS, or four if it loads more than one.
                let stride = if data.bytes > 4 { 16 } else { 4 };
                let start = context.registers().scalars[M0].wrapping_add_signed(offset);
                let target = start.wrapping_add(lane as u32 * stride);
                let bytes = words[..data.words()].as_flattened();
                if context.shared.lds_window.is_some() {
                    return Address::Lds(target).store(context, bytes);
                }
                let arriving = context.shared.lds.store_arriving(target, bytes)?;
                context.traffic.arriving.push(arriving);
            }
        }
        Ok(())
    }
}

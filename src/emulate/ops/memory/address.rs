//! Where one lane's access goes, in any kind of memory.

use std::ops::Range;

use crate::emulate::fault::{Cause, Outcome, Reach, Verb};
use crate::emulate::memory::Scratch;
use crate::emulate::wave::Context;

#[derive(Clone, Copy, Debug)]
pub(super) enum Address {
    Global(u64),
    /// Only the first `length` bytes are within the buffer. The rest read as 0 and are not written.
    Partly {
        address: u64,
        length: usize,
    },
    Lds(u32),
    /// In memory whose elements are interleaved with those of other lanes.
    Swizzled(Swizzled),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Swizzled {
    /// The address of the lane's first element.
    pub start: u64,
    /// Counted through the lane's own elements.
    pub offset: u32,
    pub element_bytes: u32,
    /// How many lanes are interleaved.
    pub lanes: u32,
}

impl Swizzled {
    /// The address of each part of an access that lies in one element, and its place in the access.
    fn pieces(self, length: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
        let mut done = 0;
        std::iter::from_fn(move || {
            if done == length {
                return None;
            }
            let offset = self.offset.wrapping_add(done as u32);
            let in_element = offset % self.element_bytes;
            let distance =
                u64::from(offset - in_element) * u64::from(self.lanes) + u64::from(in_element);
            let piece = done..length.min(done + (self.element_bytes - in_element) as usize);
            done = piece.end;
            Some((self.start.wrapping_add(distance), piece))
        })
    }
}

impl Address {
    pub const NOWHERE: Self = Self::Partly { address: 0, length: 0 };

    #[inline]
    pub fn load(self, context: &mut Context<'_>, bytes: &mut [u8]) -> Outcome {
        match self {
            Self::Global(address) => load_global(context, address, bytes),
            Self::Partly { address, length } => {
                bytes[length..].fill(0);
                if length == 0 {
                    Ok(())
                } else {
                    load_global(context, address, &mut bytes[..length])
                }
            }
            Self::Lds(address) => {
                self.enter_lds(context, Verb::Reads, bytes.len())?;
                match context.shared.lds_window {
                    None => context.shared.lds.load(address, bytes),
                    Some(start) => context.global.load(start + u64::from(address), bytes),
                }
            }
            Self::Swizzled(swizzled) => {
                for (address, piece) in swizzled.pieces(bytes.len()) {
                    load_global(context, address, &mut bytes[piece])?;
                }
                Ok(())
            }
        }
    }

    #[inline]
    pub fn store(self, context: &mut Context<'_>, bytes: &[u8]) -> Outcome {
        match self {
            Self::Global(address) => store_global(context, address, bytes),
            Self::Partly { length: 0, .. } => Ok(()),
            Self::Partly { address, length } => store_global(context, address, &bytes[..length]),
            Self::Lds(address) => {
                self.enter_lds(context, Verb::Writes, bytes.len())?;
                match context.shared.lds_window {
                    None => context.shared.lds.store(address, bytes),
                    Some(start) => context.global.store(start + u64::from(address), bytes),
                }
            }
            Self::Swizzled(swizzled) => {
                for (address, piece) in swizzled.pieces(bytes.len()) {
                    store_global(context, address, &bytes[piece])?;
                }
                Ok(())
            }
        }
    }

    #[inline]
    fn enter_lds(self, context: &mut Context<'_>, verb: Verb, bytes: usize) -> Outcome {
        context.traffic.went_to_lds = true;
        if context.shared.aligns_lds && bytes > 4 {
            self.check_aligned(verb, bytes)
        } else {
            Ok(())
        }
    }

    /// Fails unless it is a multiple of the size, rounded up to a power of two.
    pub fn check_aligned(self, verb: Verb, bytes: usize) -> Outcome {
        let address = match self {
            Self::Global(address) | Self::Partly { address, .. } => address,
            Self::Lds(address) | Self::Swizzled(Swizzled { offset: address, .. }) => address.into(),
        };
        if !address.is_multiple_of(bytes.next_power_of_two() as u64) {
            return Err(Cause::Misaligned(Reach { verb, address, bytes }).into());
        }
        Ok(())
    }
}

#[inline]
fn load_global(context: &mut Context<'_>, address: u64, bytes: &mut [u8]) -> Outcome {
    context.traffic.went_to_memory = true;
    if Scratch::has_address(address) {
        return context.wave.scratch.load(address, bytes);
    }
    context.global.load(address, bytes)
}

#[inline]
fn store_global(context: &mut Context<'_>, address: u64, bytes: &[u8]) -> Outcome {
    context.traffic.went_to_memory = true;
    context.shared.stores += 1;
    if Scratch::has_address(address) {
        return context.wave.scratch.store(address, bytes);
    }
    context.global.store(address, bytes)
}

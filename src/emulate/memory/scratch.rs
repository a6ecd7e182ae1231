//! One wave's scratch memory. The words of its lanes are interleaved: all their first words come first.

use std::ops::Range;

use super::SCRATCH;
use crate::emulate::fault::{Cause, Outcome, Reach, Verb};
use crate::emulate::junk;

/// No work-group's scratch memory is larger than this, since its waves' offsets have 32 bits.
const EXTENT: u64 = 1 << 32;

#[derive(Clone, Debug, Default)]
pub(crate) struct Scratch {
    /// Where it starts.
    pub address: u64,
    bytes_per_lane: usize,
    lanes: usize,
    /// As far as the wave has reached. A stack is seldom used to its end.
    bytes: Vec<u8>,
}

impl Scratch {
    /// That of the wave with this number in its work-group.
    pub fn new(wave: u32, bytes_per_lane: u32, lanes: usize) -> Self {
        let offset = u64::from(wave) * u64::from(bytes_per_lane) * lanes as u64;
        let bytes_per_lane = bytes_per_lane as usize;
        Self { address: SCRATCH + offset, bytes_per_lane, lanes, bytes: Vec::new() }
    }

    /// Whether an address is in the scratch memory of any wave, or would be if that were large enough.
    #[inline]
    pub fn has_address(address: u64) -> bool {
        address.wrapping_sub(SCRATCH) < EXTENT
    }

    pub fn load(&mut self, address: u64, bytes: &mut [u8]) -> Outcome {
        let range = self.reach(Reach { verb: Verb::Reads, address, bytes: bytes.len() })?;
        bytes.copy_from_slice(&self.bytes[range]);
        Ok(())
    }

    pub fn store(&mut self, address: u64, bytes: &[u8]) -> Outcome {
        let range = self.reach(Reach { verb: Verb::Writes, address, bytes: bytes.len() })?;
        self.bytes[range].copy_from_slice(bytes);
        Ok(())
    }

    fn reach(&mut self, reach: Reach) -> Outcome<Range<usize>> {
        let start = reach.address.wrapping_sub(self.address);
        let end = start.saturating_add(reach.bytes as u64);
        if end > (self.bytes_per_lane * self.lanes) as u64 {
            return Err(Cause::OutsideScratch { reach, size: self.bytes_per_lane }.into());
        }
        let old_length = self.bytes.len();
        if end as usize > old_length {
            self.bytes.resize((end as usize).next_multiple_of(4 * self.lanes), 0);
            junk::fill(&mut self.bytes[old_length..], old_length);
        }
        Ok(start as usize..end as usize)
    }
}

//! A work-group's local data share.

use std::ops::Range;

use crate::emulate::fault::{Cause, Outcome, Reach, Verb};
use crate::emulate::junk;

/// Outside LDS, a GPU reads 0 and writes nothing. That is nearly always a mistake, but Tensile's kernels use the
/// start of this range to clear registers, and to drop the stores of lanes that have no part of a tile.
const DELIBERATELY_OUTSIDE: Range<u32> = 0xf0_0000..0x100_0000;

#[derive(Clone, Debug)]
pub(crate) struct Lds {
    bytes: Vec<u8>,
    /// How many stores it has had.
    pub changes: u64,
    /// For each word, how many loads from memory have yet to write it. Empty until there is such a load.
    arriving: Vec<u16>,
}

impl Lds {
    pub fn new(size: usize) -> Self {
        let mut bytes = vec![0; size];
        junk::fill(&mut bytes, 0);
        Self { bytes, changes: 0, arriving: Vec::new() }
    }

    #[inline]
    pub fn is_deliberately_outside(address: u32) -> bool {
        DELIBERATELY_OUTSIDE.contains(&address)
    }

    #[inline]
    pub fn load(&self, address: u32, bytes: &mut [u8]) -> Outcome {
        let reach = Reach { verb: Verb::Reads, address: address.into(), bytes: bytes.len() };
        if Self::is_deliberately_outside(address) {
            bytes.fill(0);
            return Ok(());
        }
        let range = self.range(reach)?;
        if !self.arriving.is_empty() && self.arriving[words(&range)].iter().any(|&loads| loads > 0)
        {
            return Err(Cause::LdsInFlight { reach }.into());
        }
        bytes.copy_from_slice(&self.bytes[range]);
        Ok(())
    }

    #[inline]
    pub fn store(&mut self, address: u32, bytes: &[u8]) -> Outcome {
        if Self::is_deliberately_outside(address) {
            return Ok(());
        }
        let reach = Reach { verb: Verb::Writes, address: address.into(), bytes: bytes.len() };
        let range = self.range(reach)?;
        self.bytes[range].copy_from_slice(bytes);
        self.changes += 1;
        Ok(())
    }

    /// Stores what a load from memory brings. Nobody may read the words that it returns until they are
    /// given to [`release`](Self::release).
    pub fn store_arriving(&mut self, address: u32, bytes: &[u8]) -> Outcome<Range<usize>> {
        if Self::is_deliberately_outside(address) {
            return Ok(0..0);
        }
        self.store(address, bytes)?;
        self.arriving.resize(self.bytes.len().div_ceil(4), 0);
        let words = words(&(address as usize..address as usize + bytes.len()));
        for loads in &mut self.arriving[words.clone()] {
            *loads = loads.saturating_add(1);
        }
        Ok(words)
    }

    pub fn release(&mut self, held: &[Range<usize>]) {
        for words in held {
            for loads in &mut self.arriving[words.clone()] {
                *loads = loads.saturating_sub(1);
            }
        }
    }

    #[inline]
    fn range(&self, reach: Reach) -> Outcome<Range<usize>> {
        let size = self.bytes.len();
        if reach.address + reach.bytes as u64 > size as u64 {
            return Err(Cause::OutsideLds { reach, size }.into());
        }
        Ok(reach.address as usize..reach.address as usize + reach.bytes)
    }
}

fn words(bytes: &Range<usize>) -> Range<usize> {
    bytes.start / 4..bytes.end.div_ceil(4)
}

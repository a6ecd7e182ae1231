//! Room for the sources and results of one vector operation, in all lanes. It is kept from one instruction
//! to the next, since clearing it would take longer than most of them do.

use super::float::Mode;
use super::registers::{Lanes, MOST_LANES, joined};

/// The most parameters that a formula has.
pub(crate) const MOST_PARAMETERS: usize = 5;

/// A value of up to 64 bits in each lane. `high` means nothing for a narrower one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Column {
    pub low: Lanes,
    pub high: Lanes,
}

impl Column {
    const ZERO: Self = Self { low: [0; MOST_LANES], high: [0; MOST_LANES] };

    #[inline(always)]
    pub fn wide(&self, lane: usize) -> u64 {
        joined(self.low[lane], self.high[lane])
    }

    #[inline(always)]
    pub fn set_wide(&mut self, lane: usize, value: u64) {
        self.low[lane] = value as u32;
        self.high[lane] = (value >> 32) as u32;
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Batch {
    /// One for each parameter of the formula.
    pub sources: [Column; MOST_PARAMETERS],
    pub result: Column,
    /// A carry or a comparison's result, as 0 or 1.
    pub flags: Lanes,
    pub lanes: usize,
    /// The lanes whose results are kept.
    pub active: u64,
    pub mode: Mode,
    pub is_clamped: bool,
}

impl Default for Batch {
    fn default() -> Self {
        Self {
            sources: [Column::ZERO; MOST_PARAMETERS],
            result: Column::ZERO,
            flags: [0; MOST_LANES],
            lanes: 0,
            active: 0,
            mode: Mode::default(),
            is_clamped: false,
        }
    }
}

/// A packed or dual instruction computes both of its halves before it writes either.
pub(crate) type Batches = [Batch; 2];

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
    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        View { low: &self.low, high: &self.high }
    }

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

impl Default for Column {
    fn default() -> Self {
        Self { low: [0; MOST_LANES], high: [0; MOST_LANES] }
    }
}

/// The words of a source, in a column or still in their register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct View<'a> {
    pub low: &'a Lanes,
    pub high: &'a Lanes,
}

/// One for each parameter of a formula.
pub(crate) type Views<'a> = [View<'a>; MOST_PARAMETERS];

/// What a formula gives, and the settings that it runs with.
#[derive(Clone, Debug)]
pub(crate) struct Batch {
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
            result: Column::default(),
            flags: [0; MOST_LANES],
            lanes: 0,
            active: 0,
            mode: Mode::default(),
            is_clamped: false,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Batches {
    pub sources: [Column; MOST_PARAMETERS],
    /// A packed or dual instruction computes both of its halves before it writes either.
    pub parts: [Batch; 2],
}

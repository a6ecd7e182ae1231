//! Putting one thing after another, in memory or in the file, as it was put before.

/// The page size of lld's AMDGPU target.
pub(super) const PAGE: u64 = 4096;

/// Where the last thing ended, and where it ends now.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor {
    pub old: u64,
    pub new: u64,
}

impl Cursor {
    pub fn at(place: u64) -> Self {
        Self { old: place, new: place }
    }

    pub fn has_moved(self) -> bool {
        self.old != self.new
    }

    /// The new place of the next thing, which was at `old`. A gap before it stays, unless its alignment
    /// explains that gap.
    pub fn follow(self, old: u64, alignment: u64) -> u64 {
        let gap = old - self.old;
        let lowest = if gap < alignment { self.new } else { self.new + gap };
        congruent(lowest, old, alignment)
    }
}

/// The first number from `lowest` on that equals `model` modulo `alignment`, a power of two.
pub(super) fn congruent(lowest: u64, model: u64, alignment: u64) -> u64 {
    lowest + (model.wrapping_sub(lowest) & (alignment - 1))
}

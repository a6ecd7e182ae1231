//! Finds each old instruction in the new code.
//!
//! Fillers aside, the new code must be the old instructions in their order, each with its markers or
//! as a far jump, and nothing else.

use std::collections::HashSet;
use std::ops::Range;

use super::{Fault, Line, Listing, Marking, Tally, addresses};

/// Padding is only ever there to reach a multiple of at least this.
const LEAST_ALIGNMENT: u64 = 16;

/// What became of an old instruction, by indexes in the new listing.
pub struct Pair {
    pub own: usize,
    /// It with its markers, or the whole of a far jump.
    pub group: Range<usize>,
}

pub struct Pairing<'a> {
    pub old: &'a Listing,
    pub new: &'a Listing,
    /// One for each old instruction, and one for the end. A filler has none.
    pub pairs: Vec<Option<Pair>>,
}

impl<'a> Pairing<'a> {
    pub fn of(
        old: &'a Listing,
        new: &'a Listing,
        marking: Marking,
        tally: &mut Tally,
    ) -> Result<Self, Fault> {
        let mut adders = HashSet::new();
        let mut pairs = Vec::new();
        let mut cursor = Cursor { listing: new, next: 0 };
        let mut gap_start = 0;
        for (index, line) in old.lines.iter().enumerate() {
            if line.is_filler() {
                pairs.push(None);
                continue;
            }
            let address = line.address;
            let old_padding = padding_from(old, gap_start);
            let new_padding = padding_from(new, cursor.next);
            if new_padding > old_padding && follows_padded_branch(new, cursor.next) {
                tally.padded_branches += 1;
            } else if !may_be_padded_so(old, gap_start, new_padding) {
                return Err(Fault::WaitStates { address });
            }
            gap_start = index + 1;

            let start = skip_fillers(new, cursor.next);
            if line.reads_pc() {
                let computed = addresses::compute(old, index);
                adders.extend(computed.ok_or(Fault::ComputedAddress { address })?.steps);
                cursor.take_markers(marking).ok_or(Fault::Marker { address })?;
                tally.sites += 1;
            }
            let own = cursor.take_twin(line, adders.contains(&index));
            let own = own.ok_or(Fault::Instruction { address })?;
            if is_marked(line, marking) {
                cursor.take_markers(marking).ok_or(Fault::Marker { address })?;
                tally.sites += 1;
            }
            pairs.push(Some(Pair { own, group: start..cursor.next }));
        }
        if cursor.take().is_some() {
            return Err(Fault::Instruction { address: old.address_of(old.lines.len()) });
        }
        let end = new.lines.len();
        pairs.push(Some(Pair { own: end, group: end..end }));
        Ok(Self { old, new, pairs })
    }

    /// That of the first old instruction from `index` on that is no filler.
    pub fn pair_from(&self, index: usize) -> &Pair {
        self.pairs[skip_fillers(self.old, index)].as_ref().unwrap()
    }

    /// Whether two addresses are those of the same code or data.
    pub fn is_same_place(&self, old: u64, new: u64) -> bool {
        match self.old.section_at(old) {
            Some(section) if section.name == ".text" => self.is_same_code(old, new),
            Some(section) => self.is_same_offset(&section.name, old, new),
            None => false,
        }
    }

    pub fn is_same_offset(&self, section: &str, old: u64, new: u64) -> bool {
        match (self.old.section_named(section), self.new.section_named(section)) {
            (Some(was), Some(is)) => old.wrapping_sub(was.address) == new.wrapping_sub(is.address),
            _ => false,
        }
    }

    /// Whether a jump to `new` runs what one to `old` did, with the markers that come before it.
    pub fn is_same_code(&self, old: u64, new: u64) -> bool {
        let (Some(old), Some(new)) = (self.old.index_at(old), self.new.index_at(new)) else {
            return false;
        };
        let padding = padding_from(self.old, old);
        let is_padded_alike = padding == padding_from(self.new, new)
            || (padding > 0 && may_be_aligned(self.old, old));
        is_padded_alike && self.pair_from(old).group.start == skip_fillers(self.new, new)
    }
}

/// Either half of a dual instruction counts.
fn is_marked(line: &Line, marking: Marking) -> bool {
    let starts_so = |half: &str| marking.after.iter().any(|start| half.starts_with(start));
    line.text.split(" :: ").any(starts_so)
}

pub fn skip_fillers(listing: &Listing, index: usize) -> usize {
    index + listing.lines[index..].iter().take_while(|line| line.is_filler()).count()
}

/// How many of the fillers from `index` on are padding.
fn padding_from(listing: &Listing, index: usize) -> usize {
    let fillers = &listing.lines[index..skip_fillers(listing, index)];
    fillers.iter().filter(|line| line.is_padding()).count()
}

/// Whether the line before `index` is a branch that padding has taken past the offset 0x3f. If it leads
/// over an aligned loop, its target moves by a whole cache line, or not at all.
fn follows_padded_branch(listing: &Listing, index: usize) -> bool {
    let Some(previous) = listing.lines[..index].last() else { return false };
    listing.misreads_offset_3f && matches!(previous.branch_offset(), Some(0x40..0x58))
}

/// Whether the old padding from `index` on may become so many words. What follows an aligned place
/// must stay, like the `s_nop 0` that gfx11 needs before `s_sendmsg`.
fn may_be_padded_so(old: &Listing, index: usize, new_padding: usize) -> bool {
    if new_padding == padding_from(old, index) || may_be_aligned(old, index) {
        return true;
    }
    (index..skip_fillers(old, index)).any(|filler| {
        let line = &old.lines[filler];
        line.is_padding()
            && line.address.is_multiple_of(LEAST_ALIGNMENT)
            && new_padding >= padding_from(old, filler)
    })
}

/// Whether the padding from `index` on may be for alignment. Elsewhere an `s_nop 0` is a wait state.
fn may_be_aligned(listing: &Listing, index: usize) -> bool {
    let mut last_padding_end = index;
    for filler in index..skip_fillers(listing, index) {
        if listing.lines[filler].is_padding() {
            last_padding_end = filler + 1;
        }
    }
    listing.address_of(last_padding_end).is_multiple_of(LEAST_ALIGNMENT)
}

/// Walks the new instructions that are no fillers.
struct Cursor<'a> {
    listing: &'a Listing,
    next: usize,
}

impl<'a> Cursor<'a> {
    fn take(&mut self) -> Option<&'a Line> {
        let index = skip_fillers(self.listing, self.next);
        let line = self.listing.lines.get(index)?;
        self.next = index + 1;
        Some(line)
    }

    fn take_markers(&mut self, marking: Marking) -> Option<()> {
        for _ in 0..marking.copies {
            if self.take()?.text != marking.marker {
                return None;
            }
        }
        Some(())
    }

    /// Gives the index of the next instruction, if it is `old` but for a distance that it holds.
    fn take_twin(&mut self, old: &Line, adds_to_pc: bool) -> Option<usize> {
        let new = self.take()?;
        let own = self.next - 1;
        if old.branch_target().is_some() {
            if old.words[0] >> 16 != new.words[0] >> 16 {
                self.take_far_jump(new)?;
            }
            return Some(own);
        }
        let is_twin = if adds_to_pc {
            old.mnemonic() == new.mnemonic() && old.operands()[0] == new.operands()[0]
        } else {
            old.words == new.words
        };
        is_twin.then_some(own)
    }

    fn take_far_jump(&mut self, first: &'a Line) -> Option<()> {
        let mut line = if first.branch_target().is_some() { self.take()? } else { first };
        loop {
            match line.mnemonic() {
                "s_setpc_b64" | "s_swappc_b64" | "s_add_pc_i64" => return Some(()),
                "s_getpc_b64" | "s_sext_i32_i16" | "s_add_u32" | "s_addc_u32" | "s_add_co_u32"
                | "s_add_co_ci_u32" | "s_cselect_b32" | "s_cmp_lg_u32" | "s_waitcnt_depctr"
                | "s_wait_alu" => line = self.take()?,
                _ => return None,
            }
        }
    }
}

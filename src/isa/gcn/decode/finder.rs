//! Finding the instructions that have one of some opcodes, without decoding the rest.
//!
//! Every word is tested against a few masks, which the compiler does with vector instructions. A word
//! that passes may still be a literal or an instruction's second half. To tell, it is enough to go
//! back to a word that nothing before it could reach over, which is seldom more than one or two away.

use super::index::Index;
use crate::isa::gcn::Machine;
use crate::isa::gcn::tables::OPCODES;
use crate::isa::gcn::tables::form::Words;
use crate::isa::gcn::text::opcode_set::OpcodeSet;

const MOST_FILTERS: usize = 4;
/// Words that are tested together.
const BLOCK: usize = u32::BITS as usize;
const LONGEST: usize = size_of::<Words>() / 4;

/// Bits that a first word must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Filter {
    value: u32,
    mask: u32,
}

impl Filter {
    /// The narrowest filter that passes what either does.
    fn or(self, other: Self) -> Self {
        let mask = self.mask & other.mask & !(self.value ^ other.value);
        Self { value: self.value & mask, mask }
    }
}

/// A set of opcodes, made ready for one GPU.
#[derive(Debug)]
pub(crate) struct Finder {
    index: &'static Index,
    filters: Vec<Filter>,
    /// A bit for each opcode.
    wanted: Vec<u64>,
}

impl Finder {
    pub fn new(set: &OpcodeSet, machine: Machine) -> Self {
        let filter = |mask: u32, value: u32| Filter { value: value & mask, mask };
        let rows = set.rows().filter(|row| row.is_on(machine));
        let mut filters: Vec<_> =
            rows.map(|row| filter(row.form().mask as u32, row.1 as u32)).collect();
        filters.sort_unstable();
        // Neighbours that share ever fewer of their top bits are merged, until few enough are left.
        for shift in [9, 17, 23, 26, 28, 30] {
            if shift == 9 || filters.len() > MOST_FILTERS {
                filters.dedup_by(|next, kept| {
                    let is_near = (next.value ^ kept.value) >> shift == 0;
                    *kept = if is_near { kept.or(*next) } else { *kept };
                    is_near
                });
            }
        }
        let mut wanted = vec![0; OPCODES.len().div_ceil(64)];
        set.indexes().for_each(|opcode| wanted[opcode / 64] |= 1 << (opcode % 64));
        Self { index: Index::of(machine), filters, wanted }
    }

    /// The offset of each instruction that is in the set.
    pub fn find(&self, code: &[u8]) -> Vec<usize> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the routine needs nothing but AVX2, which this CPU has.
            #[allow(unsafe_code)]
            return unsafe { self.find_with_avx2(code) };
        }
        self.find_anywhere(code)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn find_with_avx2(&self, code: &[u8]) -> Vec<usize> {
        self.find_anywhere(code)
    }

    #[inline(always)]
    pub(crate) fn find_anywhere(&self, code: &[u8]) -> Vec<usize> {
        let words = code.as_chunks().0;
        // `next` is a word where an instruction is known to start.
        let mut found = Vec::new();
        let mut next = 0;
        for (block, words) in words.chunks(BLOCK).enumerate() {
            let mut passing = self.passing(words);
            while passing != 0 {
                let candidate = block * BLOCK + passing.trailing_zeros() as usize;
                passing &= passing - 1;
                next = self.sure_start(code, next, candidate);
                while next <= candidate {
                    let (entry, length) = self.index.at(&code[4 * next..]);
                    if entry.is_some_and(|entry| self.wants(entry.opcode.into())) {
                        found.push(4 * next);
                    }
                    next += length;
                }
            }
        }
        found
    }

    fn wants(&self, opcode: usize) -> bool {
        self.wanted[opcode / 64] >> (opcode % 64) & 1 != 0
    }

    /// A bit for each word that passes a filter.
    #[inline(always)]
    fn passing(&self, words: &[[u8; 4]]) -> u32 {
        let mut last = [[0; 4]; BLOCK];
        let block: &[_; BLOCK] = words.as_array().unwrap_or_else(|| {
            last[..words.len()].copy_from_slice(words);
            &last
        });
        let mut all = 0;
        for filter in &self.filters {
            // An iterator's `fold` is not inlined here, and so is not built for AVX2.
            for (index, word) in block.iter().enumerate() {
                all |= u32::from(u32::from_le_bytes(*word) & filter.mask == filter.value) << index;
            }
        }
        all & u32::MAX >> (BLOCK - words.len())
    }

    /// The last word up to `candidate` that no word from `known` on reaches over, if read as an
    /// instruction. One must start there, whichever of them really are instructions.
    #[inline(always)]
    fn sure_start(&self, code: &[u8], known: usize, candidate: usize) -> usize {
        let mut start = candidate.max(known);
        for earlier in (known..candidate).rev() {
            let rest = &code[4 * earlier..];
            let distance = start - earlier;
            if distance >= LONGEST {
                break;
            } else if self.index.longest_at(rest) > distance && self.index.at(rest).1 > distance {
                start = earlier;
            }
        }
        start
    }
}

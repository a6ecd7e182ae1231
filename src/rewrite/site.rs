//! One rewrite, as the checks see it.

use std::ops::Range;

use super::context::Context;
use super::refusal::Refusal;
use super::replacement::Replacement;
use crate::graph::Body;
use crate::isa::gcn::{Aim, Inst, Lineage};
use crate::isa::{Instruction, Register};
use crate::position::Address;

/// Some instructions of a function, and what would take their place, padding included.
pub(super) struct Site<'a> {
    pub context: &'a Context<'a>,
    /// The indexes of the old instructions.
    pub range: Range<usize>,
    pub old: &'a [Inst],
    pub new: &'a [Inst],
    pub replacement: Replacement<'a>,
    /// For each old instruction, the position of the new one that stands for it, which is its *heir*.
    pub heirs: Vec<Option<usize>>,
    /// By how many bytes the new ones are longer.
    pub growth: usize,
    /// Whether only opcodes are known to change, so that the checks on operands have nothing to find.
    pub keeps_operands: bool,
}

/// An instruction of one side of a site, where it would be if no code before the site moved.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placed<'a> {
    pub position: usize,
    pub address: Address,
    pub inst: &'a Inst,
}

/// Where a branch of a replacement goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Landing {
    /// To this position of the replacement, which may be its end.
    Inside(usize),
    /// To what was at this address.
    At(Address),
}

/// What a new instruction can have in common with the old one that it stands for.
#[derive(Clone, Copy, Debug)]
enum Likeness {
    PlaceAndBits,
    Bits,
    Result,
    Operation,
    Place,
}

impl Likeness {
    const CLOSEST_FIRST: [Self; 5] =
        [Self::PlaceAndBits, Self::Bits, Self::Result, Self::Operation, Self::Place];

    fn holds(self, old: Placed<'_>, new: Placed<'_>) -> bool {
        match self {
            Self::PlaceAndBits => old.is_same_as(new),
            Self::Bits => old.inst.has_bits_of(new.inst),
            Self::Result => {
                named_result(old.inst).is_some() && named_result(old.inst) == named_result(new.inst)
            }
            Self::Operation => old.inst.op() == new.inst.op(),
            Self::Place => old.address == new.address,
        }
    }
}

impl Placed<'_> {
    pub fn instruction(self) -> Instruction {
        Instruction::gcn(self.address, *self.inst)
    }

    fn is_same_as(self, other: Self) -> bool {
        self.address == other.address && self.inst.has_bits_of(other.inst)
    }
}

/// Some instructions, one after another from `start`.
fn place(start: Address, insts: &[Inst]) -> impl Iterator<Item = Placed<'_>> {
    let mut next = start;
    insts.iter().enumerate().map(move |(position, inst)| {
        let address = next;
        next = next.plus(inst.size());
        Placed { position, address, inst }
    })
}

impl<'a> Site<'a> {
    /// `new` has the instructions of `replacement`, and then its padding.
    pub fn new(
        context: &'a Context<'a>,
        range: Range<usize>,
        new: &'a [Inst],
        replacement: Replacement<'a>,
    ) -> Self {
        let old = &context.body().insts[range.clone()];
        let keeps_operands = old.len() == new.len()
            && old.iter().zip(new).all(|(old, new)| new.has_the_parts_of(old));
        let growth = replacement.size().saturating_sub(context.body().size_of(&range));
        let heirs = Vec::new();
        let mut site =
            Self { context, range, old, new, replacement, heirs, growth, keeps_operands };
        site.heirs = site.find_heirs();
        site
    }

    fn find_heirs(&self) -> Vec<Option<usize>> {
        if self.old.len() == 1 && self.new.len() == 1 {
            return vec![Some(0)];
        }
        let mut heirs = vec![None; self.old.len()];
        for (position, lineage) in self.replacement.lineages.iter().enumerate() {
            if let Some(original) = lineage.original {
                heirs[original].get_or_insert(position);
            }
        }
        if !heirs.contains(&None) {
            return heirs;
        }
        for likeness in Likeness::CLOSEST_FIRST {
            for old in self.placed_old() {
                if heirs[old.position].is_some() {
                    continue;
                }
                let mut alike = self.placed_new().filter(|&new| {
                    likeness.holds(old, new) && !heirs.contains(&Some(new.position))
                });
                // Of several writes to one register, the last gives the result.
                let heir =
                    if matches!(likeness, Likeness::Result) { alike.last() } else { alike.next() };
                heirs[old.position] = heir.map(|new| new.position);
            }
        }
        heirs
    }

    pub fn body(&self) -> &'a Body {
        self.context.body()
    }

    pub fn start(&self) -> Address {
        self.body().address_of(self.range.start)
    }

    pub fn grows(&self) -> bool {
        self.growth > 0
    }

    pub fn placed_old(&self) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        place(self.start(), self.old)
    }

    pub fn placed_new(&self) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        place(self.start(), self.new)
    }

    pub fn lineage(&self, position: usize) -> Lineage {
        self.replacement.lineages.get(position).copied().unwrap_or_default()
    }

    /// The new instructions, but for those that are said to be the old ones.
    pub fn made(&self) -> impl Iterator<Item = Placed<'a>> {
        self.placed_new().filter(|new| self.lineage(new.position).original.is_none())
    }

    /// The new instructions, but for those that [were there before](Self::had).
    pub fn changed(&self) -> impl Iterator<Item = Placed<'a>> {
        self.placed_new().filter(|&new| !self.had(new))
    }

    /// The position of the old instruction whose heir it is.
    fn ancestor(&self, new: Placed<'_>) -> Option<usize> {
        self.heirs.iter().position(|&heir| heir == Some(new.position))
    }

    /// Whether it is an old instruction that [stays](Self::survivor).
    pub fn had(&self, new: Placed<'_>) -> bool {
        if !self.grows() {
            return self.had_in_place(new);
        }
        self.ancestor(new).is_some_and(|old| self.old[old].has_bits_of(new.inst))
    }

    /// Whether the very same instruction was in its place.
    pub fn had_in_place(&self, new: Placed<'_>) -> bool {
        self.placed_old().any(|old| old.is_same_as(new))
    }

    /// The new position of an old instruction that stays as it is. Unless the site grows, so that the
    /// function is laid out again, it must also stay where it is.
    pub fn survivor(&self, old: usize) -> Option<usize> {
        let heir = self.heirs[old]?;
        let keeps_place = || size_of(&self.old[..old]) == size_of(&self.new[..heir]);
        let stays = self.old[old].has_bits_of(&self.new[heir]) && (self.grows() || keeps_place());
        if stays { Some(heir) } else { None }
    }

    /// Where a new instruction goes. `None` if it is no branch, or a relocation says where.
    pub fn landing(&self, new: Placed<'_>) -> Result<Option<Landing>, Refusal> {
        let Some(distance) = new.inst.branch_distance() else { return Ok(None) };
        let ancestor = self.ancestor(new);
        if ancestor.is_some_and(|old| self.body().relocation_of(self.range.start + old).is_some()) {
            return Ok(None);
        }
        let old = match self.lineage(new.position).aim {
            Aim::Label(position) => return Ok(Some(Landing::Inside(position))),
            Aim::AsWritten => return self.landing_at(new.address.offset_by(distance)).map(Some),
            Aim::TargetOf(old) => self.range.start + old,
        };
        if let Some(relocation) = self.body().relocation_of(old) {
            return Err(Refusal::ChangesRelocatedField(relocation.address));
        }
        Ok(self.body().instruction(old).branch_target().map(Landing::At))
    }

    /// Where a branch goes whose offset leads to `written`, with the replacement in place. That must be
    /// where one of the old ones went, or an instruction that will be there.
    fn landing_at(&self, written: Address) -> Result<Landing, Refusal> {
        if let Some(new) = self.placed_new().find(|new| new.address == written) {
            return Ok(Landing::Inside(new.position));
        }
        let distance = written.distance_from(self.start()) as isize;
        let new_size = size_of(self.new) as isize;
        if (0..new_size).contains(&distance) {
            return Err(Refusal::StrayBranch(written));
        }
        let target = if distance < 0 { written } else { written.offset_by(-(self.growth as i64)) };
        let was_target =
            self.placed_old().any(|old| old.instruction().branch_target() == Some(target));
        let will_be_there = self.body().index_at(target).is_some_and(|index| {
            self.context.claim_on(index).is_none_or(|claim| claim.range.start == index)
        });
        if was_target || will_be_there {
            Ok(Landing::At(target))
        } else {
            Err(Refusal::StrayBranch(target))
        }
    }
}

fn size_of(insts: &[Inst]) -> usize {
    insts.iter().map(Inst::size).sum()
}

/// Whether one side has an instruction with the very same bits, in any place.
pub(super) fn has(side: &[Inst], inst: &Inst) -> bool {
    side.iter().any(|own| own.has_bits_of(inst))
}

/// The destination that its text names. For an instruction that has one, SCC is only a by-product.
pub(super) fn named_result(inst: &Inst) -> Option<Register> {
    inst.operands().find(|operand| operand.is_written && !operand.is_implicit)?.register()
}

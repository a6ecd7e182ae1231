//! The instructions of a function as they will be, before any has an address.
//!
//! An *index* counts the old instructions, and a *position* the new ones.

use std::ops::Range;

use super::changes::{Changes, Edit};
use crate::graph::Body;
use crate::isa::gcn::Inst;
use crate::position::Address;
use crate::rewrite::site::Landing;

pub(super) struct Draft {
    pub insts: Vec<Inst>,
    /// For each index and for the end, the position that a branch to it lands on. Inside a site, where
    /// none lands, it is the end of the replacement.
    starts: Vec<u32>,
    /// For each index, the position of the instruction that stands for it.
    heirs: Vec<Option<u32>>,
    pub links: Vec<Link>,
    /// Whether instructions may be added and removed.
    pub may_move: bool,
}

/// A field that holds the distance to something.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    /// That of the instruction which has the field.
    pub position: usize,
    pub field: Field,
    pub target: Target,
    /// The index of the old instruction that it comes from, or of the first of its site.
    pub source: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    /// A branch's offset.
    Branch,
    /// A number that is added to the program counter which the instruction at `reader` reads.
    Number { reader: usize, operand: Operand },
}

/// The operand of a scalar instruction that a distance is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    pub place: usize,
    pub is_negated: bool,
    /// What other instructions add to it.
    pub bias: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Target {
    /// So many bytes into the old instruction at this index, or into its replacement.
    Old { index: usize, bytes: usize },
    /// A position inside a replacement.
    New(usize),
    /// What was at this address, outside the function.
    Outside(Address),
}

impl Target {
    pub fn at(body: &Body, address: Address) -> Self {
        match body.index_around(address) {
            Some(index) => {
                Self::Old { index, bytes: address.distance_from(body.address_of(index)) }
            }
            None => Self::Outside(address),
        }
    }
}

/// Instructions to put in the place of some positions. The first of them stands for what was there.
/// With an empty range they go before a position, and a branch to it lands on them.
#[derive(Clone, Debug)]
pub(super) struct Splice {
    pub range: Range<usize>,
    pub insts: Vec<Inst>,
}

impl Splice {
    pub fn before(position: usize, inst: Inst) -> Self {
        Self { range: position..position, insts: vec![inst] }
    }

    pub fn removing(range: Range<usize>) -> Self {
        Self { range, insts: Vec::new() }
    }
}

impl Draft {
    /// It has a link for each branch.
    pub fn new(body: &Body, changes: &Changes) -> Self {
        let mut draft = Self {
            insts: Vec::with_capacity(body.len() + changes.insts.len()),
            starts: Vec::with_capacity(body.len() + 1),
            heirs: Vec::with_capacity(body.len()),
            links: Vec::new(),
            may_move: changes.grow,
        };
        let mut heirs = changes.heirs.iter();
        let mut landings = changes.landings.iter().peekable();
        for Edit { old, new } in &changes.edits {
            draft.keep(body, draft.starts.len()..old.start);
            let start = draft.insts.len();
            while let Some(&(at, landing)) = landings.next_if(|(at, _)| new.contains(at)) {
                let target = match landing {
                    Landing::Inside(position) => Target::New(start + position),
                    Landing::At(address) => Target::at(body, address),
                };
                let position = start + (at - new.start);
                draft.links.push(Link {
                    position,
                    field: Field::Branch,
                    target,
                    source: old.start,
                });
            }
            draft.insts.extend_from_slice(&changes.insts[new.clone()]);
            draft.starts.push(start as u32);
            draft.starts.resize(old.end, draft.insts.len() as u32);
            for heir in heirs.by_ref().take(old.len()) {
                draft.heirs.push(heir.map(|position| (start + position) as u32));
            }
        }
        draft.keep(body, draft.starts.len()..body.len());
        draft.starts.push(draft.insts.len() as u32);
        draft
    }

    fn keep(&mut self, body: &Body, indexes: Range<usize>) {
        let first = self.insts.len();
        let positions = first as u32..(first + indexes.len()) as u32;
        self.starts.extend(positions.clone());
        self.heirs.extend(positions.map(Some));
        self.insts.extend_from_slice(&body.insts[indexes.clone()]);
        for (position, source) in (first..).zip(indexes) {
            // The linker fills in an offset that has a relocation.
            if let Some(distance) = body.insts[source].branch_distance()
                && body.relocation_of(source).is_none()
            {
                let target = Target::at(body, body.address_of(source).offset_by(distance));
                self.links.push(Link { position, field: Field::Branch, target, source });
            }
        }
    }

    /// The position that a branch to the old instruction at `index` lands on.
    pub fn start_of(&self, index: usize) -> usize {
        self.starts[index] as usize
    }

    /// The index of the old instruction, or the first of the site, that a position has come from.
    pub fn owner_of(&self, position: usize) -> usize {
        self.starts.partition_point(|&start| start as usize <= position).saturating_sub(1)
    }

    pub fn heir_of(&self, index: usize) -> Option<usize> {
        self.heirs[index].map(|position| position as usize)
    }

    /// The position of an old instruction that still has its bits.
    pub fn survivor_of(&self, body: &Body, index: usize) -> Option<usize> {
        self.heir_of(index).filter(|&heir| self.insts[heir].has_bits_of(&body.insts[index]))
    }

    /// Makes splices that share no position, and gives where each now starts. A removed instruction must
    /// have no link.
    pub fn splice(&mut self, splices: &[Splice]) -> Vec<usize> {
        if splices.is_empty() {
            return Vec::new();
        }
        let mut order: Vec<usize> = (0..splices.len()).collect();
        order.sort_by_cached_key(|&which| (splices[which].range.start, splices[which].range.end));

        let mut new = Renumbering::default();
        let mut splice_starts = vec![0; splices.len()];
        for which in order {
            new.keep(&self.insts[new.heirs.len()..splices[which].range.start]);
            splice_starts[which] = new.insts.len();
            new.add(&splices[which]);
        }
        new.keep(&self.insts[new.heirs.len()..]);
        new.mark_label();
        self.renumber(new);
        splice_starts
    }

    fn renumber(&mut self, new: Renumbering) {
        for start in &mut self.starts {
            *start = new.labels[*start as usize];
        }
        for heir in &mut self.heirs {
            *heir = heir.and_then(|position| new.heirs[position as usize]);
        }
        let moved = |position: usize| new.heirs[position].unwrap_or(new.labels[position]) as usize;
        for link in &mut self.links {
            link.position = moved(link.position);
            if let Field::Number { reader, .. } = &mut link.field {
                *reader = moved(*reader);
            }
            if let Target::New(position) = &mut link.target {
                *position = new.labels[*position] as usize;
            }
        }
        self.insts = new.insts;
    }
}

/// The instructions after some splices, and what became of each position so far.
#[derive(Default)]
struct Renumbering {
    insts: Vec<Inst>,
    /// Where a branch to it lands.
    labels: Vec<u32>,
    /// Where its instruction is.
    heirs: Vec<Option<u32>>,
}

impl Renumbering {
    /// A branch to the next position lands here, unless something was inserted before it already.
    fn mark_label(&mut self) {
        if self.labels.len() == self.heirs.len() {
            self.labels.push(self.insts.len() as u32);
        }
    }

    fn keep(&mut self, insts: &[Inst]) {
        for &inst in insts {
            self.mark_label();
            self.heirs.push(Some(self.insts.len() as u32));
            self.insts.push(inst);
        }
    }

    fn add(&mut self, splice: &Splice) {
        self.mark_label();
        for position in splice.range.clone() {
            self.mark_label();
            let has_heir = position == splice.range.start && !splice.insts.is_empty();
            self.heirs.push(if has_heir { Some(self.insts.len() as u32) } else { None });
        }
        self.insts.extend_from_slice(&splice.insts);
    }
}

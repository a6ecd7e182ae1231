//! The functions that a kernel of another build leads to, and which of them our object has too.

use std::collections::{BTreeMap, HashMap};

use super::data::{SharedData, Unmatched};
use crate::assembly::checks::runs_past_end;
use crate::assembly::inventory::Inventory;
use crate::assembly::links::{Links, Target};
use crate::error::Result;
use crate::graph::{Function, Opacity};
use crate::isa::gcn::{Inst, Machine};
use crate::position::Address;
use crate::program::Kernel;
use crate::rewrite::{DistanceField, Obscurity};

/// A function of the other build, with what it refers to outside itself.
pub(super) struct Piece<'a> {
    pub function: Kernel<'a>,
    pub machine: Machine,
    pub references: Vec<Reference>,
    pub calls_unknown_code: bool,
    /// Why it would not work at another place, if it would not.
    pub obstacle: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Reference {
    /// That of the instruction which has the field.
    pub offset: usize,
    pub field: DistanceField,
    /// The offset that the distance counts from, less whatever is added to it.
    pub base: i64,
    pub target: Referred,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Referred {
    /// So many bytes into the function of theirs with this index.
    Code { index: usize, offset: usize },
    /// At this address of ours.
    Data(Address),
}

impl Reference {
    /// Writes the distance to the offset `target` into `code`.
    pub fn fill(&self, code: &mut [u8], machine: Machine, target: i64) {
        let inst = Inst::decode(machine, &code[self.offset..]);
        if let Some(filled) = self.field.fill(&inst, target.wrapping_sub(self.base)) {
            code[self.offset..][..filled.size()].copy_from_slice(&filled.bytes()[..filled.size()]);
        }
    }
}

/// Each function is read when it is first needed.
pub(super) struct Pieces<'a> {
    theirs: &'a Inventory<'a>,
    ours: &'a Inventory<'a>,
    data: SharedData<'a>,
    /// By their indexes among the other build's functions.
    pub read: BTreeMap<usize, Piece<'a>>,
    /// The address of our function that does the same as each, if we have one.
    pub twins: HashMap<usize, Address>,
}

impl<'a> Pieces<'a> {
    /// Reads the functions with these indexes, and all that they lead to.
    pub fn of(
        kernels: Vec<usize>,
        theirs: &'a Inventory<'a>,
        ours: &'a Inventory<'a>,
        is_replaced: impl Fn(Kernel<'_>) -> bool,
    ) -> Result<Self> {
        let data = SharedData::of(&theirs.names, &ours.names);
        let mut pieces = Self { theirs, ours, data, read: BTreeMap::new(), twins: HashMap::new() };
        let mut pending = kernels;
        let mut has_all_helpers = false;
        while let Some(index) = pending.pop() {
            if pieces.read.contains_key(&index) {
                continue;
            }
            let piece = pieces.read_one(theirs.functions[index])?;
            pending.extend(piece.callees());
            if piece.calls_unknown_code && !has_all_helpers {
                has_all_helpers = true;
                pending.extend(pieces.their_helpers());
            }
            pieces.read.insert(index, piece);
        }
        pieces.find_twins(is_replaced);
        Ok(pieces)
    }

    pub fn their_helpers(&self) -> impl Iterator<Item = usize> + use<'a> {
        let functions = &self.theirs.functions;
        (0..functions.len()).filter(|&index| functions[index].is_helper())
    }

    fn read_one(&mut self, function: Kernel<'a>) -> Result<Piece<'a>> {
        let graph = Function::lift(function)?;
        let links = Links::of(function, &graph, &self.theirs.names);
        let mut piece = Piece {
            function,
            machine: graph.body.machine,
            references: Vec::new(),
            calls_unknown_code: graph.unknown_destinations().next().is_some(),
            obstacle: obstacle(&graph, &links),
        };
        for (&index, link) in &links.by_index {
            let Target::Outside(address) = link.target else { continue };
            let Some(reader) = &link.reader else {
                piece.obstacle = Some(format!("its `{}` leaves it", graph.body.instruction(index)));
                continue;
            };
            match self.referred(function, address) {
                Ok(target) => piece.references.push(Reference {
                    offset: graph.body.offset_of(index),
                    field: link.field,
                    base: reader.end as i64 - link.addend,
                    target,
                }),
                Err(what) => {
                    piece.obstacle =
                        Some(format!("it uses {what}, which this build lacks or has otherwise"));
                }
            }
        }
        Ok(piece)
    }

    fn referred(&mut self, user: Kernel<'_>, address: Address) -> Result<Referred, Unmatched> {
        let functions = &self.theirs.functions;
        let offset = user.function.code.start.wrapping_add(address.distance_from(user.address()));
        let index = functions.partition_point(|own| own.function.code.end <= offset);
        if let Some(function) = functions.get(index)
            && address.distance_from(function.address()) < function.code().len()
        {
            return Ok(Referred::Code { index, offset: address.distance_from(function.address()) });
        }
        self.data.counterpart(address).map(Referred::Data)
    }

    /// Starts from every pair of the same name, and drops those that differ until none does. A function of
    /// ours that is itself replaced stands for no other.
    fn find_twins(&mut self, is_replaced: impl Fn(Kernel<'_>) -> bool) {
        let mut by_name = HashMap::new();
        for &function in &self.ours.functions {
            by_name.insert(self.ours.name_of(function), function);
        }
        let mut candidates = BTreeMap::new();
        for &index in self.read.keys() {
            if let Some(&ours) = by_name.get(self.theirs.names.of_function(index))
                && !is_replaced(ours)
            {
                self.twins.insert(index, ours.address());
                candidates.insert(index, ours);
            }
        }
        loop {
            let count = candidates.len();
            candidates.retain(|index, ours| self.is_same(&self.read[index], *ours));
            self.twins.retain(|index, _| candidates.contains_key(index));
            if candidates.len() == count {
                return;
            }
        }
    }

    /// Whether `piece` would have the bytes of `ours` at its place.
    fn is_same(&self, piece: &Piece<'_>, ours: Kernel<'_>) -> bool {
        let mut code = piece.function.code().to_vec();
        for reference in &piece.references {
            let Some(target) = self.address_of(reference.target) else { return false };
            reference.fill(&mut code, piece.machine, target.distance_from(ours.address()) as i64);
        }
        piece.obstacle.is_none() && code == ours.code()
    }

    /// `None` for a function that we do not have.
    pub fn address_of(&self, target: Referred) -> Option<Address> {
        match target {
            Referred::Code { index, offset } => Some(self.twins.get(&index)?.plus(offset)),
            Referred::Data(address) => Some(address),
        }
    }
}

impl Piece<'_> {
    pub fn callees(&self) -> impl Iterator<Item = usize> {
        self.references.iter().filter_map(|reference| match reference.target {
            Referred::Code { index, .. } => Some(index),
            Referred::Data(_) => None,
        })
    }
}

fn obstacle(function: &Function, links: &Links) -> Option<String> {
    let body = &function.body;
    if !body.relocations.is_empty() {
        return Some("a linker has yet to fill in its code; link both builds".into());
    }
    // Wherever a jump goes, the code has its address from elsewhere.
    let is_jump = matches!(function.opacity(), Some(Opacity::UnknownJump(_)));
    if let Some(obscurity) = Obscurity::of(function)
        && (!is_jump || !function.findings.pc_uses.escapes.is_empty())
    {
        return Some(obscurity.to_string());
    }
    if let Some(loose) = links.loose {
        return Some(format!("its `{loose}` leads out of it by a number that cannot be changed"));
    }
    for (&index, spans) in &function.findings.pc_uses.offsets {
        if spans.iter().any(|span| body.contains(span.from) != body.contains(span.to)) {
            return Some(format!(
                "its `{}` counts on what lies around it",
                body.instruction(index)
            ));
        }
    }
    runs_past_end(function).map(|_| "it runs on into the code after it".into())
}

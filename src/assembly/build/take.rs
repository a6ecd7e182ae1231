//! The kernels of another build, as drafts for our object.

use std::collections::{BTreeMap, HashSet};

use super::helpers::{Pieces, Reference, Referred};
use crate::assembly::draft::{Draft, moves_of, refusal_of};
use crate::assembly::inventory::Inventory;
use crate::assembly::labels::{Labels, Role};
use crate::assembly::links::Links;
use crate::assembly::settings::descriptor_of;
use crate::container::{Descriptor, Entries, EntryChange, Moves, S_NOP_0};
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Function;
use crate::port::{check_metadata, check_target};
use crate::program::{Kernel, Object};
use crate::rewrite::{OutsideLink, Substitute};

const WORD: usize = 4;
/// Compilers align loops to a cache line, so a copied helper keeps its place in one.
const CACHE_LINE: usize = 64;
/// From this version on, the hidden arguments and what the code takes from them are laid out alike.
const NEWEST_CONVENTION: u8 = 5;

pub(in crate::assembly) struct OtherBuild<'a> {
    pub theirs: &'a Inventory<'a>,
    pub ours: &'a Inventory<'a>,
}

struct Descriptors {
    ours: Descriptor,
    theirs: Descriptor,
}

impl<'a> OtherBuild<'a> {
    /// `pairs` has each kernel of ours with the one that is to take its place.
    pub fn drafts(&self, pairs: &[(Kernel<'a>, Kernel<'a>)]) -> Result<Vec<Draft<'a>>> {
        self.check_objects()?;
        let their_entries = entries_of(self.theirs.object)?;
        let our_entries = entries_of(self.ours.object)?;
        if !their_entries.formats.iter().all(|format| our_entries.formats.contains(format)) {
            let message = "the other build has other formats for `printf`, or numbers them otherwise; replace the whole object";
            return Err(Error::new(ErrorKind::Refused, message));
        }

        let kernels = pairs.iter().map(|&(_, theirs)| self.theirs.index_of(theirs)).collect();
        let replaced: HashSet<usize> =
            pairs.iter().map(|(ours, _)| ours.function.code.start).collect();
        let is_replaced = |function: Kernel<'_>| replaced.contains(&function.function.code.start);
        let pieces = Pieces::of(kernels, self.theirs, self.ours, is_replaced)?;

        let mut drafts = Vec::new();
        for &(old, new) in pairs {
            let Descriptors { ours, theirs } = self.check_kernels(old, new)?;
            let name = old.name().as_bytes();
            let entry = their_entries.kernels.get(name);
            let mut descriptor = None;
            if !theirs.has_settings_of(&ours) || entry != our_entries.kernels.get(name) {
                let change =
                    entry.cloned().map_or(EntryChange::Values(Vec::new()), EntryChange::Whole);
                descriptor = Some((theirs, change));
            }
            let code = self.code_of(old, new, &pieces)?;
            let machine = pieces.read[&self.theirs.index_of(new)].machine;
            let index = self.ours.index_of(old);
            drafts.push(Draft { index, old, machine, code, descriptor, text: None });
        }
        Ok(drafts)
    }

    fn check_objects(&self) -> Result<()> {
        let ours = self.ours.object;
        let theirs = self.theirs.object;
        check_target(ours, theirs)?;
        let [our_version, their_version] = [ours, theirs].map(Object::code_object_version);
        if our_version.min(Some(NEWEST_CONVENTION)) == their_version.min(Some(NEWEST_CONVENTION)) {
            return Ok(());
        }
        let message = format!(
            "the other build is not of code object version {}, so its kernels get their hidden arguments otherwise; build it with that version",
            our_version.unwrap_or(0)
        );
        Err(Error::new(ErrorKind::Refused, message))
    }

    fn check_kernels(&self, old: Kernel<'_>, new: Kernel<'_>) -> Result<Descriptors> {
        let (Some(ours), Some(theirs)) = (descriptor_of(old), descriptor_of(new)) else {
            let message = "only a kernel of code object version 3 or later has all its settings in one place, and so can be taken from another build; replace the whole object";
            return Err(refusal_of(old, message));
        };
        check_metadata(old, new, self.theirs.object)?;
        if old.wave_size()? != new.wave_size()? {
            let message = "the other build has another wave size, which the host may count on; build it with the same";
            return Err(refusal_of(old, message));
        }
        if new.function.is_empty != old.function.is_empty {
            return Err(refusal_of(
                old,
                "it has no code in one of the builds; replace the whole object",
            ));
        }
        Ok(Descriptors { ours, theirs })
    }

    fn code_of(&self, old: Kernel<'a>, new: Kernel<'a>, pieces: &Pieces<'a>) -> Result<Substitute> {
        let mut code = Substitute {
            bytes: old.code().to_vec(),
            has_moved: false,
            moves: Moves::default(),
            alignment: WORD,
            fields: Vec::new(),
            links: Vec::new(),
        };
        if old.function.is_empty {
            return Ok(code);
        }
        let starts =
            self.copy_functions(old, self.theirs.index_of(new), pieces, &mut code.bytes)?;
        for (index, &start) in &starts {
            let piece = &pieces.read[index];
            for &reference in &piece.references {
                let offset = start + reference.offset;
                let base = reference.base + start as i64;
                let target = match (reference.target, pieces.address_of(reference.target)) {
                    (Referred::Code { index, offset }, _) if starts.contains_key(&index) => {
                        (starts[&index] + offset) as i64
                    }
                    (_, Some(target)) => {
                        code.links.push(OutsideLink {
                            offset,
                            field: reference.field,
                            base,
                            target,
                        });
                        target.distance_from(old.address()) as i64
                    }
                    (_, None) => continue,
                };
                Reference { offset, base, ..reference }.fill(
                    &mut code.bytes,
                    piece.machine,
                    target,
                );
            }
        }
        if code.bytes != old.code() {
            code.moves = self.moves_of_old_labels(old)?;
            code.has_moved = true;
        }
        Ok(code)
    }

    /// Makes `bytes` the kernel with the index `first`, and then each function that it leads to and that we
    /// lack. It gives where each starts, by its index.
    fn copy_functions(
        &self,
        old: Kernel<'_>,
        first: usize,
        pieces: &Pieces<'_>,
        bytes: &mut Vec<u8>,
    ) -> Result<BTreeMap<usize, usize>> {
        bytes.clear();
        let mut starts = BTreeMap::new();
        let mut seen = HashSet::new();
        let mut pending = vec![first];
        while let Some(index) = pending.pop() {
            if !seen.insert(index) {
                continue;
            }
            let piece = &pieces.read[&index];
            pending.extend(piece.callees());
            let name = piece.function.name();
            if piece.calls_unknown_code
                && !pieces.their_helpers().all(|own| pieces.twins.contains_key(&own))
            {
                let message = format!(
                    "in the other build, `{name}` calls through a pointer, and the two builds have other helpers; replace the whole object"
                );
                return Err(refusal_of(old, message));
            }
            if pieces.twins.contains_key(&index) {
                continue;
            }
            if let Some(obstacle) = &piece.obstacle {
                let message =
                    format!("`{name}` cannot be taken out of the other build: {obstacle}");
                return Err(refusal_of(old, message));
            }
            let address = piece.function.address().distance_from(old.address());
            let padding =
                if bytes.is_empty() { 0 } else { address.wrapping_sub(bytes.len()) % CACHE_LINE };
            bytes.extend(S_NOP_0.to_le_bytes().into_iter().cycle().take(padding));
            starts.insert(index, bytes.len());
            bytes.extend_from_slice(piece.function.code());
        }
        Ok(starts)
    }

    /// None of the old code's labels means anything in the new, so its symbols go to the start.
    fn moves_of_old_labels(&self, old: Kernel<'_>) -> Result<Moves> {
        let function = Function::lift(old)?;
        if !function.body.relocations.is_empty() {
            return Err(refusal_of(old, "a linker has yet to fill in its code; link both builds"));
        }
        let labels = Labels::of(old, &Links::default(), self.ours);
        if labels.places.values().flatten().any(|label| label.role == Role::Entrance) {
            let message = "other code leads into the middle of it, and the other build has no such place; replace the whole object";
            return Err(refusal_of(old, message));
        }
        Ok(moves_of(&labels, |_| None))
    }
}

fn entries_of(object: &Object<'_>) -> Result<Entries> {
    Entries::read(object.buffer(), &object.layout()?.metadata).map_err(|error| object.locate(error))
}

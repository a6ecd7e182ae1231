//! Carrying changed objects out through every container.

mod elf_shrink;

use std::collections::BTreeMap;
use std::ops::Range;

use crate::container::bytes::edit::{Change, Edits};
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::container::format::Format;
use crate::container::host::archive;
use crate::container::host::pe;
use crate::container::layout::ObjectSpan;
use crate::container::offload::bundle;
use crate::container::part::{Opened, Part};
use crate::container::tree::{Member, Tree};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

/// What to do with the space that a host's bundles no longer need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fit {
    /// Zero it, and move nothing.
    InPlace,
    /// Cut it out of the file, where the format allows.
    Shrink,
}

/// A part after its objects have changed, in the coordinates of the file.
#[derive(Debug)]
pub(crate) enum NewPart {
    Edited(Edits),
    Rebuilt(Rope),
}

impl NewPart {
    pub fn size(&self, old: &Part) -> usize {
        match self {
            Self::Edited(_) => old.range.len(),
            Self::Rebuilt(rope) => rope.len(),
        }
    }

    fn into_rope(self, old: &Part) -> Result<Rope> {
        match self {
            Self::Edited(edits) => edits.rope(old.range.clone()),
            Self::Rebuilt(rope) => Ok(rope),
        }
    }
}

impl Edits {
    pub fn rope(&self, range: Range<usize>) -> Result<Rope> {
        let start = range.start;
        self.to_rope(range).ok_or_else(|| {
            Error::malformed(start, "tables that must change share bytes; the file is damaged")
        })
    }
}

impl Part {
    /// `changes` has one for each object of `opened`. `buffer` is the one that it was opened on.
    pub fn rewrite(
        &self,
        buffer: &[u8],
        opened: &Opened,
        changes: Vec<Change>,
        limits: &Limits,
    ) -> Result<NewPart> {
        let contents = self.contents(buffer).range();
        let id_range =
            |object: &ObjectSpan| object.entry.as_ref().map_or(0..0, |entry| entry.id.clone());
        let keeps_layout = changes.iter().zip(&opened.objects).all(|(change, object)| {
            !change.is_dropped
                && change.edits.keeps_lengths()
                && change.id.as_ref().is_none_or(|id| id.len() == id_range(object).len())
        });
        let rope = if keeps_layout || !self.is_bundle() {
            let mut edits = Edits::default();
            // The members of an archive share one id.
            let mut ids = BTreeMap::new();
            for (change, object) in changes.into_iter().zip(&opened.objects) {
                edits.append(change.edits);
                ids.extend(change.id.map(|id| (id_range(object).start, id)));
            }
            for (start, id) in ids {
                edits.overwrite(start, &id);
            }
            if keeps_layout && self.packing.is_none() {
                return Ok(NewPart::Edited(edits));
            }
            edits.rope(contents)?
        } else {
            rebuild_bundle(buffer, contents.start, opened, changes, limits)?
        };
        let room = self.room.unwrap_or(usize::MAX);
        let rope = match self.packing {
            Some(packing) => {
                packing.repack(buffer, &rope.to_vec(buffer), room, self.range.start)?.into()
            }
            None => rope,
        };
        if rope.len() > room {
            let how = if self.packing.is_some() { " however hard it is compressed" } else { "" };
            let message = format!(
                "the new bundle takes {} bytes{how}, but its place in the file has {room}; make the code smaller, or relink",
                rope.len()
            );
            return Err(Error::new(ErrorKind::Refused, message).at(self.range.start));
        }
        Ok(NewPart::Rebuilt(rope))
    }

    fn stretch(&self, rope: &mut Rope, size: usize, input: &[u8]) {
        if let Some(packing) = self.packing {
            let mut packed = rope.to_vec(input);
            packing.stretch(&mut packed, size);
            *rope = packed.into();
        }
    }
}

fn rebuild_bundle(
    buffer: &[u8],
    start: usize,
    opened: &Opened,
    changes: Vec<Change>,
    limits: &Limits,
) -> Result<Rope> {
    let mut by_entry = vec![Vec::new(); opened.entries.len()];
    for (object, change) in opened.objects.iter().zip(&changes) {
        if let Some(entry) = &object.entry {
            by_entry[entry.index].push((object, change));
        }
    }
    let mut entries = Vec::new();
    for (entry, objects) in opened.entries.iter().zip(by_entry) {
        if objects.iter().any(|(_, change)| change.is_dropped) {
            continue;
        }
        let id = objects.iter().find_map(|(_, change)| change.id.as_deref());
        let data = rebuild_entry(Region::of(buffer, entry.data.clone()), &objects, limits)?;
        entries.push((id.unwrap_or(&buffer[entry.id.clone()]), data));
    }
    Ok(bundle::write(&entries, bundle::alignment(start, &opened.entries)))
}

fn rebuild_entry(
    data: Region<'_>,
    objects: &[(&ObjectSpan, &Change)],
    limits: &Limits,
) -> Result<Rope> {
    match objects {
        _ if objects.iter().all(|(_, change)| change.edits.is_empty()) => {
            Ok(Rope::of_input(data.range()))
        }
        [(object, change)] if object.member.is_none() => change.edits.rope(data.range()),
        _ => {
            let mut members = BTreeMap::new();
            for (object, change) in objects {
                members.insert(object.range.start, change.edits.rope(object.range.clone())?);
            }
            archive::resize(data, members, limits)?.rope(data.range())
        }
    }
}

impl Tree {
    /// The edits to the whole file. `new` has the changed parts by index.
    pub fn assemble(
        &self,
        input: &[u8],
        mut new: BTreeMap<usize, NewPart>,
        fit: Fit,
        limits: &Limits,
    ) -> Result<Edits> {
        let mut all = Edits::default();
        let mut resized = BTreeMap::new();
        for member in self.members.iter().rev() {
            let changed = new.split_off(&member.parts.start);
            if changed.is_empty() {
                continue;
            }
            let edits = self.assemble_member(input, member, changed, fit, limits)?;
            if self.format == Format::Archive && !edits.keeps_lengths() {
                resized.insert(member.range.start, edits.rope(member.range.clone())?);
            } else {
                all.append(edits);
            }
        }
        if !resized.is_empty() {
            all.append(archive::resize(Region::whole(input), resized, limits)?);
        }
        Ok(all)
    }

    fn assemble_member(
        &self,
        input: &[u8],
        member: &Member,
        mut new: BTreeMap<usize, NewPart>,
        fit: Fit,
        limits: &Limits,
    ) -> Result<Edits> {
        let file = Region::of(input, member.range.clone());
        if member.format == Format::Elf && fit == Fit::Shrink {
            let mut bundles = Vec::new();
            for (index, part) in member.parts.clone().zip(&self.parts[member.parts.clone()]) {
                let rope = new.remove(&index).map_or_else(
                    || Ok(Rope::of_input(part.range.clone())),
                    |new| new.into_rope(part),
                )?;
                bundles.push((part.range.clone(), rope));
            }
            // Program headers will follow the last bundle, and GNU strip warns of padding between.
            let last = &self.parts[member.parts.end - 1];
            if let Some((_, rope)) = bundles
                .last_mut()
                .filter(|(old, rope)| !rope.len().is_multiple_of(8) && rope.len() + 16 <= old.len())
            {
                last.stretch(rope, rope.len().next_multiple_of(8) + 8, input);
            }
            if let Some(edits) = elf_shrink::shrink(file, &bundles, limits)? {
                return Ok(edits);
            }
            new = member
                .parts
                .clone()
                .zip(bundles)
                .map(|(index, (_, rope))| (index, NewPart::Rebuilt(rope)))
                .collect();
        }
        let mut edits = Edits::default();
        for (index, new) in new {
            let old = self.parts[index].range.clone();
            match (new, self.parts[index].room) {
                (NewPart::Edited(part), _) => edits.append(part),
                (NewPart::Rebuilt(mut rope), Some(_)) => {
                    if member.parts.len() == 1 {
                        self.parts[index].stretch(&mut rope, old.len(), input);
                    }
                    rope.pad_to(old.len());
                    edits.splice(old.start..old.start + rope.len(), rope);
                }
                (NewPart::Rebuilt(mut rope), None) => {
                    // With no host, what follows may move, but keeps its alignment.
                    let next =
                        self.parts[..member.parts.end].get(index + 1).map(|next| next.range.start);
                    let alignment =
                        next.map_or(0, |next| ((next - file.start) | 4096).trailing_zeros());
                    rope.pad_to(rope.len().next_multiple_of(1 << alignment));
                    edits.splice(old.start..next.unwrap_or(old.end), rope);
                }
            }
        }
        if member.format == Format::Pe {
            pe::mend_checksum(file, input, &edits.rope(member.range.clone())?, &mut edits)?;
        }
        Ok(edits)
    }
}

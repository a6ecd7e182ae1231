//! Making the changes to the objects of one part.
//!
//! If no length changes, the edits go straight to the bytes. Otherwise a bundle is laid out again. One
//! that was compressed is compressed again in either case.

use std::collections::BTreeMap;
use std::ops::Range;

use super::archive;
use super::change::Change;
use super::fit::{Fit, Fitting};
use crate::container::bytes::edit::Edits;
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::container::kpack::contents::NewPacked;
use crate::container::layout::ObjectSpan;
use crate::container::offload::bundle::{self, NewEntry};
use crate::container::offload::compressed::Recompressed;
use crate::container::offload::image::{Image, NewImage};
use crate::container::part::{Contents, Opened, Part};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

/// A part after its objects have changed, in the coordinates of the file.
#[derive(Debug)]
pub(crate) enum NewPart {
    /// Nothing in it moves.
    Edited(Edits),
    Rebuilt(Rope),
    /// A bundle that was compressed harder than at `first`, to make it fit.
    Squeezed {
        first: Rope,
        harder: Rope,
    },
    /// OpenMP's images, of which one at least has another size.
    Images(Vec<NewImage>),
    /// The entries of one binary of a kpack archive.
    Packed(Vec<NewPacked>),
}

impl NewPart {
    pub fn size(&self, old: &Part) -> usize {
        match self {
            Self::Edited(_) | Self::Images(_) | Self::Packed(_) => old.range.len(),
            Self::Rebuilt(rope) | Self::Squeezed { harder: rope, .. } => rope.len(),
        }
    }

    /// Whether it is too large for the place that its host has for it.
    pub(super) fn outgrows(&self, old: &Part) -> bool {
        old.longest().is_some_and(|room| self.size(old) > room)
    }

    /// What it is when it need not fit.
    pub(super) fn unsqueezed(self) -> Self {
        match self {
            Self::Squeezed { first, .. } => Self::Rebuilt(first),
            other => other,
        }
    }

    /// The bytes of a bundle.
    pub(super) fn into_rope(self, old: &Part) -> Result<Rope> {
        match self {
            Self::Edited(edits) => edits.rope(old.range.clone()),
            Self::Rebuilt(rope) | Self::Squeezed { harder: rope, .. } => Ok(rope),
            Self::Images(_) | Self::Packed(_) => Ok(Rope::of_input(old.range.clone())),
        }
    }
}

impl Part {
    /// `changes` has one for each object of `opened`. `buffer` is the one that it was opened on.
    pub fn rewrite(
        &self,
        buffer: &[u8],
        opened: &Opened,
        changes: Vec<Change>,
        fitting: &Fitting<'_>,
        limits: &Limits,
    ) -> Result<NewPart> {
        let keeps_layout = opened.objects.iter().zip(&changes).all(keeps_layout);
        let whole =
            if self.inflated_size().is_some() { 0..buffer.len() } else { self.range.clone() };
        let rope = match &self.contents {
            Contents::Kpack(binary) => {
                let entries = new_entries(buffer, opened, &changes, limits)?;
                let packed = entries.into_iter().map(|entry| binary.pack(entry, buffer));
                return Ok(NewPart::Packed(packed.collect::<Result<_>>()?));
            }
            _ if keeps_layout && self.compression.is_none() => {
                return Ok(NewPart::Edited(all_edits(opened, changes)));
            }
            _ if keeps_layout => all_edits(opened, changes).rope(whole)?,
            Contents::Bundle => {
                let entries = new_entries(buffer, opened, &changes, limits)?;
                bundle::write(&entries, bundle::entry_alignment(whole.start, &opened.entries))
            }
            Contents::Images(images) if fitting.fit == Fit::Grow => {
                return new_images(images, buffer, new_entries(buffer, opened, &changes, limits)?);
            }
            Contents::Objects(_) if !self.is_fixed() => all_edits(opened, changes).rope(whole)?,
            _ => return Err(self.cannot_change_size()),
        };

        let new = self.compressed_again(buffer, rope, fitting)?;
        if new.outgrows(self) {
            if fitting.fit != Fit::Grow || self.is_fixed() {
                return Err(self.too_large(new.size(self)));
            }
            fitting.note_outgrown(self.range.start);
        }
        Ok(new)
    }

    fn cannot_change_size(&self) -> Error {
        let message = "an object, or the name of its GPU, would get another size, but it lies among other data and is not to move; link the host again with the new code";
        Error::new(ErrorKind::Refused, message).at(self.range.start)
    }

    /// `rope` has the part's new contents. They stay as they are if it was not compressed.
    fn compressed_again(
        &self,
        buffer: &[u8],
        rope: Rope,
        fitting: &Fitting<'_>,
    ) -> Result<NewPart> {
        let Some(compression) = self.compression else { return Ok(NewPart::Rebuilt(rope)) };
        let room = self.longest().unwrap_or(usize::MAX);
        let start = self.range.start;
        let must_fit = || self.is_fixed() || !fitting.must_grow(start);
        let Recompressed { first, harder } =
            compression.recompress(buffer, &rope.to_vec(buffer), room, start, must_fit)?;
        Ok(match harder {
            Some(harder) => NewPart::Squeezed { first: first.into(), harder: harder.into() },
            None => NewPart::Rebuilt(first.into()),
        })
    }

    fn too_large(&self, size: usize) -> Error {
        let room = self.longest().unwrap_or(usize::MAX);
        let how = if self.compression.is_some() { " once compressed" } else { "" };
        let other_way = if self.is_fixed() { "link the host again" } else { "let the file grow" };
        let message = format!(
            "the new bundle takes {size} bytes{how}, but its place in the file has {room}, and it is not to move; make the code smaller, or {other_way}"
        );
        Error::new(ErrorKind::Refused, message).at(self.range.start)
    }

    /// Makes `rope`, the part's new bytes, `size` bytes long if its compression can say so.
    pub(super) fn stretch(&self, rope: &mut Rope, size: usize, input: &[u8]) {
        if let Some(compression) = self.compression {
            let mut compressed = rope.to_vec(input);
            compression.stretch(&mut compressed, size);
            *rope = compressed.into();
        }
    }
}

/// An object with what is to become of it.
type Changed<'a> = (&'a ObjectSpan, &'a Change);

/// Whether the change moves nothing around the object.
fn keeps_layout((object, change): Changed<'_>) -> bool {
    let keeps_id_length = match &change.id {
        Some(id) => id.len() == old_id(object).len(),
        None => true,
    };
    !change.is_dropped && !change.is_added && change.edits.keeps_lengths() && keeps_id_length
}

/// It is empty outside a bundle.
fn old_id(object: &ObjectSpan) -> Range<usize> {
    match &object.entry {
        Some(entry) => entry.id.clone(),
        None => 0..0,
    }
}

/// The edits to the objects and to their ids, as one list.
fn all_edits(opened: &Opened, changes: Vec<Change>) -> Edits {
    let mut edits = Edits::default();
    // The members of an archive share one id, which must be written once.
    let mut ids = BTreeMap::new();
    for (object, change) in opened.objects.iter().zip(changes) {
        edits.append(change.edits);
        if let Some(id) = change.id {
            ids.insert(old_id(object).start, id);
        }
    }
    for (start, id) in ids {
        edits.overwrite(start, &id);
    }
    edits
}

/// The entries that a part has after its changes.
fn new_entries(
    buffer: &[u8],
    opened: &Opened,
    changes: &[Change],
    limits: &Limits,
) -> Result<Vec<NewEntry>> {
    let mut by_entry: Vec<Vec<Changed<'_>>> = vec![Vec::new(); opened.entries.len()];
    for (object, change) in opened.objects.iter().zip(changes) {
        if let Some(entry) = &object.entry {
            by_entry[entry.index].push((object, change));
        }
    }
    let mut entries = Vec::new();
    for (source, (entry, objects)) in opened.entries.iter().zip(by_entry).enumerate() {
        if objects.iter().any(|(_, change)| change.is_dropped) {
            continue;
        }
        let old_id = &buffer[entry.id.clone()];
        if objects.iter().any(|(_, change)| change.is_added) {
            let data = Rope::of_input(entry.data.clone());
            entries.push(NewEntry { source, id: old_id.to_vec(), data, is_changed: false });
        }
        let new_id = objects.iter().find_map(|(_, change)| change.id.as_deref());
        entries.push(NewEntry {
            source,
            id: new_id.unwrap_or(old_id).to_vec(),
            data: rebuild_entry(Region::of(buffer, entry.data.clone()), &objects, limits)?,
            is_changed: objects.iter().any(|(_, change)| !change.edits.is_empty()),
        });
    }
    Ok(entries)
}

fn new_images(images: &[Image], input: &[u8], entries: Vec<NewEntry>) -> Result<NewPart> {
    let mut new = Vec::new();
    for entry in entries {
        let image = &images[entry.source];
        if entry.is_changed || entry.id != input[image.entry.id.clone()] {
            new.push(image.with(&entry.id, &entry.data)?);
        } else {
            new.push(image.unchanged());
        }
    }
    Ok(NewPart::Images(new))
}

/// An entry is one object, or an archive of them.
fn rebuild_entry(data: Region<'_>, objects: &[Changed<'_>], limits: &Limits) -> Result<Rope> {
    if objects.iter().all(|(_, change)| change.edits.is_empty()) {
        return Ok(Rope::of_input(data.range()));
    }
    if let [(object, change)] = objects
        && object.member.is_none()
    {
        return change.edits.rope(data.range());
    }
    let mut members = BTreeMap::new();
    for (object, change) in objects {
        members.insert(object.range.start, change.edits.rope(object.range.clone())?);
    }
    archive::replace_members(data, members, limits)?.rope(data.range())
}

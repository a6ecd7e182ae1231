//! Putting changed parts back into their hosts, and the hosts into their archive.

use std::collections::BTreeMap;
use std::ops::Range;

use super::fit::Fit;
use super::packing::NewBundle;
use super::part::NewPart;
use super::{archive, grow, pe_checksum, shrink};
use crate::container::bytes::edit::Edits;
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::container::format::Format;
use crate::container::kpack::{self, contents::Scheme};
use crate::container::offload::bundle;
use crate::container::offload::image::NewImage;
use crate::container::part::{Contents, Part, Room};
use crate::container::tree::{Member, Tree};
use crate::error::Result;
use crate::limits::Limits;

/// The changed parts, by their index in the tree.
type NewParts = BTreeMap<usize, NewPart>;

impl Tree {
    /// The edits to the whole file.
    pub fn assemble(
        &self,
        input: &[u8],
        mut new_parts: NewParts,
        fit: Fit,
        limits: &Limits,
    ) -> Result<Edits> {
        let mut all = Edits::default();
        let mut resized = BTreeMap::new();
        // From the last member back, so that each takes the end of the map.
        for member in self.members.iter().rev() {
            let own = new_parts.split_off(&member.parts.start);
            if own.is_empty() {
                continue;
            }
            let writer = MemberWriter { member, parts: &self.parts, input };
            let mut edits = writer.write(own, fit, limits)?;
            if member.format == Format::Pe {
                pe_checksum::update(writer.file(), input, &mut edits)?;
            }
            if self.format == Format::Archive && !edits.keeps_lengths() {
                resized.insert(member.range.start, edits.rope(member.range.clone())?);
            } else {
                all.append(edits);
            }
        }
        if !resized.is_empty() {
            all.append(archive::replace_members(Region::whole(input), resized, limits)?);
        }
        Ok(all)
    }
}

/// Makes the edits to one member.
#[derive(Debug)]
struct MemberWriter<'a> {
    member: &'a Member,
    /// Those of the whole file.
    parts: &'a [Part],
    input: &'a [u8],
}

impl MemberWriter<'_> {
    fn file(&self) -> Region<'_> {
        Region::of(self.input, self.member.range.clone())
    }

    /// The indexes of the bundles in HIP's own section.
    fn movable(&self) -> Range<usize> {
        let Range { start, end } = self.member.parts;
        let is_movable = |part: &&Part| matches!(part.room, Room::InHost(_));
        start..start + self.parts[start..end].iter().take_while(is_movable).count()
    }

    /// Only one section of a host can move, and only if nothing outside it changes.
    fn write(&self, new_parts: NewParts, fit: Fit, limits: &Limits) -> Result<Edits> {
        if self.member.format == Format::Kpack {
            return self.repack(new_parts);
        }
        if new_parts.values().any(|new| matches!(new, NewPart::Images(_))) {
            return self.grow_images(new_parts, limits);
        }
        let movable = self.movable();
        let are_all_movable = new_parts.keys().all(|index| movable.contains(index));
        if new_parts.iter().any(|(&index, new)| new.outgrows(&self.parts[index])) {
            if !are_all_movable {
                return Err(grow::several_sections(self.file()));
            }
            self.grow(new_parts, limits)
        } else if self.member.format == Format::Elf && fit == Fit::Shrink && are_all_movable {
            self.shrink(new_parts, limits)
        } else {
            Ok(self.in_place(new_parts))
        }
    }

    /// A kpack archive is always written afresh, with the frames that did not change copied.
    fn repack(&self, mut new_parts: NewParts) -> Result<Edits> {
        let mut scheme = Scheme::Plain;
        let mut binaries = Vec::new();
        for index in self.member.parts.clone() {
            let Contents::Kpack(binary) = &self.parts[index].contents else { continue };
            scheme = binary.scheme;
            binaries.push(match new_parts.remove(&index) {
                Some(NewPart::Packed(entries)) => entries,
                _ => binary.unchanged(self.input),
            });
        }
        let archive = kpack::archive::write(self.file(), scheme, &binaries)?;
        let mut edits = Edits::default();
        edits.splice(self.member.range.clone(), archive);
        Ok(edits)
    }

    fn grow_images(&self, mut new_parts: NewParts, limits: &Limits) -> Result<Edits> {
        let mut changed = BTreeMap::new();
        for index in self.member.parts.clone() {
            let Contents::Images(images) = &self.parts[index].contents else { continue };
            match new_parts.remove(&index) {
                Some(NewPart::Images(new)) => {
                    changed.extend(images.iter().map(|image| image.range.start).zip(new));
                }
                Some(NewPart::Edited(mut edits)) => {
                    for image in images {
                        let bytes = edits.take_within(&image.range).rope(image.range.clone())?;
                        changed.insert(image.range.start, NewImage { bytes, ..image.unchanged() });
                    }
                }
                _ => {}
            }
        }
        if !new_parts.is_empty() {
            return Err(grow::several_sections(self.file()));
        }
        grow::grow_images(self.file(), self.member.format, changed, limits)
            .map_err(|error| self.parts[self.member.parts.start].within_member(error, self.input))
    }

    /// Every bundle of HIP's own section, changed or not.
    fn bundles(&self, mut new_parts: NewParts) -> Result<Vec<NewBundle>> {
        let mut bundles = Vec::new();
        for index in self.movable() {
            let part = &self.parts[index];
            let bytes = match new_parts.remove(&index) {
                Some(new) => new.into_rope(part)?,
                None => Rope::of_input(part.range.clone()),
            };
            bundles.push(NewBundle { old: part.range.clone(), bytes });
        }
        Ok(bundles)
    }

    fn grow(&self, new_parts: NewParts, limits: &Limits) -> Result<Edits> {
        let unsqueezed = new_parts.into_iter().map(|(index, new)| (index, new.unsqueezed()));
        let bundles = self.bundles(unsqueezed.collect())?;
        grow::grow(self.file(), self.member.format, &bundles, limits)
            .map_err(|error| self.parts[self.member.parts.start].within_member(error, self.input))
    }

    /// Packs the bundles of an ELF host together. If its layout does not allow that, they stay in place.
    fn shrink(&self, new_parts: NewParts, limits: &Limits) -> Result<Edits> {
        let mut bundles = self.bundles(new_parts)?;
        if let Some(last) = bundles.last_mut() {
            self.align_end(&self.parts[self.movable().end - 1], &mut last.bytes);
        }
        if let Some(edits) = shrink::shrink(self.file(), &bundles, limits)? {
            return Ok(edits);
        }
        let mut new_parts = NewParts::new();
        for (index, bundle) in self.movable().zip(bundles) {
            new_parts.insert(index, NewPart::Rebuilt(bundle.bytes));
        }
        Ok(self.in_place(new_parts))
    }

    /// Program headers will follow the last bundle, and GNU strip warns of padding between. So it is
    /// stretched to their alignment, and by as much again to leave room for the frame that does that.
    fn align_end(&self, last: &Part, bytes: &mut Rope) {
        const ALIGNMENT: usize = shrink::TABLE_ALIGNMENT as usize;
        let size = bytes.len();
        if !size.is_multiple_of(ALIGNMENT) && size + 2 * ALIGNMENT <= last.range.len() {
            last.stretch(bytes, size.next_multiple_of(ALIGNMENT) + ALIGNMENT, self.input);
        }
    }

    fn in_place(&self, new_parts: NewParts) -> Edits {
        let mut edits = Edits::default();
        for (index, new) in new_parts {
            match new {
                NewPart::Edited(own) => edits.append(own),
                NewPart::Squeezed { harder, .. } => self.replace_in_host(index, harder, &mut edits),
                NewPart::Rebuilt(rope) if self.parts[index].longest().is_some() => {
                    self.replace_in_host(index, rope, &mut edits);
                }
                NewPart::Rebuilt(rope) => self.replace_without_host(index, rope, &mut edits),
                // These have writers of their own.
                NewPart::Images(_) | NewPart::Packed(_) => {}
            }
        }
        edits
    }

    /// Nothing moves. A shorter bundle is padded, and a longer one takes the zeros that followed it.
    fn replace_in_host(&self, index: usize, mut rope: Rope, edits: &mut Edits) {
        let part = &self.parts[index];
        if part.is_fixed() || self.movable().len() == 1 {
            part.stretch(&mut rope, part.range.len(), self.input);
        }
        rope.pad_to(part.range.len());
        edits.splice(part.range.start..part.range.start + rope.len(), rope);
    }

    /// What follows may move, but keeps its alignment.
    fn replace_without_host(&self, index: usize, mut rope: Rope, edits: &mut Edits) {
        let mut old = self.parts[index].range.clone();
        if self.member.parts.contains(&(index + 1)) {
            old.end = self.parts[index + 1].range.start;
            rope.align_to(bundle::alignment_of(old.end - self.member.range.start));
        }
        edits.splice(old, rope);
    }
}

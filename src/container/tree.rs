//! The containers of one file, from the outside in.
//!
//! ```text
//! file      one member, or an archive of them
//! member    a host, a run of bundles, a kpack archive, or objects in no bundle
//! part      a bundle or what stands for one, or those objects: what is opened, and written back, as one
//! ```

use std::ops::Range;

use super::bytes::region::Region;
use super::detect::detect;
use super::format::Format;
use super::host::{archive, listing, no_bundles, pe};
use super::hsa::code_object;
use super::layout::ObjectSpan;
use super::opencl::{amdcl2, cal, catalyst, clover};
use super::part::{Part, Room};
use super::rejection::Rejection;
use super::{host_parts, kpack, raw, scan};
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::limits::Limits;
use crate::text::Text;

#[derive(Debug)]
pub(crate) struct Tree {
    pub format: Format,
    pub(super) members: Vec<Member>,
    pub parts: Vec<Part>,
}

#[derive(Debug)]
pub(super) struct Member {
    pub range: Range<usize>,
    pub format: Format,
    /// Indexes in `Tree::parts`. In a host, the bundles of HIP's own section come first.
    pub parts: Range<usize>,
}

/// Where to look for code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Search {
    /// Where the file's own tables say.
    Tables,
    /// There, and in all its other bytes.
    Everywhere,
    /// The file is bare instructions.
    Raw,
}

impl Tree {
    pub fn read(bytes: &[u8], search: Search, limits: &Limits) -> Result<Self> {
        let file = Region::whole(bytes);
        let mut reader = Reader { search, limits, members: Vec::new(), parts: Vec::new() };
        let format = reader.detect(file).map_err(|rejection| rejection.error)?;
        let added = if format == Format::Archive {
            reader.add_archive(file)
        } else {
            reader.add_member(file, format, None).map_err(|rejection| rejection.error)
        };
        added.map_err(|error| error.within(format_args!("the {format} file")))?;
        let tree = Self { format, members: reader.members, parts: reader.parts };
        tree.check_inflated_size(limits)?;
        Ok(tree)
    }

    /// Whether the file is a PE with a signature, which any change breaks.
    pub fn is_signed(&self, input: &[u8]) -> bool {
        self.format == Format::Pe && pe::is_signed(Region::whole(input))
    }

    fn check_inflated_size(&self, limits: &Limits) -> Result<()> {
        let mut inflated: u64 = 0;
        let mut compressed = 0;
        for part in &self.parts {
            if let Some(size) = part.inflated_size() {
                inflated = inflated.saturating_add(size);
                compressed += part.stored_size();
            }
        }
        limits.check_total_inflated(inflated, compressed)
    }
}

struct Reader<'l> {
    search: Search,
    limits: &'l Limits,
    members: Vec<Member>,
    parts: Vec<Part>,
}

impl Reader<'_> {
    fn detect(&self, file: Region<'_>) -> Result<Format, Rejection> {
        if self.search == Search::Raw {
            return Ok(Format::Raw);
        }
        match detect(file, self.limits) {
            Err(unknown) if self.search == Search::Everywhere && unknown.invites_scan() => {
                Ok(Format::Data)
            }
            detected => detected,
        }
    }

    /// Members with no AMD machine code are skipped, but one at least must have some.
    fn add_archive(&mut self, file: Region<'_>) -> Result<()> {
        let mut first_with_other_code = None;
        for member in archive::members(file, self.limits)? {
            if member.is_table {
                continue;
            }
            let Err(rejection) = self.add_archive_member(&member) else { continue };
            let is_skipped = rejection.is_only_without_code();
            let has_other_code = rejection.is_for_nvidia || rejection.error.other_code().is_some();
            let name = Text::new(member.name.bytes);
            let error = rejection.error.within(format_args!("member `{name}`"));
            if !is_skipped {
                return Err(error);
            }
            if has_other_code {
                first_with_other_code.get_or_insert(error.with_kind(ErrorKind::NoGpuCode));
            }
        }
        if !self.parts.is_empty() {
            return Ok(());
        }
        Err(first_with_other_code.unwrap_or_else(|| {
            Error::new(ErrorKind::NoGpuCode, "this archive has no GPU code in any member").at(0)
        }))
    }

    fn add_archive_member(&mut self, member: &archive::Member<'_>) -> Result<(), Rejection> {
        let format = self.detect(member.data)?;
        self.add_member(member.data, format, Some(member.name.range()))
    }

    /// `name` is that of the member, if it is in an archive.
    fn add_member(
        &mut self,
        file: Region<'_>,
        format: Format,
        name: Option<Range<usize>>,
    ) -> Result<(), Rejection> {
        let limits = self.limits;
        let first_part = self.parts.len();
        match format {
            Format::Catalyst => self.add_objects(file, vec![catalyst::object(file, limits)?]),
            Format::Cal => self.add_objects(file, cal::objects(file, limits)?),
            Format::Amdcl2 => self.add_objects(file, vec![amdcl2::object(file, limits)?]),
            Format::Clover => self.add_objects(file, vec![clover::object(file, limits)?]),
            Format::Raw => self.add_objects(file, vec![raw::object(file)?]),
            Format::Hsa | Format::Pal | Format::Amdgpu => {
                if name.is_none() {
                    code_object::check_is_not_debug_only(file, limits)?;
                }
                let object = code_object::span(file, limits)?;
                // Outside a bundle the tables are read at once, so that parsing reports their damage.
                object.layout(file, limits)?;
                self.add_objects(file, vec![object]);
            }
            Format::Bundle => {
                for mut part in host_parts::bundles_in(file, first_part, limits)? {
                    part.room = Room::Unlimited;
                    self.parts.push(part);
                }
            }
            Format::Kpack => self.add_kpack(file)?,
            Format::Elf | Format::Pe | Format::Coff => self.add_host(file, format)?,
            Format::Data => self.add_data(file)?,
            Format::Archive => {
                let message = "this archive is inside another; extract it with `ar x`";
                return Err(Error::new(ErrorKind::Unsupported, message).at(file.start).into());
            }
        }
        let parts = first_part..self.parts.len();
        for part in &mut self.parts[parts.clone()] {
            part.member_name = part.member_name.take().or(name.clone());
        }
        self.members.push(Member { range: file.range(), format, parts });
        Ok(())
    }

    fn add_objects(&mut self, file: Region<'_>, objects: Vec<ObjectSpan>) {
        self.parts.push(Part::of_objects(file.range(), objects));
    }

    fn add_kpack(&mut self, file: Region<'_>) -> Result<()> {
        let binaries = kpack::archive::read(file, self.limits)?;
        if binaries.is_empty() {
            return Err(Error::new(ErrorKind::NoGpuCode, "this archive is empty").at(file.start));
        }
        self.parts.extend(binaries.into_iter().map(Part::of_kpack));
        Ok(())
    }

    fn add_host(&mut self, file: Region<'_>, format: Format) -> Result<(), Rejection> {
        let limits = self.limits;
        let first = self.parts.len();
        let Some(sections) = listing::sections(file, format, limits)? else {
            return Ok(self.add_host_without_sections(file)?);
        };
        if let Some(section) = sections.kpack_reference {
            let reference = kpack::index::read_reference(section)?;
            return Err(no_bundles::with_kpack_reference(file, &reference));
        }
        for &section in &sections.hip {
            self.parts.extend(host_parts::bundles_in(section, self.parts.len(), limits)?);
        }
        self.parts.extend(host_parts::beside_hip(file, &sections, self.parts.len(), limits)?);
        if self.search == Search::Everywhere {
            self.add_embedded(file, first)?;
        }
        if self.parts.len() > first {
            return Ok(());
        }
        let embedded = scan::scan(file, Vec::new(), limits)?;
        let count = embedded.objects.len() + embedded.bundles.len();
        Err(no_bundles::explain(file, &sections, count, limits))
    }

    fn add_host_without_sections(&mut self, file: Region<'_>) -> Result<()> {
        if self.search == Search::Everywhere {
            return self.add_data(file);
        }
        let message = "this ELF file has no section table, so any GPU code in it cannot be found; give a copy that still has its sections, or scan it";
        Err(Error::new(ErrorKind::NoGpuCode, message).with_remedy(Remedy::Scan).at(file.start))
    }

    fn add_data(&mut self, file: Region<'_>) -> Result<()> {
        let first = self.parts.len();
        self.add_embedded(file, first)?;
        if self.parts.len() > first {
            return Ok(());
        }
        let message = "a scan of all its bytes found no AMDGPU code object and no bundle; it cannot see into data that is compressed or encrypted";
        Err(Error::new(ErrorKind::NoGpuCode, message).at(file.start))
    }

    /// Scans what the parts from `first` on leave of the file.
    fn add_embedded(&mut self, file: Region<'_>, first: usize) -> Result<()> {
        let known = self.parts[first..].iter().flat_map(Part::ranges).collect();
        let embedded = scan::scan(file, known, self.limits)?;
        self.parts.extend(embedded.bundles);
        if !embedded.objects.is_empty() {
            self.parts.push(Part::of_objects(file.range(), embedded.objects).fixed());
        }
        Ok(())
    }
}

/// Where a host finds its code, if it is one that has that in kpack archives.
#[cfg(feature = "install")]
pub(crate) fn kpack_reference(
    bytes: &[u8],
    limits: &Limits,
) -> Result<Option<kpack::contents::Reference>> {
    let file = Region::whole(bytes);
    let Ok(format @ (Format::Elf | Format::Pe)) = detect(file, limits) else { return Ok(None) };
    let Some(sections) = listing::sections(file, format, limits)? else { return Ok(None) };
    sections.kpack_reference.map(kpack::index::read_reference).transpose()
}

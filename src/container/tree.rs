//! The containers of one file, from the outside in.
//!
//! ```text
//! file      one member, or an archive of them
//! member    a host with a run of bundles, a run on its own, or objects in no bundle
//! part      a bundle, or those objects: what is opened, and written back, as one
//! ```

use std::ops::Range;

use super::bytes::region::Region;
use super::detect::detect;
use super::format::Format;
use super::host::{archive, elf_host, no_bundles, pe};
use super::hsa::code_object;
use super::layout::ObjectSpan;
use super::offload::bundle;
use super::offload::compressed::{self, CompressionHeader};
use super::opencl::{amdcl2, cal, catalyst, clover};
use super::part::Part;
use super::rejection::Rejection;
use crate::error::{Error, ErrorKind, Result};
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
    /// Indexes in `Tree::parts`.
    pub parts: Range<usize>,
}

/// Where a run of bundles lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Run {
    /// In a section of a host, which leaves each bundle only the room up to the next.
    InSection,
    /// In a file of its own, where a bundle may grow.
    Alone,
}

impl Tree {
    pub fn read(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let file = Region::whole(bytes);
        let format = detect(file, limits).map_err(|rejection| rejection.error)?;
        let mut tree = Self { format, members: Vec::new(), parts: Vec::new() };
        let added = if format == Format::Archive {
            tree.add_archive(file, limits)
        } else {
            tree.add_member(file, format, None, limits).map_err(|rejection| rejection.error)
        };
        added.map_err(|error| error.within(format_args!("the {format} file")))?;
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
            if let Some(compression) = part.compression {
                inflated = inflated.saturating_add(compression.inflated_size);
                compressed += part.range.len();
            }
        }
        limits.check_total_inflated(inflated, compressed)
    }

    /// Members with no AMD machine code are skipped, but one at least must have some.
    fn add_archive(&mut self, file: Region<'_>, limits: &Limits) -> Result<()> {
        let mut first_for_nvidia = None;
        for member in archive::members(file, limits)? {
            if member.is_table {
                continue;
            }
            let Err(rejection) = self.add_archive_member(&member, limits) else { continue };
            let is_skipped = rejection.is_only_without_code();
            let name = Text::new(member.name.bytes);
            let error = rejection.error.within(format_args!("member `{name}`"));
            if !is_skipped {
                return Err(error);
            }
            if rejection.is_for_nvidia {
                first_for_nvidia.get_or_insert(error);
            }
        }
        if !self.parts.is_empty() {
            return Ok(());
        }
        Err(first_for_nvidia.unwrap_or_else(|| {
            Error::new(ErrorKind::NoGpuCode, "this archive has no GPU code in any member").at(0)
        }))
    }

    fn add_archive_member(
        &mut self,
        member: &archive::Member<'_>,
        limits: &Limits,
    ) -> Result<(), Rejection> {
        let format = detect(member.data, limits)?;
        self.add_member(member.data, format, Some(member.name.range()), limits)
    }

    /// `name` is that of the member, if it is in an archive.
    fn add_member(
        &mut self,
        file: Region<'_>,
        format: Format,
        name: Option<Range<usize>>,
        limits: &Limits,
    ) -> Result<(), Rejection> {
        let first_part = self.parts.len();
        match format {
            Format::Catalyst => self.add_objects(file, vec![catalyst::object(file, limits)?]),
            Format::Cal => self.add_objects(file, cal::objects(file, limits)?),
            Format::Amdcl2 => self.add_objects(file, vec![amdcl2::object(file, limits)?]),
            Format::Clover => self.add_objects(file, vec![clover::object(file, limits)?]),
            Format::Hsa | Format::Pal | Format::Amdgpu => {
                if name.is_none() {
                    code_object::check_is_not_debug_only(file, limits)?;
                }
                let object = code_object::span(file, limits)?;
                // Outside a bundle the tables are read at once, so that parsing reports their damage.
                object.layout(file, limits)?;
                self.add_objects(file, vec![object]);
            }
            Format::Bundle => self.add_run(file, Run::Alone, limits)?,
            Format::Elf => {
                for section in elf_host::bundle_sections(file, limits)? {
                    self.add_run(section, Run::InSection, limits)?;
                }
            }
            Format::Pe | Format::Coff => {
                for section in pe::bundle_sections(file, limits)? {
                    self.add_run(section, Run::InSection, limits)?;
                }
            }
            Format::Archive => {
                let message = "this archive is inside another; extract it with `ar x`";
                return Err(Error::new(ErrorKind::Unsupported, message).at(file.start).into());
            }
        }
        let parts = first_part..self.parts.len();
        if parts.is_empty() {
            return Err(no_bundles::with_empty_section(file));
        }
        for part in &mut self.parts[parts.clone()] {
            part.member_name = name.clone();
        }
        self.members.push(Member { range: file.range(), format, parts });
        Ok(())
    }

    fn add_objects(&mut self, file: Region<'_>, objects: Vec<ObjectSpan>) {
        self.parts.push(Part::of_objects(file.range(), objects));
    }

    /// Adds bundles in a row, with zeros between. Each one's own header says where it ends.
    fn add_run(&mut self, data: Region<'_>, run: Run, limits: &Limits) -> Result<()> {
        let mut rest = data.without_leading_zeros();
        while rest.len() > 0 {
            let (size, compression) = measure_bundle(rest, limits)
                .map_err(|error| error.within(format_args!("bundle {}", self.parts.len())))?;
            let range = rest.take(size as u64, "a bundle")?.range();
            rest = rest.without_leading_zeros();
            let room = match run {
                Run::InSection => Some(rest.start - range.start),
                Run::Alone => None,
            };
            self.parts.push(Part::of_bundle(range, room, compression));
            limits.check_table("bundles", self.parts.len() as u64, rest.start)?;
        }
        Ok(())
    }
}

/// The size of the bundle that `rest` starts with, and its header if it is compressed.
fn measure_bundle(rest: Region<'_>, limits: &Limits) -> Result<(usize, Option<CompressionHeader>)> {
    if rest.bytes.starts_with(compressed::MAGIC) {
        let (compression, size) = CompressionHeader::read(rest, limits)?;
        Ok((size, Some(compression)))
    } else {
        Ok((bundle::read(rest, limits)?.size, None))
    }
}

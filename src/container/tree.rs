//! The containers of one file, from the outside in.
//!
//! ```text
//! file      one member, or an archive of them
//! member    a host with a run of bundles, a run on its own, or objects in no bundle
//! part      a bundle, or those objects: what is opened, and written back, as one
//! ```

use std::ops::Range;

use super::bytes::region::Region;
use super::format::{Format, detect};
use super::host::archive;
use super::host::elf_host;
use super::host::pe;
use super::hsa::code_object;
use super::layout::ObjectSpan;
use super::offload::bundle;
use super::offload::compressed;
use super::offload::compressed::Packing;
use super::opencl::amdcl2;
use super::opencl::cal;
use super::opencl::catalyst;
use super::opencl::clover;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::position::sort_by_place;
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

#[derive(Debug)]
pub(crate) struct Part {
    pub range: Range<usize>,
    /// The name of the archive member that holds it.
    pub member_name: Option<Range<usize>>,
    /// How long it may grow, where a host fixes that.
    pub(super) room: Option<usize>,
    pub packing: Option<Packing>,
    /// `None` for a bundle, whose objects are found when it is opened.
    objects: Option<Vec<ObjectSpan>>,
}

/// A part with its objects found. Their offsets are in the inflated data, if it is compressed.
#[derive(Debug)]
pub(crate) struct Opened {
    pub objects: Vec<ObjectSpan>,
    pub(super) entries: Vec<bundle::Entry>,
}

impl Tree {
    pub fn read(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let file = Region::whole(bytes);
        let format = detect(file, limits)?;
        let mut tree = Self { format, members: Vec::new(), parts: Vec::new() };
        match format {
            Format::Archive => tree.add_archive(file, limits),
            _ => tree.add_member(file, format, None, limits),
        }
        .map_err(|error| error.within(format_args!("the {format} file")))?;
        let packed = || {
            tree.parts
                .iter()
                .filter_map(|part| Some((part.packing?.inflated_size, part.range.len())))
        };
        let inflated = packed().map(|(inflated, _)| inflated).fold(0, u64::saturating_add);
        limits.check_total_inflated(inflated, packed().map(|(_, size)| size).sum())?;
        Ok(tree)
    }

    fn add_archive(&mut self, file: Region<'_>, limits: &Limits) -> Result<()> {
        let mut nvidia = None;
        for member in archive::members(file, limits)?.into_iter().filter(|member| !member.is_table)
        {
            let added = detect(member.data, limits).and_then(|format| {
                self.add_member(member.data, format, Some(member.name.range()), limits)
            });
            match added.map_err(|error| {
                error.within(format_args!("member `{}`", Text::new(member.name.bytes)))
            }) {
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::UnknownFormat | ErrorKind::NoGpuCode | ErrorKind::CpuBuild
                    ) =>
                {
                    nvidia = nvidia
                        .or(Some(error).filter(|error| error.to_string().contains("NVIDIA GPU")));
                }
                other => other?,
            }
        }
        if !self.parts.is_empty() {
            return Ok(());
        }
        Err(nvidia.unwrap_or_else(|| {
            Error::new(ErrorKind::NoGpuCode, "this archive has no GPU code in any member").at(0)
        }))
    }

    fn add_member(
        &mut self,
        file: Region<'_>,
        format: Format,
        name: Option<Range<usize>>,
        limits: &Limits,
    ) -> Result<()> {
        let first = self.parts.len();
        let lone = |objects| Part {
            range: file.range(),
            member_name: name.clone(),
            room: None,
            packing: None,
            objects: Some(objects),
        };
        match format {
            Format::Catalyst => self.parts.push(lone(vec![catalyst::object(file, limits)?])),
            Format::Cal => self.parts.push(lone(cal::objects(file, limits)?)),
            Format::Amdcl2 => self.parts.push(lone(vec![amdcl2::object(file, limits)?])),
            Format::Clover => self.parts.push(lone(vec![clover::object(file, limits)?])),
            Format::Hsa | Format::Pal | Format::Amdgpu => {
                if name.is_none() {
                    code_object::check_is_not_debug_only(file, limits)?;
                }
                let object = code_object::span(file, limits)?;
                object.layout(file, limits)?;
                self.parts.push(lone(vec![object]));
            }
            Format::Bundle => self.add_run(file, false, &name, limits)?,
            Format::Elf | Format::Pe | Format::Coff => {
                let sections = if format == Format::Elf {
                    elf_host::bundle_sections(file, limits)
                } else {
                    pe::bundle_sections(file, limits)
                };
                sections?
                    .into_iter()
                    .try_for_each(|section| self.add_run(section, true, &name, limits))?;
            }
            Format::Archive => {
                let message = "this archive is inside another; extract it with `ar x`";
                return Err(Error::new(ErrorKind::Unsupported, message).at(file.start));
            }
        }
        if self.parts.len() == first {
            return Err(super::format::no_bundles(file, [&b".hip_fatbin"[..]]));
        }
        self.members.push(Member { range: file.range(), format, parts: first..self.parts.len() });
        Ok(())
    }

    /// Bundles in a row, with zeros between. Each one's own header says where it ends.
    fn add_run(
        &mut self,
        run: Region<'_>,
        is_hosted: bool,
        name: &Option<Range<usize>>,
        limits: &Limits,
    ) -> Result<()> {
        let mut rest = run.without_leading_zeros();
        while rest.len() > 0 {
            let (size, packing) = if rest.bytes.starts_with(compressed::MAGIC) {
                Packing::read(rest, limits).map(|(packing, size)| (size, Some(packing)))
            } else {
                bundle::read(rest, limits).map(|(_, size)| (size, None))
            }
            .map_err(|error| error.within(format_args!("bundle {}", self.parts.len())))?;
            let range = rest.take(size as u64, "a bundle")?.range();
            rest = rest.without_leading_zeros();
            let room = is_hosted.then_some(rest.start - range.start);
            self.parts.push(Part {
                range,
                member_name: name.clone(),
                room,
                packing,
                objects: None,
            });
            limits.check_table("bundles", self.parts.len() as u64, rest.start)?;
        }
        Ok(())
    }

    /// Whether the file is a PE with a signature, which any change breaks.
    pub fn is_signed(&self, input: &[u8]) -> bool {
        self.format == Format::Pe && pe::is_signed(Region::whole(input))
    }
}

impl Part {
    pub fn is_bundle(&self) -> bool {
        self.objects.is_none()
    }

    /// Fills `buffer` with the bundle, if it is compressed.
    pub fn inflate(&self, input: &[u8], buffer: &mut Vec<u8>, checks_hash: bool) -> Result<()> {
        let Some(packing) = self.packing else { return Ok(()) };
        packing.inflate(Region::of(input, self.range.clone()), buffer)?;
        if checks_hash { packing.check_hash(buffer, self.range.start) } else { Ok(()) }
    }

    /// `buffer` is the inflated data if there is any, or else the whole input.
    pub fn open(&self, buffer: &[u8], limits: &Limits) -> Result<Opened> {
        if let Some(objects) = &self.objects {
            return Ok(Opened { objects: objects.clone(), entries: Vec::new() });
        }
        let (entries, _) = bundle::read(self.contents(buffer), limits)?;
        let mut objects = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let id = &buffer[entry.id.clone()];
            let found = objects_in_entry(id, Region::of(buffer, entry.data.clone()), limits)?;
            let entry = Some((index, entry.id.clone()));
            objects.extend(
                found.into_iter().map(|object| ObjectSpan { entry: entry.clone(), ..object }),
            );
        }
        sort_by_place(&mut objects, |object| object.range.start);
        Ok(Opened { objects, entries })
    }

    pub(super) fn contents<'a>(&self, buffer: &'a [u8]) -> Region<'a> {
        if self.packing.is_some() {
            Region::whole(buffer)
        } else {
            Region::of(buffer, self.range.clone())
        }
    }

    /// Adds the part's place to an error in its contents, or in its compressed form.
    pub fn locate(
        &self,
        mut error: Error,
        index: usize,
        input: &[u8],
        is_in_contents: bool,
    ) -> Error {
        if self.packing.is_some() && is_in_contents {
            error = error.within(format_args!(
                "the inflated data of bundle {index} (file offset {})",
                self.range.start
            ));
        } else if self.is_bundle() {
            error = error.within(format_args!("bundle {index}"));
        }
        match &self.member_name {
            Some(name) => {
                error.within(format_args!("member `{}`", Text::new(&input[name.clone()])))
            }
            None => error,
        }
    }
}

/// An entry is one code object, an archive of them for a linker, or no machine code of AMD's.
fn objects_in_entry(id: &[u8], data: Region<'_>, limits: &Limits) -> Result<Vec<ObjectSpan>> {
    let within = |error: Error| error.within(format_args!("entry `{}`", Text::new(id)));
    if code_object::is_code_object(data) {
        return Ok(vec![code_object::span(data, limits).map_err(within)?]);
    } else if !data.bytes.starts_with(archive::MAGIC) {
        bundle::check_other_entry(id, data)?;
        return Ok(Vec::new());
    }
    let mut objects = Vec::new();
    for member in archive::members(data, limits).map_err(within)? {
        if !member.is_table && code_object::is_code_object(member.data) {
            let object = code_object::span(member.data, limits).map_err(|error| {
                within(error.within(format_args!("member `{}`", Text::new(member.name.bytes))))
            })?;
            objects.push(ObjectSpan { member: Some(member.name.range()), ..object });
        }
    }
    Ok(objects)
}

impl Opened {
    pub fn has_nvidia_code(&self, buffer: &[u8]) -> bool {
        self.entries
            .iter()
            .any(|entry| memchr::memmem::find(&buffer[entry.id.clone()], b"-nvptx").is_some())
    }

    /// Whether the bundle has SPIR-V, which the runtime compiles for a GPU that has no object.
    pub fn has_portable_code(&self, buffer: &[u8]) -> bool {
        self.entries.iter().any(|entry| buffer[entry.id.clone()].ends_with(b"amdgcnspirv"))
    }
}

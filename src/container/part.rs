//! A part of a file: a bundle, or the objects of a file that has no bundle. It is opened, and written
//! back, as one.

use std::ops::Range;

use memchr::memmem;

use super::bytes::region::Region;
use super::host::archive;
use super::hsa::code_object;
use super::layout::{EntryLabel, ObjectSpan};
use super::offload::bundle;
use super::offload::compressed::CompressionHeader;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::position::sort_by_place;
use crate::text::Text;

#[derive(Debug)]
pub(crate) struct Part {
    pub range: Range<usize>,
    /// The name of the archive member that holds it.
    pub member_name: Option<Range<usize>>,
    /// How long it may grow, where a host fixes that.
    pub(super) room: Option<usize>,
    /// How it is compressed, if it is.
    pub compression: Option<CompressionHeader>,
    /// `None` for a bundle, whose objects are found when it is opened.
    objects: Option<Vec<ObjectSpan>>,
}

/// A part with its objects found. Their offsets are in the inflated data, if it is compressed.
#[derive(Debug)]
pub(crate) struct Opened {
    pub objects: Vec<ObjectSpan>,
    pub(super) entries: Vec<bundle::Entry>,
}

impl Part {
    pub(super) fn of_objects(range: Range<usize>, objects: Vec<ObjectSpan>) -> Self {
        Self { range, member_name: None, room: None, compression: None, objects: Some(objects) }
    }

    pub(super) fn of_bundle(
        range: Range<usize>,
        room: Option<usize>,
        compression: Option<CompressionHeader>,
    ) -> Self {
        Self { range, member_name: None, room, compression, objects: None }
    }

    pub fn is_bundle(&self) -> bool {
        self.objects.is_none()
    }

    /// Fills `buffer` with the bundle, if it is compressed.
    pub fn inflate(&self, input: &[u8], buffer: &mut Vec<u8>) -> Result<()> {
        let Some(compression) = self.compression else { return Ok(()) };
        compression.inflate(Region::of(input, self.range.clone()), buffer)
    }

    /// Fails if the part is compressed, and its header has another hash than that of `inflated`.
    pub fn check_hash(&self, inflated: &[u8]) -> Result<()> {
        let Some(compression) = self.compression else { return Ok(()) };
        compression.check_hash(inflated, self.range.start)
    }

    /// `buffer` is the inflated data if there is any, or else the whole input.
    pub fn open(&self, buffer: &[u8], limits: &Limits) -> Result<Opened> {
        if let Some(objects) = &self.objects {
            return Ok(Opened { objects: objects.clone(), entries: Vec::new() });
        }
        let entries = bundle::read(self.contents(buffer), limits)?.entries;
        let mut objects = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let id = &buffer[entry.id.clone()];
            for mut object in objects_in_entry(id, Region::of(buffer, entry.data.clone()), limits)?
            {
                object.entry = Some(EntryLabel { index, id: entry.id.clone() });
                objects.push(object);
            }
        }
        sort_by_place(&mut objects, |object| object.range.start);
        Ok(Opened { objects, entries })
    }

    /// Its uncompressed bytes, in the buffer that it is opened on.
    pub(super) fn contents<'a>(&self, buffer: &'a [u8]) -> Region<'a> {
        if self.compression.is_some() {
            Region::whole(buffer)
        } else {
            Region::of(buffer, self.range.clone())
        }
    }

    /// Adds the part's place to an error whose offset is in the file. `index` is the part's own.
    pub fn locate(&self, mut error: Error, index: usize, input: &[u8]) -> Error {
        if self.is_bundle() {
            error = error.within(format_args!("bundle {index}"));
        }
        self.within_member(error, input)
    }

    /// Adds the part's place to an error whose offset is in the buffer that it is opened on.
    pub fn locate_in_contents(&self, error: Error, index: usize, input: &[u8]) -> Error {
        if self.compression.is_none() {
            return self.locate(error, index, input);
        }
        let start = self.range.start;
        let error =
            error.within(format_args!("the inflated data of bundle {index} (file offset {start})"));
        self.within_member(error, input)
    }

    pub(super) fn within_member(&self, error: Error, input: &[u8]) -> Error {
        let Some(name) = self.member_name.clone() else { return error };
        error.within(format_args!("member `{}`", Text::new(&input[name])))
    }
}

/// An entry is one code object, an archive of them for a linker, or no machine code of AMD's.
fn objects_in_entry(id: &[u8], data: Region<'_>, limits: &Limits) -> Result<Vec<ObjectSpan>> {
    let objects = if code_object::is_code_object(data) {
        code_object::span(data, limits).map(|object| vec![object])
    } else if data.bytes.starts_with(archive::MAGIC) {
        objects_in_archive(data, limits)
    } else {
        bundle::check_other_entry(id, data)?;
        Ok(Vec::new())
    };
    objects.map_err(|error| error.within(format_args!("entry `{}`", Text::new(id))))
}

fn objects_in_archive(file: Region<'_>, limits: &Limits) -> Result<Vec<ObjectSpan>> {
    let mut objects = Vec::new();
    for member in archive::members(file, limits)? {
        if member.is_table || !code_object::is_code_object(member.data) {
            continue;
        }
        let name = Text::new(member.name.bytes);
        let mut object = code_object::span(member.data, limits)
            .map_err(|error| error.within(format_args!("member `{name}`")))?;
        object.member = Some(member.name.range());
        objects.push(object);
    }
    Ok(objects)
}

impl Opened {
    pub fn has_nvidia_code(&self, buffer: &[u8]) -> bool {
        self.ids(buffer).any(|id| memmem::find(id, b"-nvptx").is_some())
    }

    /// Whether the bundle has SPIR-V, which the runtime compiles for a GPU that has no object.
    pub fn has_portable_code(&self, buffer: &[u8]) -> bool {
        self.ids(buffer).any(|id| id.ends_with(b"amdgcnspirv"))
    }

    fn ids<'a>(&self, buffer: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        self.entries.iter().map(move |entry| &buffer[entry.id.clone()])
    }
}

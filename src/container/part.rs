//! A part of a file: the objects of one unit for all its targets, or those of a file that has no such
//! table. It is opened, and written back, as one.

use std::ops::Range;

use memchr::memmem;

use super::bytes::region::Region;
use super::host::archive;
use super::hsa::code_object;
use super::kpack::contents::{Binary, Scheme};
use super::layout::{EntryLabel, ObjectSpan};
use super::offload::bundle::{self, Entry};
use super::offload::compressed::{self, CompressionHeader};
use super::offload::image::Image;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::other_code::OtherCode;
use crate::position::sort_by_place;
use crate::text::Text;

#[derive(Debug)]
pub(crate) struct Part {
    /// The bytes that hold it. Unless it is a bundle, there may be others among them.
    pub range: Range<usize>,
    /// The name of the archive member that holds it, or its key in a kpack archive.
    pub member_name: Option<Range<usize>>,
    pub(super) room: Room,
    /// How it is compressed, if it is a compressed bundle.
    pub compression: Option<CompressionHeader>,
    pub(super) contents: Contents,
}

/// What lists the objects of a part.
#[derive(Debug)]
pub(super) enum Contents {
    /// Nothing does, and these are they.
    Objects(Vec<ObjectSpan>),
    /// A bundle's own table, which is read when it is opened.
    Bundle,
    /// The section table of an object file.
    Sections(Vec<Entry>),
    /// The headers of OpenMP's images.
    Images(Vec<Image>),
    /// The index of a kpack archive.
    Kpack(Binary),
}

/// How far a part may grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Room {
    Unlimited,
    /// Past this size, its host must make room.
    InHost(usize),
    /// Nothing says what refers to it, so it can neither grow nor move.
    Fixed,
}

/// A part with its objects found. Their offsets are in the inflated data, if it is compressed.
#[derive(Debug)]
pub(crate) struct Opened {
    pub objects: Vec<ObjectSpan>,
    pub(super) entries: Vec<Entry>,
}

/// The smallest range that holds all of `ranges`.
fn spanning<'r>(ranges: impl Iterator<Item = &'r Range<usize>>) -> Range<usize> {
    let ranges = ranges.cloned();
    ranges.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end)).unwrap_or_default()
}

impl Part {
    fn new(range: Range<usize>, contents: Contents) -> Self {
        Self { range, member_name: None, room: Room::Unlimited, compression: None, contents }
    }

    pub(super) fn of_objects(range: Range<usize>, objects: Vec<ObjectSpan>) -> Self {
        Self::new(range, Contents::Objects(objects))
    }

    /// The bundle that `rest` starts with.
    pub(super) fn of_bundle(rest: Region<'_>, limits: &Limits) -> Result<Self> {
        let mut compression = None;
        let size = if rest.bytes.starts_with(compressed::MAGIC) {
            let (header, size) = CompressionHeader::read(rest, limits)?;
            compression = Some(header);
            size
        } else {
            bundle::read(rest, limits)?.size
        };
        let range = rest.part(0, size as u64, "a bundle")?.range();
        Ok(Self { compression, ..Self::new(range, Contents::Bundle) })
    }

    pub(super) fn of_sections(entries: Vec<Entry>) -> Self {
        let range = spanning(entries.iter().map(|entry| &entry.data));
        Self::new(range, Contents::Sections(entries)).fixed()
    }

    pub(super) fn of_images(images: Vec<Image>) -> Self {
        Self::new(spanning(images.iter().map(|image| &image.range)), Contents::Images(images))
    }

    pub(super) fn of_kpack(binary: Binary) -> Self {
        let range = spanning(binary.entries.iter().map(|entry| &entry.stored));
        Self { member_name: Some(binary.name.clone()), ..Self::new(range, Contents::Kpack(binary)) }
    }

    /// The same part, in a place where it can neither grow nor move.
    pub(super) fn fixed(self) -> Self {
        Self { room: Room::Fixed, ..self }
    }

    pub fn is_fixed(&self) -> bool {
        self.room == Room::Fixed
    }

    pub fn is_bundle(&self) -> bool {
        matches!(self.contents, Contents::Bundle)
    }

    /// Whether its table can lose an entry, or gain one.
    pub fn has_own_table(&self) -> bool {
        matches!(self.contents, Contents::Bundle | Contents::Kpack(_))
    }

    /// The longest that it can be where it is.
    pub(super) fn longest(&self) -> Option<usize> {
        match self.room {
            Room::Unlimited => None,
            Room::InHost(size) => Some(size),
            Room::Fixed => Some(self.range.len()),
        }
    }

    /// The ranges of the file that are its own.
    pub(super) fn ranges(&self) -> Vec<Range<usize>> {
        match &self.contents {
            Contents::Sections(entries) => entries.iter().map(|entry| entry.data.clone()).collect(),
            Contents::Kpack(binary) => {
                binary.entries.iter().map(|entry| entry.stored.clone()).collect()
            }
            _ => vec![self.range.clone()],
        }
    }

    pub(super) fn stored_size(&self) -> usize {
        self.ranges().iter().map(Range::len).sum()
    }

    /// `None` if it is not compressed.
    pub fn inflated_size(&self) -> Option<u64> {
        match &self.contents {
            Contents::Kpack(binary) if binary.scheme == Scheme::Zstd => {
                Some(binary.inflated_size())
            }
            _ => Some(self.compression?.inflated_size),
        }
    }

    /// The ids of its entries, as far as they are known before it is opened.
    #[cfg(feature = "install")]
    pub fn listed_ids(&self) -> Vec<Range<usize>> {
        let Contents::Kpack(binary) = &self.contents else { return Vec::new() };
        binary.entries.iter().map(|entry| entry.id.clone()).collect()
    }

    /// Fills `buffer` with what it is opened on. It must be compressed.
    pub fn inflate(&self, input: &[u8], buffer: &mut Vec<u8>) -> Result<()> {
        if let Contents::Kpack(binary) = &self.contents {
            return binary.inflate(input, buffer);
        }
        let Some(compression) = self.compression else { return Ok(()) };
        compression.inflate(Region::of(input, self.range.clone()), buffer)
    }

    /// Fails if the part is a compressed bundle, and its header has another hash than that of `inflated`.
    pub fn check_hash(&self, inflated: &[u8]) -> Result<()> {
        let Some(compression) = self.compression else { return Ok(()) };
        compression.check_hash(inflated, self.range.start)
    }

    /// `buffer` is the inflated data if there is any, or else the whole input.
    pub fn open(&self, buffer: &[u8], limits: &Limits) -> Result<Opened> {
        self.open_in(Region::whole(buffer), limits)
    }

    /// `around` is the inflated data if there is any, or else any region that holds the part.
    fn open_in(&self, around: Region<'_>, limits: &Limits) -> Result<Opened> {
        let entries = match &self.contents {
            Contents::Objects(objects) => {
                return Ok(Opened { objects: objects.clone(), entries: Vec::new() });
            }
            Contents::Bundle => bundle::read(self.bytes_in(around), limits)?.entries,
            Contents::Sections(entries) => entries.clone(),
            Contents::Images(images) => images.iter().map(|image| image.entry.clone()).collect(),
            Contents::Kpack(binary) => binary.opened_entries(),
        };
        let mut objects = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let id = around.at(entry.id.clone()).bytes;
            for mut object in objects_in_entry(id, around.at(entry.data.clone()), limits)? {
                object.entry = Some(EntryLabel { index, id: entry.id.clone() });
                objects.push(object);
            }
        }
        sort_by_place(&mut objects, |object| object.range.start);
        Ok(Opened { objects, entries })
    }

    /// Whether it has an object. Fails unless the tables of them all can be read. `file` holds the part.
    pub(super) fn has_objects(&self, file: Region<'_>, limits: &Limits) -> Result<bool> {
        let mut inflated = Vec::new();
        let mut around = file;
        if let Some(compression) = self.compression {
            compression.inflate(file.at(self.range.clone()), &mut inflated)?;
            around = Region::whole(&inflated);
        }
        let objects = self.open_in(around, limits)?.objects;
        for object in &objects {
            object.layout(around, limits)?;
        }
        Ok(!objects.is_empty())
    }

    /// Its uncompressed bytes, in what it is opened on.
    fn bytes_in<'a>(&self, around: Region<'a>) -> Region<'a> {
        if self.compression.is_some() { around } else { around.at(self.range.clone()) }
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
        if self.inflated_size().is_none() {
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

    /// What the entries hold, if none is machine code.
    pub fn other_code(&self, buffer: &[u8]) -> Option<OtherCode> {
        if self.has_portable_code(buffer) {
            return Some(OtherCode::SpirV);
        }
        let mut contents = self.entries.iter().map(|entry| &buffer[entry.data.clone()]);
        if contents.any(bundle::is_bitcode) { Some(OtherCode::Bitcode) } else { None }
    }

    fn ids<'a>(&self, buffer: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        self.entries.iter().map(move |entry| &buffer[entry.id.clone()])
    }
}

//! The code of one translation unit for one target.

use std::fmt::{self, Debug};
use std::ops::Range;
use std::sync::Arc;

use super::{Program, ReadOptions};
use crate::container::{self, Layout, ObjectSpan, Part, relabel};
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::limits::Limits;
use crate::position::FileOffset;
use crate::target::{Family, Target};
use crate::text::Text;

/// The code of one translation unit for one target. One from a compressed bundle keeps the whole
/// inflated bundle in memory until it is dropped.
#[derive(Clone)]
pub struct Object<'a> {
    pub(super) program: Program<'a>,
    /// The index of the part of the file that holds it.
    pub(crate) part: usize,
    /// That part's inflated data, if it is compressed.
    pub(super) inflated: Option<Arc<Vec<u8>>>,
    pub(crate) span: ObjectSpan,
}

impl Object<'_> {
    /// The GPU that it is for, or `None` if the file does not say and none was assumed.
    pub fn target(&self) -> Option<Target> {
        self.span.target
    }

    /// The target that a runtime takes it for, if that is not the one that its code is for. It has one after
    /// [`Port::keep_label`](crate::Port::keep_label).
    pub fn kept_label(&self) -> Option<Target> {
        self.span.kept_label
    }

    /// Whether it is for a GPU whose instructions this release cannot decode.
    pub fn has_unknown_instructions(&self) -> bool {
        let Some(target) = self.target() else { return false };
        matches!(target.gpu().family(), None | Some(Family::R600))
    }

    /// The whole object, as a file of its own would have it.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer()[self.span.range.clone()]
    }

    /// Where it starts in the file, or `None` inside compressed data.
    pub fn offset(&self) -> Option<FileOffset> {
        self.file_offset(self.span.range.start)
    }

    /// Its version, if it is an HSA code object.
    pub fn code_object_version(&self) -> Option<u8> {
        self.span.version
    }

    /// Its id in its bundle, such as `hipv4-amdgcn-amd-amdhsa--gfx906`.
    pub fn entry_id(&self) -> Option<Text<'_>> {
        Some(self.text_at(&self.span.entry.as_ref()?.id))
    }

    /// The name of the archive member that holds it, or its key in a kpack archive.
    pub fn member(&self) -> Option<Text<'_>> {
        if let Some(name) = &self.span.member {
            return Some(self.text_at(name));
        }
        let name = self.holder().member_name.clone()?;
        Some(Text::new(&self.program.bytes[name]))
    }

    /// The driver or compiler that made it, in that tool's own words.
    pub fn producer(&self) -> Result<Option<Text<'_>>> {
        Ok(self.layout()?.producer.as_ref().map(|text| self.text_at(text)))
    }

    /// The names of the descriptors and variables that a host can look up in it.
    pub(crate) fn exports(&self) -> Result<impl Iterator<Item = Text<'_>>> {
        Ok(self.layout()?.exports.iter().map(|name| self.text_at(name)))
    }

    /// The target that the runtime chooses it by. From version 4 on that is the one in its bundle
    /// id, which an edit by hand can leave at odds with the object's own. A kept label counts for the
    /// real GPU, which is to go by that name.
    pub(crate) fn offered_target(&self) -> Option<Target> {
        if self.code_object_version() >= Some(4)
            && self.kept_label().is_none()
            && let Some(id) = self.entry_id()
            && let Some(target) = relabel::target_in(id.as_bytes())
        {
            return Some(target);
        }
        self.target()
    }

    /// The target that its metadata names. An edit of `e_flags` by hand leaves that as it was.
    pub(crate) fn compiled_for(&self) -> Result<Option<Target>> {
        if self.kept_label().is_some() {
            return Ok(None);
        }
        Ok(relabel::compiled_for(self.buffer(), &self.layout()?.metadata))
    }

    /// Whether it is an object file, which a linker has yet to read.
    pub(crate) fn is_unlinked(&self) -> bool {
        container::is_unlinked(self.bytes())
    }

    /// The index of its entry in its bundle.
    pub(crate) fn entry_index(&self) -> Option<usize> {
        Some(self.span.entry.as_ref()?.index)
    }

    /// Whether its entry can be taken out, or get another beside it.
    pub(crate) fn is_in_own_table(&self) -> bool {
        self.holder().has_own_table()
    }

    /// Whether it lies where it can neither grow nor move.
    pub(crate) fn is_fixed(&self) -> bool {
        self.holder().is_fixed()
    }

    /// The bytes that the offsets in its tables refer to.
    pub(crate) fn buffer(&self) -> &[u8] {
        match &self.inflated {
            Some(inflated) => inflated,
            None => self.program.bytes,
        }
    }

    /// The text in a range of its buffer.
    pub(super) fn text_at(&self, range: &Range<usize>) -> Text<'_> {
        Text::new(&self.buffer()[range.clone()])
    }

    /// Where an offset in its buffer is in the file, or `None` inside compressed data.
    pub(crate) fn file_offset(&self, in_buffer: usize) -> Option<FileOffset> {
        if self.inflated.is_some() {
            return None;
        }
        Some(FileOffset(in_buffer as u64))
    }

    pub(crate) fn layout(&self) -> Result<&Layout> {
        self.span
            .layout_in(self.buffer(), &self.program.options.limits)
            .map_err(|error| self.locate(error))
    }

    /// How to read a copy of its bytes, which no container then describes.
    pub(crate) fn options_for_copy(&self) -> ReadOptions {
        ReadOptions { assume: self.target(), scans: false, ..self.program.options }
    }

    pub(crate) fn limits(&self) -> Limits {
        self.program.options.limits
    }

    fn holder(&self) -> &Part {
        &self.program.tree.parts[self.part]
    }

    /// Adds the containers that lead to this object.
    pub(crate) fn locate(&self, mut error: Error) -> Error {
        if let Some(id) = self.entry_id() {
            error = error.within(format_args!("entry `{id}`"));
        }
        self.holder().locate_in_contents(error, self.part, self.program.bytes)
    }

    pub(crate) fn known_target(&self) -> Result<Target> {
        if let Some(target) = self.target() {
            return Ok(target);
        }
        let message = "the file does not say which GPU it is for; name the GPU to assume";
        let error = Error::new(ErrorKind::UnknownTarget, message).with_remedy(Remedy::AssumeTarget);
        Err(self.locate(error.at(self.span.range.start)))
    }
}

impl Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Object").field("target", &self.target()).finish_non_exhaustive()
    }
}

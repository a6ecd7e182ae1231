//! OpenMP's images, which LLVM calls offload binaries. A host's `.llvm.offloading` is a run of them,
//! one for each GPU.
//!
//! ```text
//! header, entry, pairs of offsets for strings such as "arch", the strings, the code object
//! ```
//!
//! The layout is that of LLVM's `OffloadBinary.h`. Every offset counts from the header.

use std::mem::offset_of;
use std::ops::Range;

use super::bundle::Entry;
use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::{Region, sort_disjoint};
use crate::container::bytes::rope::Rope;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

pub(crate) const SECTION: &str = ".llvm.offloading";
pub(crate) const MAGIC: &[u8] = &[0x10, 0xff, 0x10, 0xad];
pub(crate) const ALIGNMENT: usize = 8;
const VERSION: u32 = 1;

record! {
    struct Header, 32 bytes {
        magic: [u8; 4],
        version: u32,
        size: u64,
        entry_offset: u64,
        entry_size: u64,
    }
}

record! {
    struct ImageEntry, 40 bytes {
        image_kind: u16,
        offload_kind: u16,
        flags: u32,
        string_offset: u64,
        num_strings: u64,
        image_offset: u64,
        image_size: u64,
    }
}

record! {
    struct StringEntry, 16 bytes {
        key_offset: u64,
        value_offset: u64,
    }
}

/// One offload binary. All offsets are in the outermost buffer.
#[derive(Clone, Debug)]
pub(crate) struct Image {
    pub range: Range<usize>,
    /// Its `arch` as the id, which is empty if it has none, and its code.
    pub entry: Entry,
    /// Where its `ImageEntry` is.
    entry_record: usize,
    /// Where the `StringEntry` of its `arch` is.
    arch_record: Option<usize>,
}

/// The images of a section, in order.
pub(crate) fn read_all(section: Region<'_>, limits: &Limits) -> Result<Vec<Image>> {
    let mut images = Vec::new();
    let mut rest = section.without_leading_zeros();
    while rest.len() > 0 {
        let image = read(rest, limits)
            .map_err(|error| error.within(format_args!("offload image {}", images.len())))?;
        rest = rest.at(image.range.end..rest.end()).without_leading_zeros();
        images.push(image);
        limits.check_table("offload images", images.len() as u64, rest.start)?;
    }
    Ok(images)
}

fn read(rest: Region<'_>, limits: &Limits) -> Result<Image> {
    let header: Header = rest.read(0, "an offload image's header")?;
    if header.magic != MAGIC {
        let message = "an offload image should start here, but does not; the file is damaged";
        return Err(Error::malformed(rest.start, message));
    }
    if header.version != VERSION {
        let message = format!(
            "this offload image has version {}, which is unknown; a newer amdpatch may read it",
            header.version
        );
        return Err(Error::new(ErrorKind::Unsupported, message).at(rest.start));
    }
    let whole = rest.part(0, header.size, "an offload image")?;
    let entry_record = whole.part(header.entry_offset, ImageEntry::SIZE as u64, "its entry")?;
    let entry = ImageEntry::from_bytes(entry_record.bytes);
    let code = whole.part(entry.image_offset, entry.image_size, "its code")?;
    let table_size = entry.num_strings.saturating_mul(StringEntry::SIZE as u64);
    let strings = whole.part(entry.string_offset, table_size, "its table of strings")?;

    let mut arch = Region::empty_at(whole.start);
    let mut arch_record = None;
    for (start, string) in strings.table::<StringEntry>() {
        if whole.rest(string.key_offset, "a key")?.bytes.starts_with(b"arch\0") {
            arch = whole.rest(string.value_offset, "its GPU")?.name_at(0, limits)?;
            arch_record = Some(start);
            break;
        }
    }
    let header_record = whole.part(0, Header::SIZE as u64, "its header")?;
    let mut used = [header_record, entry_record, strings, arch, code];
    sort_disjoint(&mut used, |&region| region, "parts of an offload image")?;
    Ok(Image {
        range: whole.range(),
        entry: Entry { id: arch.range(), data: code.range() },
        entry_record: entry_record.start,
        arch_record,
    })
}

/// An image after a change of its size.
#[derive(Debug)]
pub(crate) struct NewImage {
    pub bytes: Rope,
    /// Where its code is in `bytes`.
    pub code: Range<usize>,
}

impl Image {
    pub fn unchanged(&self) -> NewImage {
        let Range { start, end } = self.entry.data;
        NewImage {
            bytes: Rope::of_input(self.range.clone()),
            code: start - self.range.start..end - self.range.start,
        }
    }

    /// The image with other code and another `arch`. Both go after its tables, and the old name stays unused.
    pub fn with(&self, arch: &[u8], code: &Rope) -> Result<NewImage> {
        let front = self.range.start..self.entry.data.start;
        let code_offset = (front.len() + arch.len() + 1).next_multiple_of(ALIGNMENT);
        let size = (code_offset + code.len()).next_multiple_of(ALIGNMENT);

        let mut edits = Edits::default();
        let mut set = |field: usize, value: usize| {
            edits.overwrite(field, &(value as u64).to_le_bytes());
        };
        set(self.range.start + offset_of!(Header, size), size);
        set(self.entry_record + offset_of!(ImageEntry, image_offset), code_offset);
        set(self.entry_record + offset_of!(ImageEntry, image_size), code.len());
        if let Some(record) = self.arch_record {
            set(record + offset_of!(StringEntry, value_offset), front.len());
        }

        let mut bytes = edits.rope(front)?;
        bytes.push(arch);
        bytes.pad_to(code_offset);
        bytes.append(code);
        bytes.pad_to(size);
        Ok(NewImage { bytes, code: code_offset..code_offset + code.len() })
    }
}

//! An `ar` archive, in the GNU, BSD and Windows dialects.
//!
//! ```text
//! !<arch>\n, then for each member a 60-byte text header, the data, and padding to an even offset
//! /  /SYM64/  __.SYMDEF    symbol tables, which hold the offsets of headers
//! //                       long names, to which a name such as /123 points
//! ```

use std::mem::offset_of;

use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::Region;
use crate::error::{Error, Result};
use crate::limits::Limits;

pub(crate) const MAGIC: &[u8] = b"!<arch>\n";
const ARFMAG: [u8; 2] = *b"`\n";
/// The start of the name of a BSD symbol table.
pub(crate) const BSD_SYMBOLS: &[u8] = b"__.SYMDEF";

record! {
    /// `ar_hdr`. Each field is text, padded with spaces.
    pub(crate) struct MemberHeader, 60 bytes {
        ar_name: [u8; 16],
        ar_date: [u8; 12],
        ar_uid: [u8; 6],
        ar_gid: [u8; 6],
        ar_mode: [u8; 8],
        /// In decimal. It counts a BSD long name, but not the padding.
        ar_size: [u8; 10],
        ar_fmag: [u8; 2],
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Member<'a> {
    pub header: Region<'a>,
    pub name: Region<'a>,
    pub data: Region<'a>,
    /// Whether it is a symbol table or the table of long names, and so no file.
    pub is_table: bool,
}

pub(crate) fn members<'a>(file: Region<'a>, limits: &Limits) -> Result<Vec<Member<'a>>> {
    let mut reader = Reader {
        rest: file.rest(MAGIC.len() as u64, "the archive")?,
        long_names: Region::empty_at(file.start),
        length_of_names: 0,
        file_size: file.len(),
    };
    let mut members = Vec::new();
    while reader.rest.len() > 0 {
        let member = reader.take_member(limits)?;
        members.push(member);
        limits.check_table("members", members.len() as u64, member.header.start)?;
    }
    Ok(members)
}

#[derive(Debug)]
struct Reader<'a> {
    rest: Region<'a>,
    /// The data of the member `//`, once that has been passed.
    long_names: Region<'a>,
    /// The total so far. Long names can share bytes, so the file's size does not bound it.
    length_of_names: usize,
    file_size: usize,
}

impl<'a> Reader<'a> {
    fn take_member(&mut self, limits: &Limits) -> Result<Member<'a>> {
        let header = self.rest.take(MemberHeader::SIZE as u64, "a member's header")?;
        let size = member_size(header)?;
        let mut data = self.rest.take(size, "a member")?;
        // The last member's padding may be missing.
        if size % 2 == 1 && self.rest.len() > 0 {
            self.rest.take(1, "padding")?;
        }

        let field = header.bytes[..offset_of!(MemberHeader, ar_date)].trim_ascii_end();
        let mut name = Region { bytes: field, start: header.start };
        let in_long_names = number_after(b"/", field);
        if let Some(offset) = in_long_names {
            name = self.long_names.rest(offset, "a member's name")?;
        } else if let Some(length) = number_after(b"#1/", field) {
            // BSD puts a long name at the start of the data.
            name = data.take(length, "a member's name")?;
        } else if field == b"//" {
            self.long_names = data;
        }
        name = up_to_terminator(name, limits);
        self.length_of_names += name.len();
        limits.check_names(self.length_of_names, self.file_size, name.start)?;

        // A long name that starts with a slash is a file's absolute path.
        let is_table = (in_long_names.is_none() && name.bytes.starts_with(b"/"))
            || name.bytes.starts_with(BSD_SYMBOLS);
        // GNU ends a file's name with a slash.
        if !is_table && let Some(without_slash) = name.between(b"", b"/") {
            name = without_slash;
        }
        Ok(Member { header, name, data, is_table })
    }
}

fn member_size(header: Region<'_>) -> Result<u64> {
    let fields = MemberHeader::from_bytes(header.bytes);
    if fields.ar_fmag == ARFMAG
        && let Some(size) = number(&fields.ar_size)
    {
        return Ok(size);
    }
    let message = "a member's header should start here; the archive is damaged";
    Err(Error::malformed(header.start, message))
}

/// A name ends at a newline or a NUL, and at the latest at the limit on its length.
fn up_to_terminator<'a>(name: Region<'a>, limits: &Limits) -> Region<'a> {
    let searched = &name.bytes[..name.len().min(limits.name_bytes as usize)];
    let length = memchr::memchr2(b'\n', 0, searched).unwrap_or(searched.len());
    name.at(name.start..name.start + length)
}

fn number_after(prefix: &[u8], text: &[u8]) -> Option<u64> {
    number(text.strip_prefix(prefix)?)
}

fn number(text: &[u8]) -> Option<u64> {
    str::from_utf8(text).ok()?.trim().parse().ok()
}

//! Changing the length of an archive's members. The members after them move, so each symbol table is
//! given their new offsets.

use std::collections::BTreeMap;
use std::mem::offset_of;

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::container::host::archive::{self, BSD_SYMBOLS, MAGIC, Member, MemberHeader};
use crate::error::{Error, Result};
use crate::limits::Limits;

/// The new offset of each member's header by its old one, both counted from the start of the archive.
type NewOffsets = BTreeMap<u64, u64>;

/// Puts new data into the members whose data starts at the keys of `changed`.
pub(super) fn replace_members(
    file: Region<'_>,
    mut changed: BTreeMap<usize, Rope>,
    limits: &Limits,
) -> Result<Edits> {
    let members = archive::members(file, limits)?;
    let mut edits = Edits::default();
    let mut offsets = NewOffsets::new();
    let mut next_header = MAGIC.len();
    for member in &members {
        offsets.insert((member.header.start - file.start) as u64, next_header as u64);
        // A BSD long name lies between the header and the data, and counts in the size.
        let name_size = member.data.start - member.header.end();
        let mut size = name_size + member.data.len();
        if let Some(mut data) = changed.remove(&member.data.start) {
            let old_end = (member.data.end() + size % 2).min(file.end());
            size = name_size + data.len();
            if size % 2 == 1 {
                data.push(b"\n");
            }
            let size_field = member.header.start + offset_of!(MemberHeader, ar_size);
            edits.overwrite(size_field, format!("{size:<10}").as_bytes());
            edits.splice(member.data.start..old_end, data);
        }
        next_header += MemberHeader::SIZE + size.next_multiple_of(2);
    }
    for (index, member) in members.iter().enumerate() {
        if let Some(table) = SymbolTable::of(member, index) {
            table.update(member.data, &offsets, &mut edits)?;
        }
    }
    Ok(edits)
}

/// The kinds of symbol table. Each is a count, then numbers, then names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum SymbolTable {
    Gnu,
    Gnu64,
    /// Windows has this one after the GNU one, under the same name.
    Windows,
    Bsd,
    Bsd64,
}

impl SymbolTable {
    /// The kind of the member at `index`, if it is a symbol table.
    fn of(member: &Member<'_>, index: usize) -> Option<Self> {
        if !member.is_table {
            return None;
        }
        match member.name.bytes {
            b"/" if index == 0 => Some(Self::Gnu),
            b"/" => Some(Self::Windows),
            b"/SYM64/" => Some(Self::Gnu64),
            name if name.starts_with(b"__.SYMDEF_64") => Some(Self::Bsd64),
            name if name.starts_with(BSD_SYMBOLS) => Some(Self::Bsd),
            _ => None,
        }
    }

    /// The bytes of each number.
    fn width(self) -> usize {
        match self {
            Self::Gnu | Self::Windows | Self::Bsd => 4,
            Self::Gnu64 | Self::Bsd64 => 8,
        }
    }

    fn is_big_endian(self) -> bool {
        matches!(self, Self::Gnu | Self::Gnu64)
    }

    fn read(self, number: &[u8]) -> u64 {
        if self.is_big_endian() {
            BigEndian::read_uint(number, self.width())
        } else {
            LittleEndian::read_uint(number, self.width())
        }
    }

    fn write(self, number: &mut [u8], value: u64) {
        if self.is_big_endian() {
            BigEndian::write_uint(number, value, self.width());
        } else {
            LittleEndian::write_uint(number, value, self.width());
        }
    }

    fn can_hold(self, value: u64) -> bool {
        self.width() == u64::SIZE || u32::try_from(value).is_ok()
    }

    fn update(self, mut data: Region<'_>, offsets: &NewOffsets, edits: &mut Edits) -> Result<()> {
        let width = self.width();
        let count = self.read(data.take(width as u64, "a symbol table")?.bytes);
        // BSD counts bytes, and has a name's offset before each header's.
        let is_bsd = matches!(self, Self::Bsd | Self::Bsd64);
        let size = if is_bsd { count } else { count.saturating_mul(width as u64) };
        let entry_size = if is_bsd { 2 * width } else { width };

        let old = data.take(size, "a symbol table")?;
        let mut new = old.bytes.to_vec();
        for entry in new.chunks_exact_mut(entry_size) {
            let header_offset = &mut entry[entry_size - width..];
            match offsets.get(&self.read(header_offset)) {
                Some(&moved) if self.can_hold(moved) => self.write(header_offset, moved),
                _ => {
                    let message = "the symbol table points at no member; run ranlib on the archive";
                    return Err(Error::malformed(old.start, message));
                }
            }
        }
        edits.overwrite(old.start, &new);
        Ok(())
    }
}

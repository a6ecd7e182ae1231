//! The COFF symbol table.
//!
//! ```text
//! 8 bytes of name, u32 value, i16 section (i32 in a big object), u16 type, u8 class, u8 auxiliary records
//! ```

use super::coff::Coff;
use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::container::host::pe::SYMBOL_SIZE;
use crate::error::Result;

const VALUE: usize = 8;
const SECTION_NUMBER: usize = 12;
const IMAGE_SYM_CLASS_STATIC: u8 = 3;

/// A symbol that lies in a section.
#[derive(Clone, Copy, Debug)]
pub(super) struct Symbol<'a> {
    entry: Region<'a>,
    /// Its place in the table, where auxiliary records count too.
    pub index: usize,
    /// Its offset in its section.
    pub value: u32,
    /// The index of its section, which is one less than the number in the file.
    pub section: usize,
    /// Only the symbol of a section itself has this auxiliary record.
    pub definition: Option<Region<'a>>,
}

impl Symbol<'_> {
    pub fn set_value(&self, value: u64, edits: &mut Edits) {
        edits.overwrite(self.entry.start + VALUE, &(value as u32).to_le_bytes());
    }

    /// Only for an image, whose section numbers have 16 bits.
    pub fn set_section(&self, index: usize, edits: &mut Edits) {
        edits.overwrite(self.entry.start + SECTION_NUMBER, &(index as u16 + 1).to_le_bytes());
    }
}

/// The symbols that lie in a section, in the order of the table.
pub(super) fn read<'a>(coff: &Coff<'a>) -> Result<Vec<Symbol<'a>>> {
    let tables = coff.tables;
    if tables.symbols == 0 {
        return Ok(Vec::new());
    }
    let size = tables.symbol_size;
    let table = coff.file.part(tables.symbols, tables.strings - tables.symbols, "the symbols")?;
    let mut rest = table;
    let mut symbols = Vec::new();
    while rest.len() > 0 {
        let entry = rest.take(size, "a symbol")?;
        let [class, auxiliaries]: [u8; 2] = Record::from_bytes(&entry.bytes[entry.len() - 2..]);
        let auxiliary = rest.take(size * u64::from(auxiliaries), "a symbol's auxiliary records")?;
        let number = &entry.bytes[SECTION_NUMBER..];
        let number = if size == SYMBOL_SIZE {
            u16::from_bytes(number).into()
        } else {
            u32::from_bytes(number)
        };
        // The numbers that stand for no section are 0, and negative ones.
        let section = (number as usize).wrapping_sub(1);
        if section >= coff.sections.len() {
            continue;
        }
        let is_definition = IMAGE_SYM_CLASS_STATIC == class && auxiliaries > 0;
        symbols.push(Symbol {
            entry,
            index: (entry.start - table.start) / size as usize,
            value: u32::from_bytes(&entry.bytes[VALUE..]),
            section,
            definition: if is_definition { Some(auxiliary) } else { None },
        });
    }
    Ok(symbols)
}

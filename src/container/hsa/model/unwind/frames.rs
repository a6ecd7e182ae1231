//! The entries of `.eh_frame` and `.debug_frame`.
//!
//! ```text
//! CIE   u32 length, u32 id, u8 version, augmentation, [sizes], two factors, a register, [data], instructions
//! FDE   u32 length, u32 its CIE, pc_begin, pc_range, [data], instructions
//! ```
//!
//! A CIE holds what functions share, and is copied. An FDE describes one function. Every function here
//! returns `None` for what it does not understand.

use std::collections::HashMap;

use goblin::elf::section_header::{SHF_COMPRESSED, SHT_RELA};

use super::instructions;
use super::pointer::{Encoding, FROM_FIELD, Pointer};
use crate::container::bytes::moves::Moves;
use crate::container::bytes::record::Record;
use crate::container::elf::Place;
use crate::container::elf::write::Sym64;
use crate::container::hsa::model::image::Image;
use crate::container::hsa::model::leb128;
use crate::container::hsa::model::relocations::Rela64;
use crate::container::hsa::model::section::{Role, Section};

/// The offsets in an entry of its id or its CIE, and of what follows that.
const ID: usize = 4;
const BODY: usize = 8;
const ADDRESS_SIZE: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flavour {
    Eh,
    Debug,
}

impl Flavour {
    fn id_of_cie(self) -> u32 {
        if self == Self::Eh { 0 } else { u32::MAX }
    }
}

#[derive(Debug, Default)]
pub(super) struct NewTable {
    pub bytes: Vec<u8>,
    pub moves: Moves,
    /// In a linked object, each `pc_begin`.
    pub pointers: Vec<Pointer>,
}

#[derive(Clone, Copy, Debug)]
struct Cie {
    new_offset: usize,
    code_alignment_factor: u64,
    encoding: Encoding,
    /// Whether each of its FDEs has augmentation data.
    has_data: bool,
}

/// For each section of an object file, the index of its relocation table.
pub(super) fn relocation_tables(image: &Image<'_>) -> Vec<Option<usize>> {
    let mut tables = vec![None; image.sections.len()];
    if image.is_linked() {
        return tables;
    }
    for index in image.sections_of_type(SHT_RELA) {
        if let Some(table) = tables.get_mut(image.sections[index].old.sh_info as usize) {
            *table = Some(index);
        }
    }
    tables
}

pub(super) fn rewrite(
    image: &Image<'_>,
    section: usize,
    flavour: Flavour,
    relocations: Option<usize>,
) -> Option<NewTable> {
    let section = &image.sections[section];
    if section.old.sh_flags & u64::from(SHF_COMPRESSED) != 0 {
        return None;
    }
    let mut writer = Writer {
        image,
        section,
        flavour,
        relocated: HashMap::new(),
        cies: HashMap::new(),
        new: NewTable::default(),
    };
    if let Some(table) = relocations {
        writer.relocated = relocated_fields(image, &image.sections[table])?;
    }
    let bytes = section.data.bytes;
    let mut offset = 0;
    while offset < bytes.len() {
        let length = u32::from_bytes(bytes.get(offset..offset + ID)?) as usize;
        let entry = bytes[offset..].get(..length.checked_add(ID)?)?;
        writer.add(entry, offset)?;
        offset += entry.len();
        writer.new.moves.push(offset, writer.new.bytes.len());
    }
    Some(writer.new)
}

/// What each relocated field will lead to, by its offset.
fn relocated_fields(image: &Image<'_>, table: &Section<'_>) -> Option<HashMap<u64, Place>> {
    let symbols = image.sections.get(table.old.sh_link as usize)?.data;
    let mut fields = HashMap::new();
    for (at, entry) in table.entries::<Rela64>().ok()? {
        let offset = u64::from(entry.r_sym) * Sym64::SIZE as u64;
        let symbol = symbols.read(offset, "a symbol").ok()?;
        let home = image.place_of_symbol(&symbol, at).ok()??;
        let offset = home.offset.wrapping_add_signed(entry.r_addend);
        fields.insert(entry.r_offset, Place { offset, ..home });
    }
    Some(fields)
}

#[derive(Debug)]
struct Writer<'w, 'a> {
    image: &'w Image<'a>,
    section: &'w Section<'a>,
    flavour: Flavour,
    relocated: HashMap<u64, Place>,
    /// By their old offsets.
    cies: HashMap<u64, Cie>,
    new: NewTable,
}

impl Writer<'_, '_> {
    /// `offset` is the entry's old one.
    fn add(&mut self, entry: &[u8], offset: usize) -> Option<()> {
        let is_terminator = entry.len() == ID;
        if !is_terminator {
            let id = u32::from_bytes(entry.get(ID..BODY)?);
            if id != self.flavour.id_of_cie() {
                return self.add_fde(entry, offset, id);
            }
            let cie = read_cie(&entry[BODY..], self.new.bytes.len())?;
            self.cies.insert(offset as u64, cie);
        }
        self.new.bytes.extend_from_slice(entry);
        Some(())
    }

    fn add_fde(&mut self, entry: &[u8], offset: usize, id: u32) -> Option<()> {
        let start = self.new.bytes.len();
        let (cie, new_id) = self.cie_of(offset, id)?;
        let size = cie.encoding.size();
        let mut rest = &entry[BODY..];
        let pc_begin = rest.split_off(..size)?;
        let mut pc_range = [0; 8];
        pc_range[..size].copy_from_slice(rest.split_off(..size)?);
        if cie.has_data && leb128::take(&mut rest)? != 0 {
            return None;
        }

        let Some(function) = self.function_at(offset + BODY, cie.encoding) else {
            return self.add_discarded(entry, pc_begin, new_id);
        };
        if self.image.is_linked() {
            let pointer =
                Pointer { offset: start + BODY, encoding: cie.encoding, target: function };
            self.new.pointers.push(pointer);
        }
        let code = &self.image.sections[function.section];
        let old_range = u64::from_le_bytes(pc_range);
        let new_start = code.start_of(function.offset);
        let new_end = code.end_of(function.offset.checked_add(old_range)?);
        let new_range = new_end.saturating_sub(new_start);
        let new_location = |old: u64| {
            let location = code.start_of(function.offset + old.min(old_range));
            location.saturating_sub(new_start).min(new_range)
        };

        let bytes = &mut self.new.bytes;
        bytes.extend_from_slice(&entry[..entry.len() - rest.len()]);
        bytes[start + ID..start + BODY].copy_from_slice(&new_id.to_le_bytes());
        bytes[start + BODY + size..][..size].copy_from_slice(&new_range.to_le_bytes()[..size]);
        instructions::rewrite(rest, cie.code_alignment_factor, new_location, bytes)?;
        self.finish_entry(start, entry.len(), offset, size)
    }

    /// The CIE of the FDE that was at `offset`, and what now names it.
    fn cie_of(&self, offset: usize, id: u32) -> Option<(Cie, u32)> {
        let field = (offset + ID) as u64;
        if self.flavour == Flavour::Eh {
            let cie = *self.cies.get(&field.checked_sub(id.into())?)?;
            return Some((cie, u32::try_from(self.new.bytes.len() + ID - cie.new_offset).ok()?));
        }
        if let Some(target) = self.relocated.get(&field) {
            return Some((*self.cies.get(&target.offset)?, id));
        }
        let cie = *self.cies.get(&id.into())?;
        Some((cie, u32::try_from(cie.new_offset).ok()?))
    }

    /// The old place of the code that the `pc_begin` at `field` names.
    fn function_at(&self, field: usize, encoding: Encoding) -> Option<Place> {
        let place = if self.image.is_linked() {
            let address =
                encoding.read(self.section.data.bytes, self.section.old.sh_addr, field)?;
            self.image.target_at(address)?
        } else {
            *self.relocated.get(&(field as u64))?
        };
        let code = &self.image.sections[place.section];
        (code.role == Role::Code && place.offset <= code.old.sh_size).then_some(place)
    }

    /// In `.debug_frame`, lld leaves the FDE of a function that it discards, with an address of 0.
    fn add_discarded(&mut self, entry: &[u8], pc_begin: &[u8], new_id: u32) -> Option<()> {
        if !self.image.is_linked() || pc_begin != [0; ADDRESS_SIZE as usize] {
            return None;
        }
        self.new.bytes.extend_from_slice(&entry[..ID]);
        new_id.append_to(&mut self.new.bytes);
        self.new.bytes.extend_from_slice(&entry[BODY..]);
        Some(())
    }

    /// Pads the entry at `start`, which never gets shorter, and sets its length.
    fn finish_entry(
        &mut self,
        start: usize,
        old_size: usize,
        old_offset: usize,
        alignment: usize,
    ) -> Option<()> {
        let bytes = &mut self.new.bytes;
        let mut size = old_size;
        if bytes.len() - start > old_size {
            size = (bytes.len() - start).next_multiple_of(alignment);
        }
        // The assembler pads the last entry to the alignment of the section. lld adds a terminator.
        let old_end = old_offset + old_size;
        let is_last = self.section.data.len() - old_end <= ID;
        if is_last && start + size != old_end {
            size = bytes.len().next_multiple_of(ADDRESS_SIZE.into()) - start;
        }
        bytes.resize(start + size, 0);
        let length = u32::try_from(size - ID).ok()?;
        bytes[start..start + ID].copy_from_slice(&length.to_le_bytes());
        Some(())
    }
}

/// `rest` starts at its version.
fn read_cie(mut rest: &[u8], new_offset: usize) -> Option<Cie> {
    let &version = rest.split_off_first()?;
    let augmentation = rest.split_off(..=memchr::memchr(0, rest)?)?;
    match version {
        1 | 3 => {}
        // The sizes of an address and of a segment selector.
        4 => rest = rest.strip_prefix(&[ADDRESS_SIZE, 0])?,
        _ => return None,
    }
    let code_alignment_factor = leb128::take(&mut rest)?;
    let _data_alignment_factor = leb128::take(&mut rest)?;
    let _return_address_register = match version {
        1 => u64::from(*rest.split_off_first()?),
        _ => leb128::take(&mut rest)?,
    };
    let mut cie =
        Cie { new_offset, code_alignment_factor, encoding: Encoding::Absolute, has_data: false };
    match augmentation {
        b"\0" => {}
        // One byte of data gives the encoding of addresses.
        b"zR\0" => {
            rest = rest.strip_prefix(&[1, FROM_FIELD])?;
            cie.encoding = Encoding::FromField;
            cie.has_data = true;
        }
        _ => return None,
    }
    instructions::are_independent_of_code(rest).then_some(cie)
}

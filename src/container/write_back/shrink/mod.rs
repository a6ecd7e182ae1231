//! CompressionHeader an ELF host's bundles together, and cutting the freed pages out of the file.
//!
//! ```text
//! before   | ... | bundle      | bundle      | .eh_frame ... |      one load segment
//! after    | ... | bundle | bundle |    | headers | .eh_frame ... |   two, at the old addresses
//! ```
//!
//! This assumes an ELF64 file with one `.hip_fatbin` section, and that no bundle outgrows its old
//! room. It guarantees that everything outside that section keeps its address, so no code of the host
//! changes. A bundle moves only if a record points at it, and then its records, relocations and
//! symbols follow it.

mod cut;
mod pointers;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use goblin::elf::section_header::{SHT_DYNSYM, SHT_SYMTAB};
use goblin::elf::sym::{STT_SECTION, st_type};

use cut::Cut;
pub(super) use cut::TABLE_ALIGNMENT;
use pointers::Pointer;

use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::container::elf::Elf;
use crate::container::elf::write::{SH_SIZE, Sym64};
use crate::container::host::elf_host::BUNDLES;
use crate::container::offload::bundle;
use crate::error::Result;
use crate::limits::Limits;

#[derive(Debug)]
pub(super) struct NewBundle {
    /// Its old place in the outermost buffer.
    pub old: Range<usize>,
    pub bytes: Rope,
}

/// Where a bundle ends up.
#[derive(Clone, Copy, Debug)]
struct Move {
    address: u64,
    size: u64,
}

/// `bundles` are all those of the file, in order. `None` if it is laid out in a way that cannot be shrunk.
pub(super) fn shrink(
    file: Region<'_>,
    bundles: &[NewBundle],
    limits: &Limits,
) -> Result<Option<Edits>> {
    let elf = Elf::parse(file, limits)?;
    let Some(section) = elf.first_named(BUNDLES)? else { return Ok(None) };
    if elf.data_of_all(BUNDLES)?.len() != 1 || !elf.is_wide() {
        return Ok(None);
    }
    let header = &elf.sections[section.index];
    // In an object file, a symbol's value counts from its section.
    let address = if elf.is_unlinked() { 0 } else { header.sh_addr };
    let mut packer = Packer {
        start: section.data.start,
        address,
        packed: Rope::default(),
        moves: BTreeMap::new(),
    };

    let old_addresses = bundles.iter().map(|bundle| packer.old_address(bundle)).collect();
    let pointers = pointers::find(&elf, section.index, &old_addresses)?;
    packer.pack(bundles, &pointers);

    let mut edits = Edits::default();
    packer.update_pointers(&pointers, &mut edits);
    packer.update_symbols(&elf, section.index, &mut edits)?;
    let size = packer.packed.len() as u64;
    edits.overwrite(elf.section_field(section.index, SH_SIZE), &size.to_le_bytes());
    let Some(cut) = Cut::plan(&elf, header, size)? else { return Ok(None) };
    cut.apply(packer.packed, &mut edits);
    Ok(Some(edits))
}

/// Lays out the new contents of the section.
#[derive(Debug)]
struct Packer {
    /// The offset of the section in the outermost buffer.
    start: usize,
    /// The address of the section.
    address: u64,
    packed: Rope,
    /// By the old address of each bundle.
    moves: BTreeMap<u64, Move>,
}

impl Packer {
    fn old_address(&self, bundle: &NewBundle) -> u64 {
        self.address.wrapping_add((bundle.old.start - self.start) as u64)
    }

    fn new_address(&self, old: u64) -> u64 {
        self.moves.get(&old).map_or(old, |moved| moved.address)
    }

    fn pack(&mut self, bundles: &[NewBundle], pointers: &[Pointer]) {
        let mut registered = BTreeSet::new();
        for pointer in pointers {
            if pointer.is_in_record {
                registered.insert(pointer.bundle);
            }
        }
        for bundle in bundles {
            let old_address = self.old_address(bundle);
            let mut offset = bundle.old.start - self.start;
            // Only code could lead to a bundle that has no record, so that one stays where it is.
            if registered.contains(&old_address) {
                offset = offset.min(self.packed.len().next_multiple_of(bundle::ALIGNMENT));
            }
            self.packed.pad_to(offset);
            let address = self.address.wrapping_add(self.packed.len() as u64);
            self.moves.insert(old_address, Move { address, size: bundle.bytes.len() as u64 });
            self.packed.append(&bundle.bytes);
        }
    }

    fn update_pointers(&self, pointers: &[Pointer], edits: &mut Edits) {
        for pointer in pointers {
            // The symbol that a pointer counts from moves too, if it is that of a bundle.
            let base = if pointer.base == 0 { 0 } else { self.new_address(pointer.base) };
            let value = self.new_address(pointer.bundle).wrapping_sub(base);
            edits.overwrite(pointer.field, &value.to_le_bytes());
        }
    }

    /// Moves each symbol that is at the start of a bundle. `section` is the index of theirs.
    fn update_symbols(&self, elf: &Elf<'_>, section: usize, edits: &mut Edits) -> Result<()> {
        for table in &elf.sections {
            if !matches!(table.sh_type, SHT_SYMTAB | SHT_DYNSYM) {
                continue;
            }
            for (start, mut symbol) in elf.data(table)?.table::<Sym64>() {
                if usize::from(symbol.st_shndx) == section
                    && st_type(symbol.st_info) != STT_SECTION
                    && let Some(moved) = self.moves.get(&symbol.st_value)
                {
                    symbol.st_value = moved.address;
                    if symbol.st_size != 0 {
                        symbol.st_size = moved.size;
                    }
                    edits.overwrite(start, &symbol.to_bytes());
                }
            }
        }
        Ok(())
    }
}

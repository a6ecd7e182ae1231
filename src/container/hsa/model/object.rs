//! The steps from an old code object to a new one.

use std::ops::Range;

use super::code::{CodeSection, NewCode, SectionId};
use super::descriptors::Descriptors;
use super::image::Image;
use super::refusal::refused;
use super::section::Role;
use super::unwind::Unwind;
use super::{
    addresses, build_id, counts, dynamic, offsets, output, relocations, renumber, stale, symbols,
};
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::container::elf::Elf;
use crate::container::hsa::descriptor::{Descriptor, RegisterCounts};
use crate::container::hsa::elf_target;
use crate::container::hsa::entry_change::EntryChange;
use crate::error::Result;
use crate::limits::Limits;
use crate::target::Gpu;

/// A code object that takes changes.
#[derive(Debug)]
pub(crate) struct CodeObject<'a> {
    image: Image<'a>,
    descriptors: Descriptors<'a>,
    code: Vec<CodeSection>,
    is_changed: bool,
}

impl<'a> CodeObject<'a> {
    /// `object` is a range of `buffer`.
    pub fn read(buffer: &'a [u8], object: Range<usize>, limits: &Limits) -> Result<Self> {
        let file = Region::of(buffer, object);
        let elf = Elf::parse(file, limits)?;
        if elf_target::version(&elf.header, file)? < Some(3) {
            let why = "only an HSA code object of version 3 or later can grow; \
                       make a change that keeps its size and its registers";
            return Err(refused(file.start, why));
        }
        let image = Image::read(&elf)?;
        let descriptors = Descriptors::read(&image, limits)?;
        let code = symbols::code_sections(&image)?;
        Ok(Self { image, descriptors, code, is_changed: false })
    }

    /// Those that are not empty, in file order.
    pub fn code_sections(&self) -> Vec<CodeSection> {
        self.code.clone()
    }

    /// The new code is at least as long as the old.
    pub fn replace_code(&mut self, section: SectionId, code: NewCode) {
        let section = &mut self.image.sections[section.0];
        section.replace(code.bytes, code.moves);
        section.fields = code.fields;
        self.is_changed = true;
    }

    /// Gives a kernel at least these registers, in its descriptor and in the metadata. `descriptor` is an
    /// offset in the buffer.
    pub fn raise_registers(
        &mut self,
        descriptor: usize,
        gpu: Gpu,
        counts: RegisterCounts,
    ) -> Result<()> {
        self.is_changed = true;
        self.descriptors.raise(descriptor, gpu, counts)
    }

    /// Gives the descriptor at the offset `old` the settings of `new`, and changes its kernel's metadata.
    pub fn replace_descriptor(
        &mut self,
        old: usize,
        new: &Descriptor,
        entry: EntryChange,
    ) -> Result<()> {
        self.is_changed = true;
        self.descriptors.replace(old, new, entry)
    }

    /// Gives every section its new address.
    pub fn place(self) -> Result<PlacedObject<'a>> {
        let Self { mut image, descriptors, is_changed, .. } = self;
        counts::update(&mut image, &descriptors.updates())?;
        addresses::assign(&mut image);
        let mut unwind = Unwind::default();
        if stale::has_anything_moved(&image) {
            stale::drop_debug_information(&mut image);
            unwind = Unwind::resize(&mut image);
            // `.eh_frame` is loaded, and may have another size now.
            addresses::assign(&mut image);
        }
        Ok(PlacedObject { image, descriptors, unwind, is_changed })
    }
}

/// A code object whose addresses are final. Its code can still change, but not in length.
#[derive(Debug)]
pub(crate) struct PlacedObject<'a> {
    image: Image<'a>,
    descriptors: Descriptors<'a>,
    unwind: Unwind,
    is_changed: bool,
}

impl PlacedObject<'_> {
    /// The new `sh_addr`.
    pub fn address_of(&self, section: SectionId) -> u64 {
        self.image.sections[section.0].new.sh_addr
    }

    /// In a linked object, where the target of a PC-relative address is now. An address outside all code
    /// and data goes with the nearest section of either, since compilers fold offsets as in `table - 4`.
    pub fn new_address(&self, old: u64) -> u64 {
        self.image.new_address(old)
    }

    /// How far each loaded section of data has moved. An unlinked object has none.
    pub fn data_shifts(&self) -> Vec<i64> {
        let mut shifts = Vec::new();
        for section in self.image.loaded_sections() {
            if section.role == Role::Data {
                shifts.push(section.shift().cast_signed());
            }
        }
        shifts
    }

    /// The new bytes of a code section.
    pub fn code_mut(&mut self, section: SectionId) -> &mut [u8] {
        self.is_changed = true;
        self.image.sections[section.0].bytes_mut()
    }

    /// Fixes up everything that depends on a place.
    pub fn write(self) -> Result<WrittenObject> {
        let Self { mut image, descriptors, unwind, is_changed } = self;
        let dropped_sections = stale::dropped_names(&image);
        if !is_changed {
            return Ok(WrittenObject {
                bytes: Rope::of_input(image.file.range()),
                dropped_sections,
            });
        }
        stale::drop_dependents(&mut image);
        stale::check_types(&image)?;

        let unfilled_entries = relocations::fix_up(&mut image, &descriptors)?;
        descriptors.fix_up(&mut image, &unfilled_entries)?;
        symbols::fix_up(&mut image)?;
        dynamic::fix_up(&mut image)?;
        unwind.fill_in_addresses(&mut image)?;
        if stale::has_anything_moved(&image) {
            build_id::renew(&mut image)?;
        }

        renumber::renumber(&mut image)?;
        let layout = offsets::assign(&mut image)?;
        Ok(WrittenObject { bytes: output::write(image, &layout)?, dropped_sections })
    }
}

#[derive(Debug)]
pub(crate) struct WrittenObject {
    /// The whole new object. Its runs of the input refer to the buffer that was read.
    pub bytes: Rope,
    /// The names of the sections that would have been stale, ready to print.
    pub dropped_sections: Vec<String>,
}

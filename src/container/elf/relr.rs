//! Packed relative relocations of an ELF64 file. Each field holds its own addend.
//!
//! An even entry is the address of a field. In an odd one, bits 1 to 63 stand for the next 63 words.

use goblin::elf::SectionHeader;
use goblin::elf::section_header::SHT_NOBITS;

use super::file::Elf;
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::error::Result;

pub(crate) const SHT_RELR: u32 = 19;
const WORD: u64 = u64::SIZE as u64;

impl<'a> Elf<'a> {
    /// Calls `visit` with the address and the bytes of each field that `table` relocates.
    pub fn visit_relr(
        &self,
        table: &SectionHeader,
        mut visit: impl FnMut(u64, Region<'a>),
    ) -> Result<()> {
        let mut writable: Vec<_> = self.sections.iter().filter(|one| one.is_writable()).collect();
        writable.retain(|section| section.is_alloc() && section.sh_type != SHT_NOBITS);
        writable.sort_by_key(|section| section.sh_addr);
        let mut visit_address = |address| {
            if let Some(field) = self.word_at(&writable, address) {
                visit(address, field);
            }
        };

        let mut next = 0_u64;
        for (_, entry) in self.data(table)?.table::<u64>() {
            if entry & 1 == 0 {
                visit_address(entry);
                next = entry.wrapping_add(WORD);
                continue;
            }
            for bit in 1..u64::BITS {
                if entry >> bit & 1 == 1 {
                    visit_address(next);
                }
                next = next.wrapping_add(WORD);
            }
        }
        Ok(())
    }

    /// `sorted` has the sections to look in, in the order of their addresses.
    fn word_at(&self, sorted: &[&SectionHeader], address: u64) -> Option<Region<'a>> {
        let section = sorted[..sorted.partition_point(|one| one.sh_addr <= address)].last()?;
        let data = self.file.part(section.sh_offset, section.sh_size, "a section").ok()?;
        data.part(address - section.sh_addr, WORD, "a relocated field").ok()
    }
}

//! A program binary from Mesa's Clover. It has no magic number, so it is known by its structure.
//!
//! ```text
//! u32 kernels   name, [attributes, work-group size], u32 section, u32 offset, arguments
//! u32 sections  u32 id, u32 type, u32 size, u32 size + 4, u32 size, an ELF file
//! [u32 printf formats, u32 flag]
//! ```
//!
//! A list is a u32 count and its items. Older releases lack the parts in brackets.

use goblin::elf::header::EM_AMDGPU;
use goblin::elf::section_header::SHT_SYMTAB;
use goblin::elf::sym::STT_FUNC;

use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::Region;
use crate::container::elf::{self, Elf, STT_AMDGPU_HSA_KERNEL, Symbol};
use crate::container::hsa::functions::{CodeSection, Gaps, Kind, Start};
use crate::container::hsa::{elf_target, register_settings};
use crate::container::layout::{Function, Layout, ObjectSpan, Relocations};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::target::{Family, Target};

/// One argument of a kernel. Nothing in it is read.
type Argument = [u8; 24];

/// From Mesa 17 on. Before, executable code had type 0, and no kernel had a header.
const TEXT_EXECUTABLE: u32 = 2;
const LAST_SECTION_TYPE: u32 = 6;

record! {
    /// The start of the list of sections, up to the first one's ELF file.
    struct SectionsStart, 24 bytes {
        count: u32,
        id: u32,
        section_type: u32,
        size: u32,
        /// The bytes of the section's data, which is `elf_size` and the ELF file.
        data_size: u32,
        elf_size: u32,
    }
}

impl SectionsStart {
    fn is_plausible(&self) -> bool {
        self.count > 0
            && self.section_type <= LAST_SECTION_TYPE
            && self.size > 0
            && self.data_size == self.size.wrapping_add(4)
            && self.elf_size == self.size
    }
}

/// Nothing in the file says which of these its kernels have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum EntryFormat {
    WithAttributes,
    Older,
}

#[derive(Clone, Copy, Debug)]
struct KernelEntry<'a> {
    name: Region<'a>,
    /// The id of its section.
    section: u32,
    /// Where it starts in `.text`.
    offset: u32,
}

#[derive(Debug)]
struct KernelTable<'a> {
    entries: Vec<KernelEntry<'a>>,
    /// The rest of the file.
    rest: Region<'a>,
}

#[derive(Clone, Copy, Debug)]
struct Section<'a> {
    id: u32,
    section_type: u32,
    data: Region<'a>,
}

pub(crate) fn is_clover(file: Region<'_>, limits: &Limits) -> bool {
    KernelTable::read(file, limits).is_some()
}

pub(crate) fn object(file: Region<'_>, limits: &Limits) -> Result<ObjectSpan> {
    let Some(KernelTable { entries, mut rest }) = KernelTable::read(file, limits) else {
        return Err(Error::malformed(file.start, "the table of kernels is damaged"));
    };
    let sections = take_sections(&mut rest, limits)?;
    check_trailer(rest)?;
    let mut section = code_section(file, &entries, &sections)?;
    let code = take_list::<u8>(&mut section.data, "the ELF file")?;
    if !code.bytes.starts_with(elf::MAGIC) {
        let message = "this Clover program holds no AMD machine code; build it for an AMD GPU";
        return Err(Error::new(ErrorKind::NoGpuCode, message).at(code.start));
    }

    let elf = Elf::parse(code, limits)?;
    let target = match elf.header.e_machine {
        EM_AMDGPU => elf_target::from_flags(elf.header.e_flags, None),
        _ => None,
    };
    let has_headers = section.section_type == TEXT_EXECUTABLE && !is_terascale(&elf, target);
    let kind = if has_headers { Kind::KernelWithHeader } else { Kind::Kernel };
    let layout = Layout {
        relocations: Relocations::of(&elf)?,
        ..Layout::new(read_functions(&elf, &entries, kind)?, elf.compiler()?)
    };
    Ok(ObjectSpan::with_layout(file.range(), target, layout))
}

impl<'a> KernelTable<'a> {
    /// `None` if the file does not start with one.
    fn read(file: Region<'a>, limits: &Limits) -> Option<Self> {
        Self::read_as(EntryFormat::WithAttributes, file, limits)
            .or_else(|| Self::read_as(EntryFormat::Older, file, limits))
    }

    /// The format is taken to be right if what follows the table starts as a list of sections does.
    fn read_as(format: EntryFormat, mut rest: Region<'a>, limits: &Limits) -> Option<Self> {
        let count: u32 = rest.take_record("the kernel count").ok()?;
        if u64::from(count) > limits.table_entries {
            return None;
        }
        let mut entries = Vec::new();
        for _ in 0..count {
            let entry = take_entry(&mut rest, format).ok()?;
            if !(1..=limits.name_bytes).contains(&(entry.name.len() as u64)) {
                return None;
            }
            entries.push(entry);
        }
        let sections: SectionsStart = rest.read(0, "the sections").ok()?;
        if sections.is_plausible() { Some(Self { entries, rest }) } else { None }
    }
}

fn take_entry<'a>(rest: &mut Region<'a>, format: EntryFormat) -> Result<KernelEntry<'a>> {
    let name = take_list::<u8>(rest, "a kernel's name")?;
    if format == EntryFormat::WithAttributes {
        take_list::<u8>(rest, "a kernel's attributes")?;
        take_list::<u64>(rest, "a kernel's work-group size")?;
    }
    let section = rest.take_record("a kernel's section")?;
    let offset = rest.take_record("a kernel's offset")?;
    take_list::<Argument>(rest, "a kernel's arguments")?;
    Ok(KernelEntry { name, section, offset })
}

/// Splits a list off the front of `rest`, and returns the bytes of its items.
fn take_list<'a, Item: Record>(rest: &mut Region<'a>, what: &str) -> Result<Region<'a>> {
    let count: u32 = rest.take_record(what)?;
    rest.take(u64::from(count) * Item::SIZE as u64, what)
}

fn take_sections<'a>(rest: &mut Region<'a>, limits: &Limits) -> Result<Vec<Section<'a>>> {
    let count: u32 = rest.take_record("the section count")?;
    let mut sections = Vec::new();
    for _ in 0..count {
        let id = rest.take_record("a section")?;
        let section_type = rest.take_record("a section")?;
        let _size: u32 = rest.take_record("a section")?;
        sections.push(Section { id, section_type, data: take_list::<u8>(rest, "a section")? });
        limits.check_table("sections", sections.len() as u64, rest.start)?;
    }
    Ok(sections)
}

/// Clover aborts on a binary that ends in the middle of this.
fn check_trailer(mut rest: Region<'_>) -> Result<()> {
    const WHAT: &str = "the printf table";
    if rest.len() == 0 {
        return Ok(());
    }
    let formats: u32 = rest.take_record(WHAT)?;
    for _ in 0..formats {
        let _argument_sizes = take_list::<u32>(&mut rest, WHAT)?;
        let _text = take_list::<u8>(&mut rest, WHAT)?;
    }
    let _flag: u32 = rest.take_record(WHAT)?;
    Ok(())
}

/// The section that all the kernels are in.
fn code_section<'a>(
    file: Region<'_>,
    entries: &[KernelEntry<'_>],
    sections: &[Section<'a>],
) -> Result<Section<'a>> {
    let Some(first) = entries.first() else {
        let message = "this Clover program has no kernel; it may be only compiled, not linked";
        return Err(Error::new(ErrorKind::NoGpuCode, message).at(file.start));
    };
    if entries.iter().all(|entry| entry.section == first.section)
        && let Some(&section) = sections.iter().find(|section| section.id == first.section)
    {
        return Ok(section);
    }
    Err(Error::malformed(first.name.start, "the kernels do not name one code section"))
}

fn is_terascale(elf: &Elf<'_>, target: Option<Target>) -> bool {
    let family = target.and_then(|target| target.gpu().family());
    !elf.is_wide() || family.is_some_and(Family::is_terascale)
}

/// `kind` is that of each kernel.
fn read_functions<'a>(
    elf: &Elf<'a>,
    entries: &[KernelEntry<'a>],
    kind: Kind,
) -> Result<Vec<Function>> {
    let Some(text) = elf.first_named(".text")? else {
        return Err(Error::malformed(elf.file.start, "the ELF file has no `.text`"));
    };
    let mut starts = Vec::with_capacity(entries.len());
    for entry in entries {
        starts.push(Start::new(entry.name, kind, entry.offset.into(), 0));
    }
    // At a kernel's offset, a symbol only lends its size.
    for Symbol { name, entry } in elf.symbols(SHT_SYMTAB)? {
        if entry.st_shndx == text.index
            && matches!(entry.st_type(), STT_FUNC | STT_AMDGPU_HSA_KERNEL)
        {
            starts.push(Start::new(name, Kind::Helper, entry.st_value, entry.st_size));
        }
    }
    register_settings::assign(elf, &mut starts)?;
    CodeSection { data: text.data, address: 0, starts }.divide(Gaps::AreSkipped)
}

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

use crate::container::bytes::region::Region;
use crate::container::elf::{self, Elf};
use crate::container::hsa::functions::{self, Kind, Start};
use crate::container::hsa::register_settings;
use crate::container::layout::{Function, Layout, ObjectSpan, Relocations};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::target::{Family, Gpu, Target};

const ARGUMENT_SIZE: u64 = 24;
/// From Mesa 17 on. Before, executable code had type 0, and no kernel had a header.
const TEXT_EXECUTABLE: u32 = 2;
const LAST_SECTION_TYPE: u32 = 6;

#[derive(Clone, Copy, Debug)]
struct Entry<'a> {
    name: Region<'a>,
    section: u32,
    offset: u32,
}

#[derive(Clone, Copy, Debug)]
struct Section<'a> {
    id: u32,
    kind: u32,
    data: Region<'a>,
}

fn kernel_table<'a>(file: Region<'a>, limits: &Limits) -> Option<(Vec<Entry<'a>>, Region<'a>)> {
    [true, false].into_iter().find_map(|is_new| read_entries(file, is_new, limits))
}

pub(crate) fn is_clover(file: Region<'_>, limits: &Limits) -> bool {
    kernel_table(file, limits).is_some()
}

pub(crate) fn object(file: Region<'_>, limits: &Limits) -> Result<ObjectSpan> {
    let (entries, mut rest) = kernel_table(file, limits)
        .ok_or_else(|| Error::malformed(file.start, "the table of kernels is damaged"))?;
    let mut sections = Vec::new();
    for _ in 0..rest.take_u32("the section count")? {
        let id = rest.take_u32("a section")?;
        let kind = rest.take_u32("a section")?;
        rest.take_u32("a section")?;
        sections.push(Section { id, kind, data: take_list(&mut rest, 1, "a section")? });
        limits.check_table("sections", sections.len() as u64, rest.start)?;
    }
    check_trailer(rest)?;

    let Some(first) = entries.first() else {
        let message = "this Clover program has no kernel; it may be only compiled, not linked";
        return Err(Error::new(ErrorKind::NoGpuCode, message).at(file.start));
    };
    let section =
        sections.iter().find(|section| entries.iter().all(|entry| entry.section == section.id));
    let section = section.ok_or_else(|| {
        Error::malformed(first.name.start, "the kernels do not name one code section")
    })?;
    let mut data = section.data;
    let code = take_list(&mut data, 1, "the ELF file")?;
    if !code.bytes.starts_with(elf::MAGIC) {
        let message = "this Clover program holds no AMD machine code; build it for an AMD GPU";
        return Err(Error::new(ErrorKind::NoGpuCode, message).at(code.start));
    }
    let elf = Elf::parse(code, limits)?;
    let gpu = match elf.header.e_machine {
        EM_AMDGPU => Gpu::numbered(elf.header.e_flags as u8),
        _ => None,
    };
    let is_terascale =
        !elf.is_wide() || gpu.and_then(Gpu::family).is_some_and(Family::is_terascale);
    let kind = if section.kind == TEXT_EXECUTABLE && !is_terascale {
        Kind::KernelWithHeader
    } else {
        Kind::Kernel
    };
    let layout = Layout {
        relocations: Relocations::of(&elf)?,
        ..Layout::new(read_functions(&elf, &entries, kind)?, elf.compiler()?)
    };
    Ok(ObjectSpan::with_layout(file.range(), gpu.map(Target::from), layout))
}

fn take_list<'a>(rest: &mut Region<'a>, item_size: u64, what: &str) -> Result<Region<'a>> {
    let count = rest.take_u32(what)?;
    rest.take(u64::from(count) * item_size, what)
}

/// The kernels and what follows them, if that starts as a table of sections does.
fn read_entries<'a>(
    mut rest: Region<'a>,
    is_new: bool,
    limits: &Limits,
) -> Option<(Vec<Entry<'a>>, Region<'a>)> {
    let count = rest.take_u32("").ok().filter(|&count| u64::from(count) <= limits.table_entries)?;
    let mut entries = Vec::new();
    for _ in 0..count {
        let name = take_list(&mut rest, 1, "")
            .ok()
            .filter(|name| (1..=limits.name_bytes).contains(&(name.len() as u64)))?;
        if is_new {
            take_list(&mut rest, 1, "").and_then(|_attributes| take_list(&mut rest, 8, "")).ok()?;
        }
        entries.push(Entry {
            name,
            section: rest.take_u32("").ok()?,
            offset: rest.take_u32("").ok()?,
        });
        take_list(&mut rest, ARGUMENT_SIZE, "").ok()?;
    }
    let table = rest.record::<24>(0, "").ok()?;
    let size = table.u32(12);
    let sizes_agree = size > 0 && table.u32(16) == size.wrapping_add(4) && table.u32(20) == size;
    (table.u32(0) > 0 && table.u32(8) <= LAST_SECTION_TYPE && sizes_agree)
        .then_some((entries, rest))
}

/// Clover aborts on a binary that ends in the middle of this.
fn check_trailer(mut rest: Region<'_>) -> Result<()> {
    if rest.len() == 0 {
        return Ok(());
    }
    let what = "the printf table";
    for _ in 0..rest.take_u32(what)? {
        take_list(&mut rest, 4, what)?;
        take_list(&mut rest, 1, what)?;
    }
    rest.take_u32(what).map(drop)
}

fn read_functions<'a>(elf: &Elf<'a>, entries: &[Entry<'a>], kind: Kind) -> Result<Vec<Function>> {
    let (index, text) = elf
        .first_named(".text")?
        .ok_or_else(|| Error::malformed(elf.file.start, "the ELF file has no `.text`"))?;
    let mut starts: Vec<_> =
        entries.iter().map(|entry| Start::new(entry.name, kind, entry.offset.into(), 0)).collect();
    // At a kernel's offset, a symbol only lends its size.
    for symbol in elf.symbols(SHT_SYMTAB)? {
        if symbol.entry.st_shndx == index
            && matches!(symbol.entry.st_type(), STT_FUNC | elf::STT_AMDGPU_HSA_KERNEL)
        {
            starts.push(Start::new(
                symbol.name,
                Kind::Helper,
                symbol.entry.st_value,
                symbol.entry.st_size,
            ));
        }
    }
    register_settings::assign(elf, &mut starts)?;
    functions::divide(text, 0, starts, false)
}

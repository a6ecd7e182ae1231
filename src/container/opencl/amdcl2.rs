//! A program binary from Catalyst's OpenCL 2.0 compiler.
//!
//! ```text
//! ELF32 or ELF64, e_machine 0xaf5a or 0xaf5b
//!   new layout   .text is an ELF64 file, where &__OpenCL_<name>_kernel spans a kernel in .hsatext
//!   old layout   __ISA_&__OpenCL_<name>_kernel_binary spans a stub, then a kernel, in .text
//! ```
//!
//! Each kernel starts with the 256-byte header.

use goblin::elf::section_header::SHT_SYMTAB;

use crate::container::bytes::region::Region;
use crate::container::elf::{self, Elf, Symbol};
use crate::container::hsa::elf_target;
use crate::container::hsa::functions::{self, Kind, Start};
use crate::container::layout::{Function, Layout, ObjectSpan, Relocations};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::target::{Gpu, Target};

pub(crate) const MACHINES: [u16; 2] = [0xaf5a, 0xaf5b];

/// `e_flags` in the drivers that write the old layout, as CLRX has them. Later drivers renumber them.
const OLD_DEVICES: [(u32, &str); 10] = [
    (1, "spectre"),
    (2, "spooky"),
    (3, "kalindi"),
    (4, "mullins"),
    (6, "bonaire"),
    (7, "hawaii"),
    (8, "iceland"),
    (9, "tonga"),
    (15, "carrizo"),
    (16, "fiji"),
];

pub(crate) fn object(file: Region<'_>, limits: &Limits) -> Result<ObjectSpan> {
    let elf = Elf::parse(file, limits)?;
    let symbols = elf.symbols(SHT_SYMTAB)?;
    let (gpu, functions) = match elf.first_named(".text")? {
        Some((_, text)) if text.bytes.starts_with(elf::MAGIC) => {
            new_layout(text, limits).map_err(|error| error.within("the inner ELF file"))?
        }
        Some((_, text)) => old_layout(&elf, text, &symbols)?,
        None => (None, Vec::new()),
    };
    if functions.is_empty() {
        let message =
            "this Catalyst program has no compiled kernel; save it after it was built for a GPU";
        return Err(Error::new(ErrorKind::NoGpuCode, message).at(file.start));
    }
    let version = symbols.iter().find(|symbol| symbol.name.bytes == b"acl_version_string");
    let producer =
        version.map(|symbol| elf.span_in_section(symbol)).transpose()?.map(Region::range);
    let inner = elf
        .first_named(".text")?
        .map(|(_, text)| text)
        .filter(|text| text.bytes.starts_with(elf::MAGIC));
    let relocations = match inner {
        Some(inner) => Relocations::of(&Elf::parse(inner, limits)?)?,
        None => Relocations::default(),
    };
    Ok(ObjectSpan::with_layout(
        file.range(),
        gpu.map(Target::from),
        Layout { relocations, ..Layout::new(functions, producer) },
    ))
}

fn new_layout(file: Region<'_>, limits: &Limits) -> Result<(Option<Gpu>, Vec<Function>)> {
    let elf = Elf::parse(file, limits)?;
    let gpu = elf_target::from_note(&elf)?.map(Target::gpu);
    let Some((index, text)) = elf.first_named(".hsatext")? else { return Ok((gpu, Vec::new())) };
    // A value is an offset in the section, even when that has an address.
    let starts = elf.symbols(SHT_SYMTAB)?.into_iter().filter_map(|Symbol { name, entry }| {
        Some(Start::new(
            name.between(b"&__OpenCL_", b"_kernel")?,
            Kind::KernelWithHeader,
            entry.st_value,
            entry.st_size,
        ))
    });
    Ok((gpu, functions::divide(text, elf.sections[index].sh_addr, starts.collect(), true)?))
}

fn old_layout<'a>(
    elf: &Elf<'a>,
    text: Region<'a>,
    symbols: &[Symbol<'a>],
) -> Result<(Option<Gpu>, Vec<Function>)> {
    let mut starts = Vec::new();
    for symbol in symbols {
        if let Some(name) = symbol.name.between(b"__ISA_&__OpenCL_", b"_kernel_binary") {
            let whole = text.part(symbol.entry.st_value, symbol.entry.st_size, "a kernel")?;
            let kernel = whole.rest({ whole }.take_u32("a kernel's stub")?.into(), "a kernel")?;
            starts.push(Start::new(
                name,
                Kind::KernelWithHeader,
                (kernel.start - text.start) as u64,
                kernel.len() as u64,
            ));
        }
    }
    let device = OLD_DEVICES.iter().find(|(number, _)| *number == elf.header.e_flags);
    Ok((device.and_then(|(_, name)| Gpu::named(name)), functions::divide(text, 0, starts, false)?))
}

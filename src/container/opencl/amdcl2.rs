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

use super::devices;
use crate::container::bytes::region::Region;
use crate::container::elf::{self, Elf, Symbol};
use crate::container::hsa::functions::{CodeSection, Gaps, Kind, Start};
use crate::container::hsa::isa_version;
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

/// What either layout holds.
#[derive(Debug, Default)]
struct Kernels<'a> {
    gpu: Option<Gpu>,
    functions: Vec<Function>,
    /// The inner ELF file of the new layout.
    inner: Option<Elf<'a>>,
}

pub(crate) fn object(file: Region<'_>, limits: &Limits) -> Result<ObjectSpan> {
    let elf = Elf::parse(file, limits)?;
    let symbols = elf.symbols(SHT_SYMTAB)?;
    let kernels = match elf.first_named(".text")? {
        Some(text) if text.data.bytes.starts_with(elf::MAGIC) => {
            new_layout(text.data, limits).map_err(|error| error.within("the inner ELF file"))?
        }
        Some(text) => old_layout(&elf, text.data, &symbols)?,
        None => Kernels::default(),
    };
    if kernels.functions.is_empty() {
        let message =
            "this Catalyst program has no compiled kernel; save it after it was built for a GPU";
        return Err(Error::new(ErrorKind::NoGpuCode, message).at(file.start));
    }
    let mut producer = None;
    if let Some(version) = symbols.iter().find(|symbol| symbol.name.bytes == b"acl_version_string")
    {
        producer = Some(elf.span_in_section(version)?.range());
    }
    let mut layout = Layout::new(kernels.functions, producer);
    if let Some(inner) = &kernels.inner {
        layout.relocations = Relocations::of(inner)?;
    }
    Ok(ObjectSpan::with_layout(file.range(), kernels.gpu.map(Target::from), layout))
}

fn new_layout<'a>(file: Region<'a>, limits: &Limits) -> Result<Kernels<'a>> {
    let elf = Elf::parse(file, limits)?;
    let gpu = isa_version::noted_target(&elf)?.map(Target::gpu);
    let Some(text) = elf.first_named(".hsatext")? else { return Ok(Kernels::default()) };
    let mut starts = Vec::new();
    for Symbol { name, entry } in elf.symbols(SHT_SYMTAB)? {
        if let Some(name) = name.between(b"&__OpenCL_", b"_kernel") {
            // The value is an offset in the section, even when that has an address.
            starts.push(Start::new(name, Kind::KernelWithHeader, entry.st_value, entry.st_size));
        }
    }
    let section =
        CodeSection { data: text.data, address: elf.sections[text.index].sh_addr, starts };
    Ok(Kernels { gpu, functions: section.divide(Gaps::AreCode)?, inner: Some(elf) })
}

fn old_layout<'a>(elf: &Elf<'a>, text: Region<'a>, symbols: &[Symbol<'a>]) -> Result<Kernels<'a>> {
    let mut starts = Vec::new();
    for symbol in symbols {
        if let Some(name) = symbol.name.between(b"__ISA_&__OpenCL_", b"_kernel_binary") {
            let whole = text.part(symbol.entry.st_value, symbol.entry.st_size, "a kernel")?;
            let stub_size: u32 = whole.read(0, "a kernel's stub")?;
            let kernel = whole.rest(stub_size.into(), "a kernel")?;
            let offset = (kernel.start - text.start) as u64;
            starts.push(Start::new(name, Kind::KernelWithHeader, offset, kernel.len() as u64));
        }
    }
    let section = CodeSection { data: text, address: 0, starts };
    Ok(Kernels {
        gpu: devices::numbered(&OLD_DEVICES, elf.header.e_flags),
        functions: section.divide(Gaps::AreSkipped)?,
        inner: None,
    })
}

//! A program binary from Catalyst's OpenCL 1.x compiler.
//!
//! ```text
//! ELF32 or ELF64, e_machine names the device
//!   .comment  __OpenCL_compile_options, then the driver's version
//!   .rodata   __OpenCL_<name>_metadata    text, with a ";device:<name>" line
//!   .text     __OpenCL_<name>_kernel      one CAL image for each kernel
//! ```

use std::ops::{Range, RangeInclusive};

use goblin::elf::section_header::SHT_SYMTAB;

use super::cal;
use crate::container::bytes::region::{Region, sort_disjoint};
use crate::container::elf::{Elf, Symbol};
use crate::container::layout::{Function, Layout, ObjectSpan};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::target::{Gpu, Target};
use crate::text::Text;

/// `e_machine` is 1001 plus the `CALtarget` of AMD's `cal.h`.
pub(crate) const GPU_MACHINES: RangeInclusive<u16> = 1001..=2000;
/// `e_machine` is 2001 plus bits for SSE levels.
pub(crate) const CPU_MACHINES: RangeInclusive<u16> = 2001..=2016;

/// Devices in `e_machine` order. Numbers with no name here fall back on the metadata.
#[rustfmt::skip]
const DEVICES: [&str; 42] = [
    "r600", "rv610", "rv630", "rv670", "", "rv770", "rv710", "rv730", "cypress", "juniper",
    "redwood", "cedar", "sumo", "supersumo", "wrestler", "cayman", "", "barts", "turks", "caicos",
    "tahiti", "pitcairn", "capeverde", "devastator", "scrapper", "oland", "bonaire", "spectre", "spooky", "kalindi",
    "hainan", "hawaii", "iceland", "tonga", "mullins", "fiji", "carrizo", "ellesmere", "baffin", "",
    "stoney", "gfx803",
];

const SYMBOL_PREFIX: &[u8] = b"__OpenCL_";
const OPTIONS_SYMBOL: &[u8] = b"__OpenCL_compile_options";

/// The CAL image of one kernel.
#[derive(Clone, Copy, Debug)]
struct KernelImage<'a> {
    name: Region<'a>,
    image: Region<'a>,
}

pub(crate) fn cpu_build(file: Region<'_>) -> Error {
    let message = "this Catalyst program was built for a CPU and holds no GPU code; \
                   build it for a GPU device";
    Error::new(ErrorKind::CpuBuild, message).at(file.start)
}

pub(crate) fn object(file: Region<'_>, limits: &Limits) -> Result<ObjectSpan> {
    let elf = Elf::parse(file, limits)?;
    let symbols = elf.symbols(SHT_SYMTAB)?;
    let kernels = kernel_images(&elf, &symbols)?;
    if kernels.is_empty() {
        let message = "this Catalyst program has no compiled kernel; \
                       build it without -fno-bin-exe, and save it after the build";
        return Err(Error::new(ErrorKind::NoGpuCode, message).at(file.start));
    }

    let mut functions = Vec::with_capacity(kernels.len());
    for KernelImage { name, image } in kernels {
        let encodings = cal::encodings(image, limits)
            .map_err(|error| error.within(format_args!("kernel `{}`", Text::new(name.bytes))))?;
        if let Some(last) = encodings.last() {
            functions.push(Function::kernel(name.range(), last.code.range(), last.resources));
        }
    }
    let layout = Layout::new(functions, driver_version(&elf, &symbols)?);
    let target = device(&elf, &symbols)?.map(Target::from);
    Ok(ObjectSpan::with_layout(file.range(), target, layout))
}

/// In file order.
fn kernel_images<'a>(elf: &Elf<'a>, symbols: &[Symbol<'a>]) -> Result<Vec<KernelImage<'a>>> {
    let mut kernels = Vec::new();
    for symbol in symbols {
        if let Some(name) = symbol.name.between(SYMBOL_PREFIX, b"_kernel") {
            kernels.push(KernelImage { name, image: elf.span_in_section(symbol)? });
        }
    }
    sort_disjoint(&mut kernels, |kernel| kernel.image, "kernels")?;
    Ok(kernels)
}

fn device(elf: &Elf<'_>, symbols: &[Symbol<'_>]) -> Result<Option<Gpu>> {
    let index = usize::from(elf.header.e_machine - GPU_MACHINES.start());
    match DEVICES.get(index) {
        Some(name) if !name.is_empty() => Ok(Gpu::named(name)),
        _ => device_in_metadata(elf, symbols),
    }
}

/// The device that the first kernel's metadata names.
fn device_in_metadata(elf: &Elf<'_>, symbols: &[Symbol<'_>]) -> Result<Option<Gpu>> {
    for symbol in symbols {
        if symbol.name.between(SYMBOL_PREFIX, b"_metadata").is_some() {
            let metadata = String::from_utf8_lossy(elf.span_in_section(symbol)?.bytes);
            let name = metadata.lines().find_map(|line| line.strip_prefix(";device:"));
            return Ok(name.and_then(Gpu::named));
        }
    }
    Ok(None)
}

/// What follows the build options in `.comment`, without the marker that `what` searches for.
fn driver_version(elf: &Elf<'_>, symbols: &[Symbol<'_>]) -> Result<Option<Range<usize>>> {
    let Some(comment) = elf.first_named(".comment")? else { return Ok(None) };
    let mut version = comment.data;
    if let Some(symbol) = symbols.iter().find(|symbol| symbol.name.bytes == OPTIONS_SYMBOL) {
        let options = elf.span_in_section(symbol)?;
        if version.contains(options) {
            version = version.at(options.end()..version.end());
        }
    }
    Ok(version.between(b"@(#) ", b"").map(Region::range))
}

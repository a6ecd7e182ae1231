//! Finding the kernels and helpers of an AMDGPU ELF file from its symbols.
//!
//! ```text
//! version 2, Mesa    a kernel is a symbol of type 10, and starts with a 256-byte header
//! version 3 on       a kernel is a descriptor, <name>.kd, which holds the distance to its code
//! no runtime         a kernel is a global function
//! PAL                a kernel is a global function, or the entry point of a stage
//! ```
//!
//! Every other function is a helper.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use goblin::elf::header::EI_OSABI;
use goblin::elf::section_header::{SHN_ABS, SHN_UNDEF, SHT_DYNSYM, SHT_SYMTAB};
use goblin::elf::sym::{STB_GLOBAL, STB_LOCAL, STT_FUNC, STT_NOTYPE, STT_OBJECT, Sym};

use super::code_object::{self, NT_AMDGPU_METADATA};
use super::descriptor::{self, KernelDescriptor};
use super::functions::{CodeSection, Gaps, Kind, Start};
use super::places::Places;
use super::{elf_target, metadata, pal, register_settings};
use crate::container::bytes::region::{Region, sort_disjoint};
use crate::container::elf::{Elf, STT_AMDGPU_HSA_KERNEL, Symbol, SymbolTable};
use crate::container::layout::{Function, Layout, Relocations};
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::target::Gpu;
use crate::text::Text;

/// clang emits each OpenCL kernel's body a second time, as a global function with this prefix.
const KERNEL_BODY_PREFIX: &[u8] = b"__clang_ocl_kern_imp_";

pub(crate) fn read_layout(file: Region<'_>, gpu: Option<Gpu>, limits: &Limits) -> Result<Layout> {
    let elf = code_object::parse(file, limits)?;
    let version = elf_target::version(&elf.header, file)?;
    let symbols = placed_symbols(&elf)?;
    let notes = metadata_notes(&elf)?;
    let convention = Convention {
        version,
        marks_kernels: version.is_some()
            || symbols.iter().any(|symbol| symbol.entry.st_type() == STT_AMDGPU_HSA_KERNEL),
        pal_entry_points: pal_entry_points(&elf, &notes, gpu)?,
    };

    let mut code = CodeSymbols::new(&elf, gpu)?;
    for symbol in &symbols {
        match convention.kind_of(symbol) {
            Some(kind) => code.add_start(symbol, kind)?,
            None => code.add_label(symbol),
        }
        if version >= Some(3)
            && let Some(name) = symbol.name.between(b"", descriptor::SUFFIX)
        {
            code.add_descriptor(symbol, name)?;
        }
    }
    code.labels.sort_unstable();
    code.global_labels.sort_unstable();
    let functions = divide_sections(&elf, code.starts, version, gpu)?;
    Ok(Layout {
        metadata: notes.into_iter().map(Region::range).collect(),
        gpu,
        labels: code.labels,
        global_labels: code.global_labels,
        exports: exports(&symbols),
        relocations: Relocations::of(&elf)?,
        ..Layout::new(functions, elf.compiler()?)
    })
}

/// The symbols that have a place. Names are long, so reading them is most of the work.
fn placed_symbols<'a>(elf: &Elf<'a>) -> Result<Vec<Symbol<'a>>> {
    let mut full = elf.symbol_table(SHT_SYMTAB)?;
    let mut dynamic = elf.symbol_table(SHT_DYNSYM)?;
    full.entries.retain(is_placed);
    dynamic.entries.retain(is_placed);
    // The full table has the dynamic one's symbols too, unless some were stripped from it.
    let is_covered = global_values(&full) == global_values(&dynamic);
    let mut symbols = full.named()?;
    if !is_covered {
        symbols.extend(dynamic.named()?);
    }
    Ok(symbols)
}

fn is_placed(entry: &Sym) -> bool {
    let is_plain_number = entry.st_shndx == SHN_ABS as usize && entry.st_type() == STT_NOTYPE;
    entry.st_shndx != SHN_UNDEF as usize && !is_plain_number
}

/// The `st_value` and `st_info` of each global symbol, sorted.
fn global_values(table: &SymbolTable<'_>) -> Vec<(u64, u8)> {
    let mut values = Vec::new();
    for entry in &table.entries {
        if entry.st_bind() != STB_LOCAL {
            values.push((entry.st_value, entry.st_info));
        }
    }
    values.sort_unstable();
    values
}

/// The names that a host can look up.
fn exports(symbols: &[Symbol<'_>]) -> Vec<Range<usize>> {
    symbols.iter().filter(|symbol| is_export(symbol)).map(|symbol| symbol.name.range()).collect()
}

fn is_export(symbol: &Symbol<'_>) -> bool {
    let name = symbol.name.bytes;
    if name.ends_with(descriptor::SUFFIX) {
        return symbol.is_global();
    }
    // The compiler's own variables, such as `__hip_cuid_1f` and `llvm.used`, differ between builds.
    symbol.entry.st_type() == STT_OBJECT
        && symbol.entry.st_bind() == STB_GLOBAL
        && !name.starts_with(b"__")
        && !name.starts_with(b"llvm.")
}

fn is_for_pal(elf: &Elf<'_>) -> bool {
    elf.header.e_ident[EI_OSABI] == elf_target::OS_ABI_PAL
}

fn metadata_notes<'a>(elf: &Elf<'a>) -> Result<Vec<Region<'a>>> {
    let mut notes = elf.notes(b"AMDGPU", NT_AMDGPU_METADATA)?;
    if is_for_pal(elf) {
        notes.extend(elf.notes(b"AMDGPU", pal::NT_OLD_MESSAGE_PACK)?);
    }
    Ok(notes)
}

type Names = HashSet<Box<[u8]>>;

/// The entry points that the metadata names, or `None` if the file is not for PAL.
fn pal_entry_points(
    elf: &Elf<'_>,
    notes: &[Region<'_>],
    gpu: Option<Gpu>,
) -> Result<Option<Names>> {
    if !is_for_pal(elf) {
        return Ok(None);
    }
    let mut names = HashSet::new();
    for &note in notes {
        for stage in metadata::kernels(note, gpu)? {
            names.insert(stage.name);
        }
    }
    Ok(Some(names))
}

/// How one file tells its kernels from its helpers.
#[derive(Debug)]
struct Convention {
    version: Option<u8>,
    /// Whether kernels have a descriptor or a type of their own, so that no plain function is one.
    marks_kernels: bool,
    pal_entry_points: Option<Names>,
}

impl Convention {
    /// `None` for a symbol that is only a label.
    fn kind_of(&self, symbol: &Symbol<'_>) -> Option<Kind> {
        match symbol.entry.st_type() {
            STT_AMDGPU_HSA_KERNEL if self.version < Some(3) => Some(Kind::KernelWithHeader),
            STT_FUNC if self.is_kernel(symbol) => Some(Kind::Kernel),
            STT_FUNC | STT_AMDGPU_HSA_KERNEL => Some(Kind::Helper),
            STT_OBJECT => Some(Kind::Data),
            _ => None,
        }
    }

    fn is_kernel(&self, function: &Symbol<'_>) -> bool {
        let name = function.name.bytes;
        if let Some(entry_points) = &self.pal_entry_points
            && (entry_points.contains(name) || pal::Stage::with_entry_point(name).is_some())
        {
            return true;
        }
        !self.marks_kernels && function.is_global() && !name.starts_with(KERNEL_BODY_PREFIX)
    }
}

/// For the index of each code section, what starts in it.
type Starts<'a> = BTreeMap<usize, Vec<Start<'a>>>;

/// Gathers what the symbols say of the code sections.
#[derive(Debug)]
struct CodeSymbols<'e, 'a> {
    elf: &'e Elf<'a>,
    gpu: Option<Gpu>,
    places: Places<'e, 'a>,
    starts: Starts<'a>,
    labels: Vec<usize>,
    global_labels: Vec<usize>,
}

impl<'e, 'a> CodeSymbols<'e, 'a> {
    fn new(elf: &'e Elf<'a>, gpu: Option<Gpu>) -> Result<Self> {
        let mut starts = BTreeMap::new();
        for (index, section) in elf.sections.iter().enumerate() {
            if section.is_executable() {
                starts.insert(index, Vec::new());
            }
        }
        let places = Places::new(elf)?;
        Ok(Self { elf, gpu, places, starts, labels: Vec::new(), global_labels: Vec::new() })
    }

    /// A symbol outside the code is left out, unless it is marked as a kernel.
    fn add_start(&mut self, symbol: &Symbol<'a>, kind: Kind) -> Result<()> {
        if let Some(place) = self.places.of_symbol(symbol)
            && let Some(starts) = self.starts.get_mut(&place.section)
        {
            let start = Start::new(symbol.name, kind, place.offset, symbol.entry.st_size);
            starts.push(Start { is_global: symbol.is_global(), ..start });
        } else if kind == Kind::KernelWithHeader {
            return Err(misplaced("kernel", symbol));
        }
        Ok(())
    }

    fn add_label(&mut self, symbol: &Symbol<'a>) {
        if let Some(place) = self.places.of_symbol(symbol)
            && self.starts.contains_key(&place.section)
        {
            let label = self.elf.offset_of(place);
            self.labels.push(label);
            if symbol.is_global() {
                self.global_labels.push(label);
            }
        }
    }

    /// Adds the kernel `name`, whose descriptor is at `symbol`.
    fn add_descriptor(&mut self, symbol: &Symbol<'a>, name: Region<'a>) -> Result<()> {
        let Some(place) = self.places.of_symbol(symbol) else {
            return Err(misplaced("descriptor", symbol));
        };
        let section = self.elf.data(&self.elf.sections[place.section])?;
        let descriptor: KernelDescriptor = section.read(place.offset, "a kernel descriptor")?;
        if let Some(code) = self.places.of_kernel_code(symbol, place, &descriptor)
            && let Some(starts) = self.starts.get_mut(&code.section)
        {
            starts.push(Start {
                resources: descriptor.resources(self.gpu),
                descriptor: Some(section.start + place.offset as usize),
                ..Start::new(name, Kind::Kernel, code.offset, 0)
            });
            return Ok(());
        }
        Err(misplaced("the code of", symbol))
    }
}

fn misplaced(what: &str, symbol: &Symbol<'_>) -> Error {
    let name = Text::new(symbol.name.bytes);
    let message = format!("{what} `{name}` lies in no section of its kind; the file is damaged");
    Error::malformed(symbol.name.start, message)
}

/// The functions of all code sections, in file order.
fn divide_sections<'a>(
    elf: &Elf<'a>,
    starts: Starts<'a>,
    version: Option<u8>,
    gpu: Option<Gpu>,
) -> Result<Vec<Function>> {
    let pal_settings = if is_for_pal(elf) { pal::Settings::of_legacy_note(elf)? } else { None };
    let mut sections = Vec::new();
    for (index, mut starts) in starts {
        // Outside HSA, resources are in settings of registers and not in descriptors.
        if let Some(settings) = &pal_settings {
            settings.assign(&mut starts, gpu);
        } else if version.is_none() {
            register_settings::assign(elf, &mut starts)?;
        }
        let header = &elf.sections[index];
        sections.push(CodeSection { data: elf.data(header)?, address: header.sh_addr, starts });
    }
    sort_disjoint(&mut sections, |section| section.data, "code sections")?;

    // An ELF32 file is for TeraScale, where LLVM inlines every helper.
    let gaps = if elf.is_wide() { Gaps::AreCode } else { Gaps::AreSkipped };
    let mut functions = Vec::new();
    for section in sections {
        functions.extend(section.divide(gaps)?);
    }
    Ok(functions)
}

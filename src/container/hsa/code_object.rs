//! An AMDGPU ELF file: an HSA code object of version 2 to 6, or one for PAL, Mesa or no runtime.
//!
//! ```text
//! version 2, Mesa    a kernel is a symbol of type 10, and starts with a 256-byte header
//! version 3 on       a kernel is a descriptor, <name>.kd, which holds the distance to its code
//! no runtime         a kernel is a global function
//! PAL                a kernel is a global function, or the entry point of a stage
//! ```

use std::collections::{BTreeMap, HashMap, HashSet};

use goblin::elf::header::{EI_OSABI, EM_AMDGPU, ET_REL};
use goblin::elf::section_header::{SHN_ABS, SHT_DYNSYM, SHT_NOBITS, SHT_RELA, SHT_SYMTAB};
use goblin::elf::sym::{STB_GLOBAL, STB_LOCAL, STT_FUNC, STT_NOTYPE, STT_OBJECT, Sym};

use super::descriptor;
use super::elf_target;
use super::functions::{self, Kind, Start};
use super::register_settings;
use super::{metadata, pal};
use crate::container::bytes::region::{Region, check_disjoint};
use crate::container::elf::dynamic;
use crate::container::elf::{
    self, Elf, RelocationTable, STT_AMDGPU_HSA_KERNEL, Symbol, SymbolTable,
};
use crate::container::layout::{Function, Layout, ObjectSpan, Relocations};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::position::sort_by_place;
use crate::target::{Gpu, Target};
use crate::text::Text;

pub(crate) const NT_AMDGPU_METADATA: u32 = 32;
/// clang emits each OpenCL kernel's body a second time, as a global function with this prefix.
const KERNEL_BODY_PREFIX: &[u8] = b"__clang_ocl_kern_imp_";

pub(crate) fn is_code_object(data: Region<'_>) -> bool {
    data.bytes.starts_with(elf::MAGIC)
        && data.record::<20>(0, "").ok().is_none_or(|header| header.u16(18) == EM_AMDGPU)
}

/// The object with its target. Its tables are read when they are first needed.
pub(crate) fn span(file: Region<'_>, limits: &Limits) -> Result<ObjectSpan> {
    let header = elf::read_header(file)?;
    let version = elf_target::version(&header, file)?;
    let flagged = elf_target::from_flags(header.e_flags, version);
    let target = match (version, flagged) {
        (Some(2), _) => elf_target::from_note(&parse(file, limits)?)?.or(flagged),
        (None, None) => pal::noted_gpu(&parse(file, limits)?)?.map(Target::from),
        _ => flagged,
    };
    Ok(ObjectSpan::unread(file.range(), target, version))
}

/// Fails for what `objcopy --only-keep-debug` leaves: the tables, with no bytes in any loaded section.
pub(crate) fn check_is_not_debug_only(file: Region<'_>, limits: &Limits) -> Result<()> {
    let elf = Elf::parse(file, limits)?;
    let mut code = elf.sections.iter().filter(|section| section.is_executable()).peekable();
    if code.peek().is_some() && code.all(|section| section.sh_type == SHT_NOBITS) {
        let message =
            "this file has only a code object's debug information; give the object itself";
        return Err(Error::new(ErrorKind::DebugOnly, message).at(file.start));
    }
    Ok(())
}

pub(crate) fn parse<'a>(file: Region<'a>, limits: &Limits) -> Result<Elf<'a>> {
    let mut elf = Elf::parse(file, limits)?;
    if elf.sections.is_empty() && elf.is_wide() {
        elf.sections = dynamic::sections_from_segments(&elf)?;
    }
    Ok(elf)
}

/// Finds the section and offset that a symbol or an address refers to.
struct Places<'e, 'a> {
    elf: &'e Elf<'a>,
    /// The loaded sections of a linked file, by address.
    by_address: Option<BTreeMap<u64, usize>>,
}

impl<'e, 'a> Places<'e, 'a> {
    fn new(elf: &'e Elf<'a>) -> Self {
        let loaded = elf
            .sections
            .iter()
            .enumerate()
            .filter(|(_, section)| section.is_alloc() && section.sh_size > 0);
        Self {
            elf,
            by_address: (elf.header.e_type != ET_REL)
                .then(|| loaded.map(|(index, section)| (section.sh_addr, index)).collect()),
        }
    }

    fn of_address(&self, address: u64) -> Option<(usize, u64)> {
        let (start, &index) = self.by_address.as_ref()?.range(..=address).next_back()?;
        (address - start < self.elf.sections[index].sh_size).then_some((index, address - start))
    }

    /// A kernel whose body is unreachable has no bytes, so it may start at its section's very end.
    fn of_entry(&self, address: u64) -> Option<(usize, u64)> {
        let inside =
            self.of_address(address).filter(|&(index, _)| self.elf.sections[index].is_executable());
        inside.or_else(|| {
            self.of_address(address.checked_sub(1)?).map(|(index, offset)| (index, offset + 1))
        })
    }

    fn of_symbol(&self, symbol: &Symbol<'_>) -> Option<(usize, u64)> {
        // Undefined, absolute and common symbols are in no section.
        let index = Some(symbol.entry.st_shndx).filter(|index| (1..0xff00).contains(index))?;
        match self.by_address {
            Some(_) => self.of_address(symbol.entry.st_value),
            None => (index < self.elf.sections.len()).then_some((index, symbol.entry.st_value)),
        }
    }
}

/// The symbols that have a place. Names are long, so reading them is most of the work.
fn placed_symbols<'a>(elf: &Elf<'a>) -> Result<Vec<Symbol<'a>>> {
    let mut full = elf.symbol_table(SHT_SYMTAB)?;
    let mut dynamic = elf.symbol_table(SHT_DYNSYM)?;
    let is_placed = |entry: &Sym| {
        entry.st_shndx != 0 && (entry.st_shndx != SHN_ABS as usize || entry.st_type() != STT_NOTYPE)
    };
    full.entries.retain(is_placed);
    dynamic.entries.retain(is_placed);
    // The full table has the dynamic one's symbols too, unless some were stripped from it.
    let globals = |table: &SymbolTable<'_>| {
        let globals = table.entries.iter().filter(|entry| entry.st_bind() != STB_LOCAL);
        let mut places: Vec<_> = globals.map(|entry| (entry.st_value, entry.st_info)).collect();
        places.sort_unstable();
        places
    };
    let is_covered = globals(&full) == globals(&dynamic);
    let mut symbols = full.named()?;
    if !is_covered {
        symbols.extend(dynamic.named()?);
    }
    Ok(symbols)
}

/// The compiler's own variables, such as `__hip_cuid_1f` and `llvm.used`, differ from one build to the next.
fn is_export(symbol: &Symbol<'_>) -> bool {
    let name = symbol.name.bytes;
    if name.ends_with(b".kd") {
        return symbol.entry.st_bind() != STB_LOCAL;
    }
    symbol.entry.st_type() == STT_OBJECT
        && symbol.entry.st_bind() == STB_GLOBAL
        && !(name.starts_with(b"__") || name.starts_with(b"llvm."))
}

pub(crate) fn layout(file: Region<'_>, gpu: Option<Gpu>, limits: &Limits) -> Result<Layout> {
    let elf = parse(file, limits)?;
    let version = elf_target::version(&elf.header, file)?;
    let symbols = placed_symbols(&elf)?;
    let places = Places::new(&elf);
    let has_marked_kernels = version.is_some()
        || symbols.iter().any(|symbol| symbol.entry.st_type() == STT_AMDGPU_HSA_KERNEL);

    let is_pal = elf.header.e_ident[EI_OSABI] == elf_target::OS_ABI_PAL;
    let mut metadata = elf.notes(b"AMDGPU", NT_AMDGPU_METADATA)?;
    let mut entry_points = HashSet::new();
    if is_pal {
        metadata.extend(elf.notes(b"AMDGPU", pal::NT_OLD_MESSAGE_PACK)?);
        for &note in &metadata {
            entry_points.extend(metadata::kernels(note, gpu)?.into_iter().map(|stage| stage.name));
        }
    }
    let is_entry_point = |name: &[u8]| {
        is_pal && (entry_points.contains(name) || pal::Stage::with_entry_point(name).is_some())
    };

    let code_sections =
        elf.sections.iter().enumerate().filter(|(_, section)| section.is_executable());
    let mut starts: BTreeMap<usize, Vec<Start<'_>>> =
        code_sections.map(|(index, _)| (index, Vec::new())).collect();
    let relocated = relocated_addresses(&elf)?;
    let mut labels = Vec::new();
    let mut global_labels = Vec::new();
    for symbol in &symbols {
        let is_global = symbol.entry.st_bind() != STB_LOCAL;
        let kind = match symbol.entry.st_type() {
            STT_AMDGPU_HSA_KERNEL if version < Some(3) => Some(Kind::KernelWithHeader),
            STT_FUNC if is_entry_point(symbol.name.bytes) => Some(Kind::Kernel),
            STT_FUNC
                if !has_marked_kernels
                    && is_global
                    && !symbol.name.bytes.starts_with(KERNEL_BODY_PREFIX) =>
            {
                Some(Kind::Kernel)
            }
            STT_FUNC | STT_AMDGPU_HSA_KERNEL => Some(Kind::Helper),
            STT_OBJECT => Some(Kind::Data),
            _ => None,
        };
        let lost = |what: &str| {
            Error::malformed(
                symbol.name.start,
                format!(
                    "{what} `{}` lies in no section of its kind; the file is damaged",
                    Text::new(symbol.name.bytes)
                ),
            )
        };
        let place = places.of_symbol(symbol);
        match (kind, place.and_then(|(index, offset)| Some((starts.get_mut(&index)?, offset)))) {
            (Some(kind), Some((starts, offset))) => {
                starts.push(Start::new(symbol.name, kind, offset, symbol.entry.st_size))
            }
            (Some(Kind::KernelWithHeader), None) if symbol.entry.st_shndx != 0 => {
                return Err(lost("kernel"));
            }
            _ => {}
        }
        if kind.is_none()
            && let Some((index, offset)) = place
            && starts.contains_key(&index)
        {
            let label = file
                .start
                .saturating_add(elf.sections[index].sh_offset.saturating_add(offset) as usize);
            labels.push(label);
            if is_global {
                global_labels.push(label);
            }
        }
        if version < Some(3) || symbol.entry.st_shndx == 0 {
            continue;
        }
        let Some(name) = symbol.name.between(b"", b".kd") else { continue };
        let (index, offset) = place.ok_or_else(|| lost("descriptor"))?;
        let data = elf.data(&elf.sections[index])?;
        let record = data.record::<{ descriptor::SIZE }>(offset, "a kernel descriptor")?;
        let field = descriptor::KERNEL_CODE_ENTRY_BYTE_OFFSET as u64;
        let entry = match (places.by_address.is_some(), relocated.get(&(index, offset + field))) {
            (true, _) => {
                places.of_entry(symbol.entry.st_value.wrapping_add(record.u64(field as usize)))
            }
            // The relocation counts from the field, so its addend has the field's offset in it.
            (false, Some(&(section, target))) => Some((section, target.wrapping_sub(field))),
            (false, None) => Some((index, offset.wrapping_add(record.u64(field as usize)))),
        };
        let (starts, code) = entry
            .and_then(|(index, offset)| Some((starts.get_mut(&index)?, offset)))
            .ok_or_else(|| lost("the code of"))?;
        starts.push(Start {
            resources: descriptor::resources(&record, gpu),
            descriptor: Some(data.start + offset as usize),
            ..Start::new(name, Kind::Kernel, code, 0)
        });
    }
    labels.sort_unstable();
    global_labels.sort_unstable();
    let legacy = if is_pal { pal::Settings::of_legacy_note(&elf)? } else { None };
    let mut sections = Vec::new();
    for (index, mut starts) in starts {
        if let Some(settings) = &legacy {
            for start in &mut starts {
                if let Some(stage) = pal::Stage::with_entry_point(start.name.bytes) {
                    start.resources = settings.resources(stage, gpu);
                }
            }
        } else if version.is_none() {
            register_settings::assign(&elf, &mut starts)?;
        }
        sections.push((elf.data(&elf.sections[index])?, elf.sections[index].sh_addr, starts));
    }
    sort_by_place(&mut sections, |(data, ..)| data.start);
    check_disjoint(sections.iter().map(|(data, ..)| *data), "code sections")?;
    let mut functions: Vec<Function> = Vec::new();
    for (data, address, starts) in sections {
        functions.extend(functions::divide(data, address, starts, elf.is_wide())?);
    }
    Ok(Layout {
        metadata: metadata.into_iter().map(Region::range).collect(),
        gpu,
        labels,
        global_labels,
        exports: symbols
            .iter()
            .filter(|symbol| is_export(symbol))
            .map(|symbol| symbol.name.range())
            .collect(),
        relocations: Relocations::of(&elf)?,
        ..Layout::new(functions, elf.compiler()?)
    })
}

/// For each field that an object file's relocations fill in, by section and offset, the section and
/// offset that it will refer to. Code is left out.
fn relocated_addresses(elf: &Elf<'_>) -> Result<HashMap<(usize, u64), (usize, u64)>> {
    let mut found = HashMap::new();
    let is_for_data =
        |index: u32| elf.sections.get(index as usize).is_some_and(|section| section.is_alloc());
    for table in elf.sections.iter().filter(|table| {
        elf.header.e_type == ET_REL
            && elf.is_wide()
            && table.sh_type == SHT_RELA
            && is_for_data(table.sh_info)
    }) {
        let section = table.sh_info as usize;
        let table = RelocationTable::read(elf, table)?;
        let symbols = table.symbols()?;
        for relocation in table.entries() {
            let symbol = symbols.of(&relocation)?;
            found.insert(
                (section, relocation.r_offset),
                (symbol.st_shndx, relocation.added_to(symbol.st_value)),
            );
        }
    }
    Ok(found)
}

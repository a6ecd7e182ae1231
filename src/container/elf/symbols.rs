//! Symbol tables.

use goblin::elf::sym::{STB_LOCAL, Sym, Symtab, sym32};

use super::file::Elf;
use crate::container::bytes::region::Region;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::text::Text;

/// The type of a kernel that starts with `amd_kernel_code_t`.
pub(crate) const STT_AMDGPU_HSA_KERNEL: u8 = 10;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Symbol<'a> {
    pub name: Region<'a>,
    pub entry: Sym,
}

impl Symbol<'_> {
    /// Whether other objects can refer to it.
    pub fn is_global(&self) -> bool {
        self.entry.st_bind() != STB_LOCAL
    }
}

/// The entries of a table, with no name read yet.
#[derive(Debug)]
pub(crate) struct SymbolTable<'a> {
    pub entries: Vec<Sym>,
    names: Region<'a>,
    limits: Limits,
}

impl<'a> SymbolTable<'a> {
    /// The entries that have a name.
    pub fn named(self) -> Result<Vec<Symbol<'a>>> {
        let mut symbols = Vec::with_capacity(self.entries.len());
        let stored = self.names.len() + self.entries.len() * sym32::SIZEOF_SYM;
        let mut total = 0;
        for &entry in &self.entries {
            if self.has_name(&entry) {
                let name = self.names.name_at(entry.st_name, &self.limits)?;
                total += name.len();
                self.limits.check_names(total, stored, name.start)?;
                symbols.push(Symbol { name, entry });
            }
        }
        Ok(symbols)
    }

    fn has_name(&self, entry: &Sym) -> bool {
        if entry.st_name != 0 {
            return true;
        }
        // Catalyst 15.11 writes no null symbol, and puts a real name at offset 0.
        entry.st_shndx != 0 && self.names.bytes.first().is_some_and(|&byte| byte != 0)
    }
}

impl<'a> Elf<'a> {
    /// The first table of a type, `SHT_SYMTAB` or `SHT_DYNSYM`. It is empty if there is none.
    pub fn symbol_table(&self, table_type: u32) -> Result<SymbolTable<'a>> {
        let limits = self.limits;
        let Some(section) = self.sections.iter().find(|section| section.sh_type == table_type)
        else {
            let names = Region::empty_at(self.file.start);
            return Ok(SymbolTable { entries: Vec::new(), names, limits });
        };
        let table = self.data(section)?;
        let names = self.data(self.section(section.sh_link as usize, table.start)?)?;
        let count = table.len() / Sym::size(self.context.container);
        limits.check_table("symbols", count as u64, table.start)?;
        let mut entries = Vec::new();
        if count > 0 {
            entries = Symtab::parse(table.bytes, 0, count, self.context)
                .map_err(|error| Error::malformed(table.start, error))?
                .to_vec();
        }
        Ok(SymbolTable { entries, names, limits })
    }

    /// The named symbols of the first table of a type.
    pub fn symbols(&self, table_type: u32) -> Result<Vec<Symbol<'a>>> {
        self.symbol_table(table_type)?.named()
    }

    /// The bytes of a symbol whose value is an offset in its section.
    pub fn span_in_section(&self, symbol: &Symbol<'a>) -> Result<Region<'a>> {
        let section = self.data(self.section(symbol.entry.st_shndx, symbol.name.start)?)?;
        let name = Text::new(symbol.name.bytes);
        section.part(symbol.entry.st_value, symbol.entry.st_size, format_args!("symbol `{name}`"))
    }
}

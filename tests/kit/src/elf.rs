//! A little-endian ELF writer that aligns nothing, as Catalyst's does not.

pub const SHT_PROGBITS: u32 = 1;
const SHT_SYMTAB: u32 = 2;
const SHT_STRTAB: u32 = 3;
const SHF_ALLOC: usize = 2;
const SHF_EXECINSTR: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub name: Vec<u8>,
    pub section: u16,
    pub value: usize,
    pub size: usize,
}

#[derive(Clone, Debug)]
struct Section {
    name: &'static str,
    kind: u32,
    flags: usize,
    offset: usize,
    size: usize,
    link: usize,
}

#[derive(Clone, Debug)]
pub struct Writer {
    pub bytes: Vec<u8>,
    wide: bool,
    sections: Vec<Section>,
    /// Type, offset and size.
    segments: Vec<[usize; 3]>,
}

impl Writer {
    pub fn new(wide: bool) -> Self {
        let null = Section { name: "", kind: 0, flags: 0, offset: 0, size: 0, link: 0 };
        Self {
            bytes: vec![0; if wide { 64 } else { 52 }],
            wide,
            sections: vec![null],
            segments: Vec::new(),
        }
    }

    /// Appends bytes, and returns their offset.
    pub fn append(&mut self, data: &[u8]) -> usize {
        self.bytes.extend(data);
        self.bytes.len() - data.len()
    }

    /// Appends a section, and returns its index.
    pub fn section(&mut self, name: &'static str, kind: u32, data: &[u8]) -> u16 {
        let offset = self.append(data);
        self.sections.push(Section { name, kind, flags: 0, offset, size: data.len(), link: 0 });
        self.sections.len() as u16 - 1
    }

    /// Appends a `.text` section that is loaded at address 0, and returns its index.
    pub fn code(&mut self, data: &[u8]) -> u16 {
        let index = self.section(".text", SHT_PROGBITS, data);
        self.sections[usize::from(index)].flags = SHF_ALLOC | SHF_EXECINSTR;
        index
    }

    pub fn segment(&mut self, kind: u32, offset: usize, size: usize) {
        self.segments.push([kind as usize, offset, size]);
    }

    pub fn symbols(&mut self, symbols: &[Symbol]) {
        let mut table = vec![0; if self.wide { 24 } else { 16 }];
        let mut names = vec![0];
        for symbol in symbols {
            let name = (4, names.len());
            let section = (2, symbol.section.into());
            let local_function = (2, 2);
            table.extend(pack(&if self.wide {
                [name, local_function, section, (8, symbol.value), (8, symbol.size)]
            } else {
                [name, (4, symbol.value), (4, symbol.size), local_function, section]
            }));
            names.extend(symbol.name.iter().chain(&[0]));
        }
        let index = usize::from(self.section(".symtab", SHT_SYMTAB, &table));
        self.sections[index].link = self.section(".strtab", SHT_STRTAB, &names).into();
    }

    pub fn finish(mut self, os_abi: u8, machine: u16, flags: u32) -> Vec<u8> {
        let word = if self.wide { 8 } else { 4 };
        let all_names = self.sections.iter().map(|section| section.name).chain([".shstrtab"]);
        let names: String = all_names.flat_map(|name| [name, "\0"]).collect();
        let names_index = self.section(".shstrtab", SHT_STRTAB, names.as_bytes());

        assert!(!self.wide || self.segments.is_empty(), "only ELF32 program headers are written");
        let segments_at = if self.segments.is_empty() { 0 } else { self.bytes.len() };
        for [kind, offset, size] in self.segments.clone() {
            self.append(&pack(&[kind, offset, 0, 0, size, 0, 0, 0].map(|value| (4, value))));
        }
        let sections_at = self.bytes.len();
        let mut name = 0;
        for section in self.sections.clone() {
            let entry_size = if section.kind == SHT_SYMTAB { 8 + 2 * word } else { 0 };
            self.append(&pack(&[(4, name), (4, section.kind as usize)]));
            self.append(&pack(&[(word, section.flags), (word, 0)]));
            self.append(&pack(&[(word, section.offset), (word, section.size), (4, section.link)]));
            self.append(&pack(&[(4, 0), (word, 0), (word, entry_size)]));
            name += section.name.len() + 1;
        }

        let mut header =
            vec![0x7f, b'E', b'L', b'F', word as u8 / 4, 1, 1, os_abi, 0, 0, 0, 0, 0, 0, 0, 0];
        header.extend(pack(&[(2, 2), (2, machine.into()), (4, 1), (word, 0)]));
        header.extend(pack(&[(word, segments_at), (word, sections_at), (4, flags as usize)]));
        let sizes = [
            40 + 3 * word,
            32,
            self.segments.len(),
            16 + 6 * word,
            self.sections.len(),
            names_index.into(),
        ];
        header.extend(pack(&sizes.map(|value| (2, value))));
        self.bytes[..header.len()].copy_from_slice(&header);
        self.bytes
    }
}

/// Little-endian integers, each given as its size in bytes and its value.
pub fn pack(fields: &[(usize, usize)]) -> Vec<u8> {
    fields
        .iter()
        .flat_map(|&(size, value)| (value as u64).to_le_bytes().into_iter().take(size))
        .collect()
}

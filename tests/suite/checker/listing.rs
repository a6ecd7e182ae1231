//! What llvm-objdump says of a linked code object.

use std::path::Path;
use std::process::Command;

const DATA_SECTIONS: [&str; 4] = [".rodata", ".data", ".data.rel.ro", ".got"];

#[derive(Clone)]
pub struct Listing {
    /// Whether it is for gfx10 or later, where LLVM starts loops on a cache line.
    pub aligns_loops: bool,
    pub cache_line: u64,
    /// On gfx1250 the firmware always preloads arguments, so LLVM makes no second entry.
    pub has_second_entries: bool,
    /// Whether it is for gfx101x, which gets a branch of 0x3f words wrong.
    pub misreads_offset_3f: bool,
    /// The instructions of `.text`.
    pub lines: Vec<Line>,
    /// Those that are loaded.
    pub sections: Vec<Section>,
    /// The static ones, then the dynamic ones.
    pub symbols: Vec<Symbol>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone)]
pub struct Line {
    pub address: u64,
    pub text: String,
    pub words: Vec<u32>,
}

#[derive(Clone)]
pub struct Section {
    pub name: String,
    pub address: u64,
    pub size: u64,
    /// Empty, unless it is a section of the program's data.
    pub bytes: Vec<u8>,
}

#[derive(Clone)]
pub struct Symbol {
    pub name: String,
    pub section: String,
    pub value: u64,
    pub size: u64,
}

#[derive(Clone)]
pub struct Relocation {
    pub address: u64,
    pub kind: String,
    /// `*ABS*` if the addend is an address in the object.
    pub symbol: String,
    pub addend: u64,
}

impl Listing {
    pub fn of(path: &Path, gpu: &str) -> Self {
        let mut sections = Vec::from_iter(objdump(path, &["-h"]).lines().filter_map(section));
        for section in &mut sections {
            if DATA_SECTIONS.contains(&section.name.as_str()) {
                section.bytes = contents(&objdump(path, &["-s", "-j", &section.name]));
            }
        }
        let aligns_loops = gpu.starts_with("gfx1");
        let is_gfx11_or_later = aligns_loops && !gpu.starts_with("gfx10");
        let mut flags = vec!["-d", "--disassemble-zeroes"];
        if is_gfx11_or_later {
            // Without it, an instruction on the upper half of a register is listed as data.
            flags.push("--mattr=+real-true16");
        }
        Self {
            aligns_loops,
            cache_line: if is_gfx11_or_later { 128 } else { 64 },
            has_second_entries: gpu.starts_with("gfx9"),
            misreads_offset_3f: gpu.starts_with("gfx101"),
            lines: objdump(path, &flags).lines().filter_map(line).collect(),
            sections,
            symbols: objdump(path, &["-t", "-T"]).lines().filter_map(symbol).collect(),
            relocations: objdump(path, &["-R"]).lines().filter_map(relocation).collect(),
        }
    }

    /// The index of the instruction at `address`. The end of the code has one too.
    pub fn index_at(&self, address: u64) -> Option<usize> {
        let index = self.lines.partition_point(|line| line.address < address);
        (self.address_of(index) == address).then_some(index)
    }

    pub fn address_of(&self, index: usize) -> u64 {
        match self.lines.get(index) {
            Some(line) => line.address,
            None => self.lines.last().map_or(0, Line::end),
        }
    }

    pub fn section_at(&self, address: u64) -> Option<&Section> {
        self.sections.iter().find(|one| (one.address..one.address + one.size).contains(&address))
    }

    pub fn section_named(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    pub fn data_at(&self, address: u64) -> &[u8] {
        let section = self.section_at(address).unwrap();
        &section.bytes[(address - section.address) as usize..]
    }
}

impl Line {
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap()
    }

    pub fn operands(&self) -> Vec<&str> {
        self.text[self.mnemonic().len()..].split(',').map(str::trim).collect()
    }

    pub fn end(&self) -> u64 {
        self.address + 4 * self.words.len() as u64
    }

    /// It comes from the encoding, because the text may have a label's name for the offset.
    pub fn branch_offset(&self) -> Option<i16> {
        let name = self.mnemonic();
        let is_branch = matches!(name, "s_branch" | "s_call_b64" | "s_call_i64")
            || name.starts_with("s_cbranch_");
        is_branch.then_some(self.words[0] as i16)
    }

    pub fn branch_target(&self) -> Option<u64> {
        Some(self.end().wrapping_add_signed(4 * i64::from(self.branch_offset()?)))
    }

    pub fn reads_pc(&self) -> bool {
        matches!(self.mnemonic(), "s_getpc_b64" | "s_get_pc_i64")
    }

    pub fn is_padding(&self) -> bool {
        self.text == "s_nop 0" || self.text == "s_code_end" || self.words == [0]
    }

    /// Whether laying the code out again may add, remove or move it.
    pub fn is_filler(&self) -> bool {
        self.is_padding() || matches!(self.mnemonic(), "s_clause" | "s_delay_alu")
    }
}

fn objdump(path: &Path, flags: &[&str]) -> String {
    let output = Command::new("llvm-objdump-22").args(flags).arg(path).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaint.is_empty(), "{complaint}");
    String::from_utf8(output.stdout).unwrap()
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text, 16).ok()
}

/// `s_branch 34 // 000000048940: BFA50022 <kernel+0xcc>`
fn line(text: &str) -> Option<Line> {
    let (text, comment) = text.strip_prefix('\t')?.split_once("// ")?;
    let (address, encoding) = comment.split_once(": ")?;
    let words = encoding.split(' ').map_while(|word| u32::from_str_radix(word, 16).ok());
    Some(Line { address: hex(address)?, text: text.trim_end().into(), words: words.collect() })
}

/// `7 .text 000430d0 000000000004f400 TEXT`
fn section(text: &str) -> Option<Section> {
    let [_, name, size, address, ..] = text.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let address = hex(address)?;
    let size = hex(size)?;
    (address != 0).then(|| Section { name: name.into(), address, size, bytes: Vec::new() })
}

/// `0000000000018d40 l O .rodata<tab>0000000000001200 .protected name`
fn symbol(text: &str) -> Option<Symbol> {
    let (left, right) = text.split_once('\t')?;
    Some(Symbol {
        value: hex(left.split(' ').next()?)?,
        section: left.rsplit(' ').next()?.into(),
        size: hex(right.split(' ').next()?)?,
        name: right.rsplit(' ').next()?.into(),
    })
}

/// `0000000000003a70 R_AMDGPU_RELATIVE64 *ABS*+0x1900`
fn relocation(text: &str) -> Option<Relocation> {
    let [address, kind, value] = text.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let (symbol, addend) = value.split_once("+0x").unwrap_or((value, "0"));
    Some(Relocation {
        address: hex(address)?,
        kind: kind.into(),
        symbol: symbol.into(),
        addend: hex(addend)?,
    })
}

/// Each row is ` 16750 c08c0300 00000000 00000000 00000000  ................`.
fn contents(dump: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for row in dump.lines() {
        let Some(row) = row.strip_prefix(' ') else { continue };
        let (numbers, _characters) = row.split_once("  ").unwrap();
        for group in numbers.split(' ').skip(1) {
            for at in (0..group.len()).step_by(2) {
                bytes.push(u8::from_str_radix(&group[at..at + 2], 16).unwrap());
            }
        }
    }
    bytes
}

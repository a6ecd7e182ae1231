//! One edit, made both in the source and through the model.
//!
//! Each instruction of the source gets a symbol that covers it and what is inserted after it.
//! So the assembler itself says where the bytes went, and the model has to find everything else.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use goblin::elf::section_header::SHT_SYMTAB;

use crate::container::bytes::region::Region;
use crate::container::elf::Elf;
use crate::container::{CodeObject, MovedField, Moves, NewCode};
use crate::error::Result;
use crate::limits::Limits;

const MARK: &str = "mark_";
const INSTRUCTIONS: [&str; 6] = ["s_", "v_", "global_", "buffer_", "flat_", "ds_"];

/// The source with its marks, and with `words` of `s_nop 7` after each instruction that starts with
/// `site`. The word `GROWTH` becomes the number of their bytes.
pub(super) fn grown_source(source: &str, site: &str, words: usize) -> String {
    let mut grown = String::new();
    let mut mark = String::new();
    for (number, line) in source.replace("GROWTH", &(4 * words).to_string()).lines().enumerate() {
        let statement = line.trim_start();
        let is_instruction = INSTRUCTIONS.iter().any(|prefix| statement.starts_with(prefix));
        let is_data = statement.starts_with(".quad") || statement.starts_with(".long");
        if is_instruction || is_data || statement.starts_with(".amdhsa_kernel ") {
            mark = format!("{MARK}{number:06}");
            writeln!(grown, "{mark}:").unwrap();
        }
        writeln!(grown, "{line}").unwrap();
        if is_instruction && statement.starts_with(site) {
            grown += &"s_nop 7\n".repeat(words);
        }
        if is_instruction || is_data || statement.starts_with(".end_amdhsa_kernel") {
            writeln!(grown, ".size {mark}, . - {mark}").unwrap();
        }
    }
    grown
}

pub(super) fn parse(object: &[u8]) -> Elf<'_> {
    Elf::parse(Region::whole(object), &Limits::default()).unwrap()
}

/// What turns each code section of `old` into that of `new`.
pub(super) fn new_code(old: &[u8], new: &[u8]) -> Vec<NewCode> {
    let mut code = Vec::new();
    for (old, new) in Code::all_in(old).into_iter().zip(Code::all_in(new)) {
        let mut moves = Moves::default();
        for (name, span) in &old.marks {
            moves.push(span.start, new.marks[name].start);
            moves.push(span.end, new.marks[name].end);
        }
        let mut fields = Vec::new();
        for (&old_field, &new_field) in old.fields.iter().zip(&new.fields) {
            fields.push(MovedField {
                old: old_field,
                new: new_field,
                old_base: old.base_of(old_field),
                new_base: new.base_of(new_field),
            });
        }
        code.push(NewCode { bytes: new.bytes.to_vec(), moves, fields });
    }
    code
}

/// A code section. Offsets count from its start.
struct Code<'a> {
    bytes: &'a [u8],
    marks: BTreeMap<&'a [u8], Range<usize>>,
    fields: Vec<usize>,
}

impl<'a> Code<'a> {
    fn all_in(object: &'a [u8]) -> Vec<Self> {
        let elf = parse(object);
        let symbols = elf.symbols(SHT_SYMTAB).unwrap();
        let relocated = elf.relocated_code().unwrap();
        let mut sections = Vec::new();
        for (index, header) in elf.sections.iter().enumerate() {
            if !header.is_executable() || header.sh_size == 0 {
                continue;
            }
            let data = elf.data(header).unwrap();
            let mut code = Self { bytes: data.bytes, marks: BTreeMap::new(), fields: Vec::new() };
            for symbol in &symbols {
                if symbol.entry.st_shndx == index && symbol.name.bytes.starts_with(MARK.as_bytes())
                {
                    let start = (symbol.entry.st_value - header.sh_addr) as usize;
                    code.marks
                        .insert(symbol.name.bytes, start..start + symbol.entry.st_size as usize);
                }
            }
            for field in &relocated {
                if data.range().contains(field) {
                    code.fields.push(field - data.start);
                }
            }
            sections.push(code);
        }
        sections
    }

    /// The end of the last `s_getpc_b64` of gfx9 before a field.
    fn base_of(&self, field: usize) -> usize {
        let (words, _) = self.bytes[..field].as_chunks();
        let getpc = words.iter().rposition(|word| matches!(word, [0x00, 0x1c, _, 0xbe]));
        getpc.map_or(field, |index| 4 * (index + 1))
    }
}

#[derive(Debug)]
pub(super) struct Written {
    pub bytes: Vec<u8>,
    pub dropped: Vec<String>,
}

/// Reads `object` from the middle of a buffer, as it lies in a library, and writes it with a change.
pub(super) fn changed(
    object: &[u8],
    change: impl FnOnce(&mut CodeObject<'_>, &[u8]) -> Result<()>,
) -> Result<Written> {
    let buffer = [&[0xaa; LEAD][..], object, &[0xbb; 5]].concat();
    let mut model = CodeObject::read(&buffer, LEAD..LEAD + object.len(), &Limits::default())?;
    change(&mut model, &buffer)?;
    let written = model.place()?.write()?;
    Ok(Written { bytes: written.bytes.to_vec(&buffer), dropped: written.dropped_sections })
}

/// The offset of the object in that buffer.
pub(super) const LEAD: usize = 13;

pub(super) fn replace_all(model: &mut CodeObject<'_>, code: Vec<NewCode>) {
    let sections = model.code_sections();
    assert_eq!(sections.len(), code.len());
    for (section, code) in sections.into_iter().zip(code) {
        model.replace_code(section.id, code);
    }
}

pub(super) fn with_code(object: &[u8], code: Vec<NewCode>) -> Result<Written> {
    changed(object, |model, _| {
        replace_all(model, code);
        Ok(())
    })
}

/// Puts `growth` zeros before each code section, and moves its fields along.
pub(super) fn shifted(object: &[u8], growth: usize) -> Result<Written> {
    changed(object, |model, buffer| {
        let file = Region::of(buffer, LEAD..LEAD + object.len());
        let relocated = Elf::parse(file, &Limits::default())?.relocated_code()?;
        for section in model.code_sections() {
            let mut bytes = vec![0; growth];
            bytes.extend_from_slice(&buffer[section.bytes.clone()]);
            let mut moves = Moves::default();
            moves.push(0, growth);
            let mut fields = Vec::new();
            for &field in relocated.iter().filter(|field| section.bytes.contains(field)) {
                let old = field - section.bytes.start;
                fields.push(MovedField { old, new: old + growth, old_base: 0, new_base: growth });
            }
            model.replace_code(section.id, NewCode { bytes, moves, fields });
        }
        Ok(())
    })
}

//! Notes: the records in which a vendor keeps what ELF has no table for.
//!
//! ```text
//! u32 n_namesz, u32 n_descsz, u32 n_type, the vendor's name, the data
//! ```
//!
//! AMD's tools pad the name and the data to 4 bytes, whatever the section's alignment says.

use goblin::elf::section_header::SHT_NOTE;

use super::file::Elf;
use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::{Region, sort_disjoint};
use crate::error::Result;

const ALIGNMENT: usize = 4;

record! {
    /// `Elf64_Nhdr`, which ELF32 has too.
    struct NoteHeader, 12 bytes {
        n_namesz: u32,
        n_descsz: u32,
        n_type: u32,
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Note<'a> {
    /// Its header and its name, with their padding.
    opening: &'a [u8],
    /// Without its terminating NUL.
    pub name: &'a [u8],
    pub n_type: u32,
    pub data: Region<'a>,
}

impl<'a> Note<'a> {
    /// Splits a note off the front of `rest`.
    fn take(rest: &mut Region<'a>) -> Result<Self> {
        let whole = *rest;
        let header: NoteHeader = rest.take_record("a note")?;
        let name = take_padded(rest, header.n_namesz)?.bytes;
        let data = take_padded(rest, header.n_descsz)?;
        Ok(Self {
            opening: whole.at(whole.start..data.start).bytes,
            name: name.strip_suffix(&[0]).unwrap_or(name),
            n_type: header.n_type,
            data,
        })
    }

    /// The offset of its header in the outermost buffer.
    pub fn start(&self) -> usize {
        self.data.start - self.opening.len()
    }

    /// The offset where the next note would start.
    pub fn padded_end(&self) -> usize {
        self.data.start + self.data.len().next_multiple_of(ALIGNMENT)
    }

    /// Adds the note to the bytes of a section, with `data` in place of its own.
    pub fn append_with_data(&self, data: &[u8], section: &mut Vec<u8>) {
        let mut header = NoteHeader::from_bytes(self.opening);
        header.n_descsz = data.len() as u32;
        header.append_to(section);
        section.extend_from_slice(&self.opening[NoteHeader::SIZE..]);
        section.extend_from_slice(data);
        section.resize(section.len().next_multiple_of(ALIGNMENT), 0);
    }
}

/// Adds a new note to the bytes of a section. `name` has no terminating NUL.
pub(crate) fn append_note(name: &[u8], n_type: u32, data: &[u8], section: &mut Vec<u8>) {
    NoteHeader { n_namesz: name.len() as u32 + 1, n_descsz: data.len() as u32, n_type }
        .append_to(section);
    for field in [&[name, &[0]].concat()[..], data] {
        section.extend_from_slice(field);
        section.resize(section.len().next_multiple_of(ALIGNMENT), 0);
    }
}

/// The last note's padding may be missing.
fn take_padded<'a>(rest: &mut Region<'a>, size: u32) -> Result<Region<'a>> {
    let field = rest.take(size.into(), "a note")?;
    let padding = field.len().next_multiple_of(ALIGNMENT) - field.len();
    rest.take(padding.min(rest.len()) as u64, "a note")?;
    Ok(field)
}

/// The notes of a section or segment. They end after the first that is damaged.
pub(crate) fn notes_in(mut rest: Region<'_>) -> impl Iterator<Item = Result<Note<'_>>> {
    std::iter::from_fn(move || {
        if rest.len() < NoteHeader::SIZE {
            return None;
        }
        let note = Note::take(&mut rest);
        if note.is_err() {
            rest.bytes = &[];
        }
        Some(note)
    })
}

impl<'a> Elf<'a> {
    /// The data of each note of this name and type. A linker keeps one for each of its inputs.
    pub fn notes(&self, name: &[u8], n_type: u32) -> Result<Vec<Region<'a>>> {
        let mut sections = Vec::new();
        for section in &self.sections {
            if section.sh_type == SHT_NOTE {
                sections.push(self.data(section)?);
            }
        }
        sort_disjoint(&mut sections, |&section| section, "note sections")?;
        let mut found = Vec::new();
        for section in sections {
            for note in notes_in(section) {
                let note = note?;
                if note.name == name && note.n_type == n_type {
                    found.push(note.data);
                }
            }
        }
        Ok(found)
    }
}

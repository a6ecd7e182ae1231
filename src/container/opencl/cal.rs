//! A CAL image: one kernel, as Catalyst's compiler returns it.
//!
//! ```text
//! ELF32, e_machine 125
//!   encoding dictionary     machine, type, offset, size, flags of each encoding
//!   encoding: AMD IL        PT_NOTE, then .text .data .symtab .strtab    (may be missing)
//!   encoding: machine code  PT_NOTE, then .text .data .symtab .strtab
//! ```
//!
//! Nothing in it is aligned, and its symbols name sections that do not exist.

use goblin::elf::program_header::PT_NOTE;

use crate::container::bytes::region::{Region, check_disjoint};
use crate::container::elf::{self, Elf};
use crate::container::layout::{Function, Layout, ObjectSpan, Resources};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::position::sort_by_place;
use crate::target::{Gpu, Target};

pub(crate) const MACHINE: u16 = 125;
pub(crate) const OS_ABI: u8 = 100;

const PT_ENCODING_DICTIONARY: u32 = 0x7000_0002;
const DICTIONARY_ENTRY_SIZE: usize = 20;
const NOTE_PROGRAM_INFO: u32 = 1;
/// The version tokens that open AMD IL. They are not a valid first word of TeraScale code.
const IL_START: &[u8] = &[0x59, 0x01, 0xff, 0x3f, 0x02, 0x01, 0x00, 0x00];

/// The dictionary's numbers for devices: TeraScale as seen in driver output, GCN as CLRX has them.
const DEVICES: &[(u32, &str)] = &[
    (9, "cypress"),
    (14, "redwood"),
    (17, "cayman"),
    (26, "tahiti"),
    (27, "pitcairn"),
    (28, "capeverde"),
    (32, "oland"),
    (33, "bonaire"),
    (34, "spectre"),
    (35, "spooky"),
    (36, "kalindi"),
    (37, "hainan"),
    (39, "hawaii"),
    (41, "iceland"),
    (42, "tonga"),
    (43, "mullins"),
    (44, "baffin"),
    (45, "fiji"),
    (46, "carrizo"),
    (47, "ellesmere"),
    (49, "stoney"),
    (50, "gfx803"),
];

/// The machine code for one device.
#[derive(Debug)]
pub(crate) struct Encoding<'a> {
    pub code: Region<'a>,
    pub resources: Resources,
    device: Option<u32>,
}

/// A bare image has an object for each device that it was linked for. It does not name its kernel.
pub(crate) fn objects(image: Region<'_>, limits: &Limits) -> Result<Vec<ObjectSpan>> {
    let object = |encoding: Encoding<'_>| {
        let name = DEVICES.iter().find(|(number, _)| Some(*number) == encoding.device);
        let target = name.and_then(|(_, name)| Gpu::named(name)).map(Target::from);
        let kernel = Function::kernel(0..0, encoding.code.range(), 0, encoding.resources);
        ObjectSpan::with_layout(image.range(), target, Layout::new(vec![kernel], None))
    };
    Ok(encodings(image, limits)?.into_iter().map(object).collect())
}

/// The encodings that hold machine code, in file order. There is at least one.
pub(crate) fn encodings<'a>(image: Region<'a>, limits: &Limits) -> Result<Vec<Encoding<'a>>> {
    let elf = Elf::parse(image, limits)?;
    let mut texts = elf.data_of_all(".text")?;
    sort_by_place(&mut texts, |text| text.start);
    check_disjoint(texts.iter().copied(), "`.text` sections")?;
    let (dictionary, notes) = read_segments(&elf)?;

    let mut found = Vec::new();
    for (index, &code) in texts.iter().enumerate() {
        // An encoding's notes lie between the code before it and its own.
        let after = index.checked_sub(1).map_or(image.start, |before| texts[before].range().end);
        let mut resources = Resources::default();
        let first = notes.partition_point(|notes| notes.start < after);
        for &segment in notes[first..].iter().take_while(|notes| notes.start < code.start) {
            read_resources(segment, &mut resources)?;
        }
        // Only machine code has registers, and with no notes at all it comes last.
        let is_last = index + 1 == texts.len();
        if resources != Resources::default() || (is_last && !code.bytes.starts_with(IL_START)) {
            let entry = dictionary
                [..dictionary.partition_point(|(_, span)| span.start <= code.start)]
                .last();
            let device = entry.filter(|(_, span)| span.contains(code)).map(|(device, _)| *device);
            found.push(Encoding { code, resources, device });
        }
    }
    if found.is_empty() {
        let message = "the CAL image has no machine code, only AMD IL or nothing; \
                       save the binary after the driver has built it for a GPU";
        return Err(Error::new(ErrorKind::NoGpuCode, message).at(image.start));
    }
    Ok(found)
}

type Dictionary<'a> = Vec<(u32, Region<'a>)>;

/// The device and span of each encoding, and the note segments, both in file order.
fn read_segments<'a>(elf: &Elf<'a>) -> Result<(Dictionary<'a>, Vec<Region<'a>>)> {
    let segments = elf.segments()?;
    let mut dictionary = Vec::new();
    if let Some(segment) = segments.iter().find(|s| s.p_type == PT_ENCODING_DICTIONARY) {
        let what = "the encoding dictionary";
        let mut rest = elf.file.part(segment.p_offset, segment.p_filesz, what)?;
        while rest.len() >= DICTIONARY_ENTRY_SIZE {
            let mut entry = rest.take(DICTIONARY_ENTRY_SIZE as u64, what)?;
            let device = entry.take_u32(what)?;
            let _kind = entry.take_u32(what)?;
            let offset = entry.take_u32(what)?;
            let size = entry.take_u32(what)?;
            dictionary.push((device, elf.file.part(offset.into(), size.into(), "an encoding")?));
        }
    }
    let mut notes = (segments.iter().filter(|segment| segment.p_type == PT_NOTE))
        .map(|segment| elf.file.part(segment.p_offset, segment.p_filesz, "a note segment"))
        .collect::<Result<Vec<_>>>()?;
    sort_by_place(&mut dictionary, |(_, span)| span.start);
    sort_by_place(&mut notes, |segment| segment.start);
    check_disjoint(notes.iter().copied(), "note segments")?;
    Ok((dictionary, notes))
}

fn read_resources(segment: Region<'_>, resources: &mut Resources) -> Result<()> {
    for note in elf::notes(segment) {
        let mut note = note?;
        if note.name != b"ATI CAL" || note.kind != NOTE_PROGRAM_INFO {
            continue;
        }
        while note.data.len() >= 8 {
            let key = note.data.take_u32("a key")?;
            let value = note.data.take_u32("a value")?;
            let field = match key {
                0x8000_0080 => &mut resources.gprs,
                0x8000_0082 => &mut resources.lds_bytes,
                0x8000_0084 => &mut resources.stack_entries,
                0x8000_1041 => &mut resources.vgprs,
                0x8000_1042 => &mut resources.sgprs,
                _ => continue,
            };
            *field = Some(value);
        }
    }
    Ok(())
}

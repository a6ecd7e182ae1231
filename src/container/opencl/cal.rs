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

use goblin::elf::ProgramHeader;
use goblin::elf::program_header::PT_NOTE;

use super::devices;
use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::{Region, sort_disjoint};
use crate::container::elf::{self, Elf};
use crate::container::hsa::register_settings::Setting;
use crate::container::layout::{Function, Layout, ObjectSpan, Resources};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::position::sort_by_place;
use crate::target::Target;

pub(crate) const MACHINE: u16 = 125;
pub(crate) const OS_ABI: u8 = 100;

const PT_ENCODING_DICTIONARY: u32 = 0x7000_0002;
const NOTE_PROGRAM_INFO: u32 = 1;

/// Keys of the program info note.
const NUM_GPRS_USED: u32 = 0x8000_0080;
const LDS_SIZE_USED: u32 = 0x8000_0082;
const STACK_SIZE_USED: u32 = 0x8000_0084;
const NUM_VGPRS_USED: u32 = 0x8000_1041;
const NUM_SGPRS_USED: u32 = 0x8000_1042;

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

record! {
    /// An entry of the encoding dictionary.
    struct DictionaryEntry, 20 bytes {
        d_machine: u32,
        d_type: u32,
        d_offset: u32,
        d_size: u32,
        d_flags: u32,
    }
}

/// The part of an image that the dictionary gives to one device.
#[derive(Clone, Copy, Debug)]
struct DeviceSpan<'a> {
    device: u32,
    span: Region<'a>,
}

/// The machine code for one device.
#[derive(Debug)]
pub(super) struct Encoding<'a> {
    pub code: Region<'a>,
    pub resources: Resources,
    device: Option<u32>,
}

/// A bare image has an object for each device that it was linked for. It does not name its kernel.
pub(crate) fn objects(image: Region<'_>, limits: &Limits) -> Result<Vec<ObjectSpan>> {
    let mut objects = Vec::new();
    for encoding in encodings(image, limits)? {
        let gpu = encoding.device.and_then(|device| devices::numbered(DEVICES, device));
        let kernel = Function::kernel(0..0, encoding.code.range(), encoding.resources);
        let layout = Layout::new(vec![kernel], None);
        objects.push(ObjectSpan::with_layout(image.range(), gpu.map(Target::from), layout));
    }
    Ok(objects)
}

/// The encodings that hold machine code, in file order. There is at least one.
pub(super) fn encodings<'a>(image: Region<'a>, limits: &Limits) -> Result<Vec<Encoding<'a>>> {
    let elf = Elf::parse(image, limits)?;
    let mut texts = elf.data_of_all(".text")?;
    sort_disjoint(&mut texts, |&text| text, "`.text` sections")?;
    let segments = elf.segments()?;
    let dictionary = read_dictionary(image, &segments)?;
    let notes = note_segments(image, &segments)?;

    let mut found = Vec::new();
    let mut previous_end = image.start;
    for (index, &code) in texts.iter().enumerate() {
        // An encoding's notes lie between the code before it and its own.
        let first_note = notes.partition_point(|segment| segment.start < previous_end);
        let mut resources = Resources::default();
        for &segment in notes[first_note..].iter().take_while(|segment| segment.start < code.start)
        {
            read_resources(segment, &mut resources)?;
        }
        previous_end = code.end();

        // Only machine code has registers, and with no notes at all it comes last.
        let is_last = index + 1 == texts.len();
        if resources != Resources::default() || (is_last && !code.bytes.starts_with(IL_START)) {
            found.push(Encoding { code, resources, device: device_of(code, &dictionary) });
        }
    }
    if found.is_empty() {
        let message = "the CAL image has no machine code, only AMD IL or nothing; \
                       save the binary after the driver has built it for a GPU";
        return Err(Error::new(ErrorKind::NoGpuCode, message).at(image.start));
    }
    Ok(found)
}

/// The encodings in the dictionary, in file order.
fn read_dictionary<'a>(
    image: Region<'a>,
    segments: &[ProgramHeader],
) -> Result<Vec<DeviceSpan<'a>>> {
    let Some(segment) = segments.iter().find(|segment| segment.p_type == PT_ENCODING_DICTIONARY)
    else {
        return Ok(Vec::new());
    };
    let entries = image.part(segment.p_offset, segment.p_filesz, "the encoding dictionary")?;
    let mut dictionary = Vec::new();
    for (_, entry) in entries.table::<DictionaryEntry>() {
        let span = image.part(entry.d_offset.into(), entry.d_size.into(), "an encoding")?;
        dictionary.push(DeviceSpan { device: entry.d_machine, span });
    }
    sort_by_place(&mut dictionary, |entry| entry.span.start);
    Ok(dictionary)
}

fn device_of(code: Region<'_>, dictionary: &[DeviceSpan<'_>]) -> Option<u32> {
    let after = dictionary.partition_point(|entry| entry.span.start <= code.start);
    let entry = dictionary[..after].last()?;
    if entry.span.contains(code) { Some(entry.device) } else { None }
}

/// In file order.
fn note_segments<'a>(image: Region<'a>, segments: &[ProgramHeader]) -> Result<Vec<Region<'a>>> {
    let mut notes = Vec::new();
    for segment in segments {
        if segment.p_type == PT_NOTE {
            notes.push(image.part(segment.p_offset, segment.p_filesz, "a note segment")?);
        }
    }
    sort_disjoint(&mut notes, |&segment| segment, "note segments")?;
    Ok(notes)
}

fn read_resources(segment: Region<'_>, resources: &mut Resources) -> Result<()> {
    for note in elf::notes_in(segment) {
        let note = note?;
        if note.name != b"ATI CAL" || note.n_type != NOTE_PROGRAM_INFO {
            continue;
        }
        for (_, Setting { key, value }) in note.data.table() {
            match key {
                NUM_GPRS_USED => resources.gprs = Some(value),
                LDS_SIZE_USED => resources.lds_bytes = Some(value),
                STACK_SIZE_USED => resources.stack_entries = Some(value),
                NUM_VGPRS_USED => resources.vgprs = Some(value),
                NUM_SGPRS_USED => resources.sgprs = Some(value),
                _ => {}
            }
        }
    }
    Ok(())
}

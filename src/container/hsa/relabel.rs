//! Making an HSA code object name another GPU, everywhere that it names one.

use byteorder::{BigEndian, ByteOrder};
use goblin::elf::header::EI_ABIVERSION;

use super::code_object::{self, NT_AMDGPU_METADATA};
use super::elf_target::{self, NT_AMD_HSA_ISA_VERSION};
use super::notes;
use crate::container::bytes::edit::Edits;
use crate::container::bytes::region::Region;
use crate::container::elf::Note;
use crate::error::Result;
use crate::limits::Limits;
use crate::target::{Feature, Gpu, Target, Trait};

const E_FLAGS: usize = 48;
const NT_AMD_HSA_ISA_NAME: u32 = 11;
/// The key `amdhsa.target` as MessagePack has it.
const TARGET_KEY: &[u8] = b"\xadamdhsa.target";

/// Why an object of this version cannot name `target`, if it cannot.
pub(crate) fn obstacle(version: Option<u8>, target: Target) -> Option<String> {
    match version {
        None => {
            Some("only HSA code objects can be relabelled; build this one for the other GPU".into())
        }
        Some(..5) if target.gpu().is_generic() => Some(format!(
            "{target} needs code object version 6, which passes hidden arguments in another way than this one"
        )),
        Some(2) if isa_version(target).is_none() => {
            Some(format!("a version 2 code object cannot name {target}"))
        }
        _ => None,
    }
}

/// `name`, a triple or a bundle's id, with its target replaced.
pub(crate) fn renamed(name: &[u8], target: Target, version: Option<u8>) -> Vec<u8> {
    let start = memchr::memmem::find(name, b"gfx").unwrap_or(name.len());
    // Before version 4, features are spelled `+xnack` or not at all.
    let features =
        &name[memchr::memchr(b'+', &name[start..]).map_or(name.len(), |at| start + at)..];
    let new = if version >= Some(4) {
        target.to_string().into_bytes()
    } else {
        [target.gpu().to_string().as_bytes(), features].concat()
    };
    [with_subarch(&name[..start], target.gpu()), new].concat()
}

/// After LLVM 22 a triple may name the GPU too, as its subarchitecture: `amdgpu10.30-amd-amdhsa`.
fn with_subarch(triple: &[u8], gpu: Gpu) -> Vec<u8> {
    const ARCH: &[u8] = b"amdgpu";
    let Some(arch) = memchr::memmem::find(triple, ARCH) else { return triple.to_vec() };
    let (before, rest) = triple.split_at(arch + ARCH.len());
    match memchr::memchr(b'-', rest) {
        Some(end) if end > 0 => [before, subarch(gpu).as_bytes(), &rest[end..]].concat(),
        _ => triple.to_vec(),
    }
}

/// `9.0a` for gfx90a, `10.3` for gfx10-3-generic, and `11` for gfx11-generic.
fn subarch(gpu: Gpu) -> String {
    let name = gpu.to_string();
    let version = name.trim_start_matches("gfx");
    match version.strip_suffix("-generic") {
        Some(family) => family.replace('-', "."),
        None => {
            let (major, rest) = version.split_at(version.len().saturating_sub(2));
            format!("{major}.{rest}")
        }
    }
}

fn isa_version(target: Target) -> Option<[u32; 3]> {
    let all = (6..=9).flat_map(|major| {
        (0..=1).flat_map(move |minor| (0..=12).map(move |stepping| [major, minor, stepping]))
    });
    let named = all
        .filter_map(|version| Some((version, elf_target::from_isa_version(version)?)))
        .filter(|(_, named)| named.agrees_with(target));
    // 8.0.0 and 8.0.4 are older numbers of the same GPUs, and the CDNA ones came after version 2.
    named
        .map(|(version, _)| version)
        .find(|version| !matches!(version, [8, 0, 0 | 4] | [9, 0, 8..=11]))
}

/// Where the target's name is in a metadata note: the whole string, and its text.
fn target_string(data: Region<'_>) -> Option<(std::ops::Range<usize>, &[u8])> {
    // Keys are sorted, so this one comes after every kernel and its names.
    let at = memchr::memmem::rfind(data.bytes, TARGET_KEY)? + TARGET_KEY.len();
    let (header, length) = match data.bytes.get(at..)? {
        [marker @ 0xa0..=0xbf, ..] => (1, marker & 31),
        [0xd9, length, ..] => (2, *length),
        _ => return None,
    };
    let end = at + header + usize::from(length);
    let text = data.bytes.get(at + header..end)?;
    (text.starts_with(b"amdgcn-") || text.starts_with(b"amdgpu")).then_some((at..end, text))
}

/// The target that the metadata names.
pub(crate) fn compiled_for(buffer: &[u8], notes: &[std::ops::Range<usize>]) -> Option<Target> {
    let (_, name) = target_string(Region::of(buffer, notes.first()?.clone()))?;
    target_in(name)
}

/// The target that a triple or a bundle's id ends with.
pub(crate) fn target_in(name: &[u8]) -> Option<Target> {
    let name = str::from_utf8(&name[memchr::memmem::find(name, b"gfx")?..]).ok()?;
    // gfx1250 may be named with an xnack that it cannot turn off.
    let gpu = name.split(':').next()?;
    name.parse().or_else(|_| gpu.parse()).ok()
}

fn new_data(
    note: &Note<'_>,
    target: Target,
    version: Option<u8>,
    work_groups: &[WorkGroupLimit],
) -> Option<Vec<u8>> {
    let data = note.data.bytes;
    match (note.name, note.kind) {
        (b"AMD", NT_AMD_HSA_ISA_VERSION) => Some(
            [
                data.get(..4)?,
                isa_version(target)?.map(u32::to_le_bytes).as_flattened(),
                data.get(16..)?,
            ]
            .concat(),
        ),
        // With no `+xnack` to say it, the name does so by its stepping.
        (b"AMD", NT_AMD_HSA_ISA_NAME) if !data.contains(&b'+') => {
            let [major, minor, stepping] = isa_version(target)?;
            let start = memchr::memmem::find(data, b"gfx")?;
            Some([&data[..start], format!("gfx{major}{minor}{stepping:x}").as_bytes()].concat())
        }
        (b"AMD", NT_AMD_HSA_ISA_NAME) => Some(renamed(data, target, version)),
        (b"AMDGPU", NT_AMDGPU_METADATA) => {
            Some(new_metadata(note.data, target, version, work_groups))
        }
        _ => None,
    }
}

/// A lower value for a kernel's `.max_flat_workgroup_size`.
#[derive(Clone, Debug)]
pub(crate) struct WorkGroupLimit {
    /// Its big-endian digits in the metadata.
    pub field: std::ops::Range<usize>,
    pub work_items: u32,
}

fn new_metadata(
    old: Region<'_>,
    target: Target,
    version: Option<u8>,
    work_groups: &[WorkGroupLimit],
) -> Vec<u8> {
    let mut new = old.bytes.to_vec();
    for WorkGroupLimit { field, work_items } in work_groups {
        if old.range().contains(&field.start) {
            BigEndian::write_uint(
                &mut new[field.start - old.start..],
                (*work_items).into(),
                field.len(),
            );
        }
    }
    if let Some((string, name)) = target_string(old) {
        let name = renamed(name, target, version);
        let header = match u8::try_from(name.len()) {
            Ok(length @ ..32) => vec![0xa0 | length],
            Ok(length) => vec![0xd9, length],
            Err(_) => [&[0xda], &(name.len() as u16).to_be_bytes()[..]].concat(),
        };
        new.splice(string, [header, name].concat());
    }
    new
}

pub(crate) fn relabel(
    buffer: &[u8],
    object: std::ops::Range<usize>,
    target: Target,
    work_groups: &[WorkGroupLimit],
    limits: &Limits,
    edits: &mut Edits,
) -> Result<()> {
    let file = Region::of(buffer, object);
    let elf = code_object::parse(file, limits)?;
    let version = elf_target::version(&elf.header, file)?;
    let gpu = target.gpu();
    let two_bits = |feature, needed| {
        if gpu.has(needed) || gpu.has(Trait::Vgprs1024) { feature as u32 + 1 } else { 0 }
    };
    let features = match version {
        Some(4..) => {
            two_bits(target.xnack(), Trait::Xnack) << 8
                | two_bits(target.sramecc(), Trait::Sramecc) << 10
        }
        Some(3) => {
            u32::from(target.xnack() == Feature::On) << 8
                | u32::from(target.sramecc() == Feature::On) << 9
        }
        _ => elf.header.e_flags & 0xf00,
    };
    edits.overwrite(
        file.start + E_FLAGS,
        &(u32::from(gpu.number()) | features | u32::from(gpu.is_generic()) << 24).to_le_bytes(),
    );
    if gpu.is_generic() {
        edits.overwrite(file.start + EI_ABIVERSION, &[6 - 2]);
    }

    notes::rewrite(&elf, file, |note| new_data(note, target, version, work_groups), edits)
}

/// The version in a version 2 kernel's own header.
pub(crate) fn relabel_kernel_header(header: usize, target: Target, edits: &mut Edits) {
    const MACHINE_VERSION: usize = 10;
    let Some([major, minor, stepping]) = isa_version(target) else { return };
    // Only in the notes does an odd stepping of gfx9 stand for xnack.
    let version = [major, minor, if major == 9 { stepping & !1 } else { stepping }];
    edits.overwrite(
        header + MACHINE_VERSION,
        version.map(|part| (part as u16).to_le_bytes()).as_flattened(),
    );
}

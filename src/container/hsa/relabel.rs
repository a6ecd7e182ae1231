//! Making an HSA code object name another GPU, everywhere that it names one.

use std::mem::offset_of;
use std::ops::Range;

use byteorder::{BigEndian, ByteOrder};
use goblin::elf::header::EI_ABIVERSION;
use goblin::elf::section_header::SHT_NOTE;
use memchr::memmem;

use super::code_object::{self, NT_AMDGPU_METADATA};
use super::elf_target::{self, ELFABIVERSION_AMDGPU_HSA_V6};
use super::isa_version::{IsaVersion, IsaVersionNote, NT_AMD_HSA_ISA_VERSION};
use super::kernel_header::KernelHeader;
pub(crate) use super::target_name::{compiled_for, renamed, target_in};
use super::{notes, target_name};
use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::container::elf::Note;
use crate::container::elf::write::E_FLAGS;
use crate::error::Result;
use crate::limits::Limits;
use crate::target::Target;

const NT_AMD_HSA_ISA_NAME: u32 = 11;

/// A lower value for a kernel's `.max_flat_workgroup_size`.
#[derive(Clone, Debug)]
pub(crate) struct WorkGroupLimit {
    /// Its big-endian digits in the metadata.
    pub field: Range<usize>,
    pub work_items: u32,
}

/// Where an object is to name its new GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Naming {
    Everywhere,
    /// Only in a note of ours, so that a runtime still takes it for the old GPU's.
    InNote,
}

/// Why an object of this version cannot name `target`, if it cannot.
pub(crate) fn obstacle(version: Option<u8>, target: Target) -> Option<String> {
    match version {
        None => {
            Some("only HSA code objects can be relabelled; build this one for the other GPU".into())
        }
        Some(..5) if target.gpu().is_generic() => Some(format!(
            "{target} needs code object version 6, which passes hidden arguments in another way than this one"
        )),
        Some(2) if IsaVersion::of(target).is_none() => {
            Some(format!("a version 2 code object cannot name {target}"))
        }
        _ => None,
    }
}

/// Whether `object`, which is a range of `buffer`, has a section that could take one more note.
pub(crate) fn has_notes(buffer: &[u8], object: Range<usize>, limits: &Limits) -> bool {
    let Ok(elf) = code_object::parse(Region::of(buffer, object), limits) else { return false };
    elf.sections.iter().any(|section| section.sh_type == SHT_NOTE)
}

/// Adds the edits to the header and the notes of `object`, which is a range of `buffer`.
pub(crate) fn relabel(
    buffer: &[u8],
    object: Range<usize>,
    target: Target,
    naming: Naming,
    work_groups: &[WorkGroupLimit],
    limits: &Limits,
    edits: &mut Edits,
) -> Result<()> {
    let file = Region::of(buffer, object);
    let elf = code_object::parse(file, limits)?;
    let version = elf_target::version(&elf.header, file)?;
    if naming == Naming::InNote {
        let limited = |note: &Note<'_>| {
            let is_metadata = (note.name, note.n_type) == (b"AMDGPU", NT_AMDGPU_METADATA);
            is_metadata.then(|| with_limits(note.data, work_groups))
        };
        return notes::rewrite(&elf, &limited, Some(target), edits);
    }
    let flags = elf_target::to_flags(target, version, elf.header.e_flags);
    edits.overwrite(file.start + E_FLAGS, &flags.to_le_bytes());
    if target.gpu().is_generic() {
        edits.overwrite(file.start + EI_ABIVERSION, &[ELFABIVERSION_AMDGPU_HSA_V6]);
    }
    let label = NewLabel { target, version, work_groups };
    notes::rewrite(&elf, &|note| label.data_of(note), None, edits)
}

/// Adds the edit to the version in a version 2 kernel's own header, which starts at `header`.
pub(crate) fn relabel_kernel_header(header: usize, target: Target, edits: &mut Edits) {
    let Some(version) = IsaVersion::of(target) else { return };
    let IsaVersion { major, minor, stepping } = version.without_xnack();
    let numbers = [major as u16, minor as u16, stepping as u16];
    edits.overwrite(header + offset_of!(KernelHeader, amd_machine_version), &numbers.to_bytes());
}

/// What the notes are to say.
#[derive(Debug)]
struct NewLabel<'a> {
    target: Target,
    version: Option<u8>,
    work_groups: &'a [WorkGroupLimit],
}

impl NewLabel<'_> {
    /// The new data of a note, or `None` if it stays as it is.
    fn data_of(&self, note: &Note<'_>) -> Option<Vec<u8>> {
        match (note.name, note.n_type) {
            (b"AMD", NT_AMD_HSA_ISA_VERSION) => self.isa_version(note.data),
            (b"AMD", NT_AMD_HSA_ISA_NAME) => self.isa_name(note.data.bytes),
            (b"AMDGPU", NT_AMDGPU_METADATA) => Some(self.metadata(note.data)),
            _ => None,
        }
    }

    fn isa_version(&self, mut old: Region<'_>) -> Option<Vec<u8>> {
        let mut note: IsaVersionNote = old.take_record("the ISA version note").ok()?;
        note.version = IsaVersion::of(self.target)?;
        let mut new = note.to_bytes();
        new.extend_from_slice(old.bytes);
        Some(new)
    }

    fn isa_name(&self, old: &[u8]) -> Option<Vec<u8>> {
        if old.contains(&b'+') {
            return Some(renamed(old, self.target, self.version));
        }
        // With no `+xnack` to say it, the name does so by its stepping.
        let name = IsaVersion::of(self.target)?.to_string();
        let start = memmem::find(old, b"gfx")?;
        Some([&old[..start], name.as_bytes()].concat())
    }

    fn metadata(&self, old: Region<'_>) -> Vec<u8> {
        let mut new = with_limits(old, self.work_groups);
        target_name::rename_in_metadata(&mut new, self.target, self.version);
        new
    }
}

fn with_limits(metadata: Region<'_>, work_groups: &[WorkGroupLimit]) -> Vec<u8> {
    let mut new = metadata.bytes.to_vec();
    for WorkGroupLimit { field, work_items } in work_groups {
        if metadata.range().contains(&field.start) {
            let digits = &mut new[field.start - metadata.start..];
            BigEndian::write_uint(digits, u64::from(*work_items), field.len());
        }
    }
    new
}

//! The three numbers by which a version 2 code object names its GPU. They are not quite those of
//! today's names: 9.0.1 is `gfx900:xnack+`.

use std::fmt::{self, Display};

use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::Region;
use crate::container::elf::Elf;
use crate::error::Result;
use crate::target::Target;

pub(super) const NT_AMD_HSA_ISA_VERSION: u32 = 3;

record! {
    pub(super) struct IsaVersion, 12 bytes {
        major: u32,
        minor: u32,
        stepping: u32,
    }
}

record! {
    /// The start of an `NT_AMD_HSA_ISA_VERSION` note. The two names follow it.
    pub(super) struct IsaVersionNote, 16 bytes {
        vendor_name_size: u16,
        architecture_name_size: u16,
        version: IsaVersion,
    }
}

impl IsaVersion {
    /// The numbers to write for `target`, if version 2 has any.
    pub fn of(target: Target) -> Option<Self> {
        for major in 6..=9 {
            for minor in 0..=1 {
                for stepping in 0..=12 {
                    let version = Self { major, minor, stepping };
                    if version.is_written()
                        && version.target().is_some_and(|named| named.agrees_with(target))
                    {
                        return Some(version);
                    }
                }
            }
        }
        None
    }

    /// 8.0.0 and 8.0.4 are older numbers of other GPUs, and the CDNA ones came after version 2.
    fn is_written(self) -> bool {
        !matches!((self.major, self.minor, self.stepping), (8, 0, 0 | 4) | (9, 0, 8..=11))
    }

    pub fn target(self) -> Option<Target> {
        let xnack = if self.stepping.is_multiple_of(2) { "xnack-" } else { "xnack+" };
        let name = match (self.major, self.minor, self.stepping) {
            (8, 0, 0) => "gfx802".into(),
            (8, 0, 1) => "gfx801:xnack+".into(),
            (8, 0, 4) => "gfx803".into(),
            (8, 1, 0) => "gfx810:xnack+".into(),
            (9, 0, 6 | 7) => format!("gfx906:sramecc-:{xnack}"),
            (9, 0, 0..=5 | 12) => format!("{}:{xnack}", self.without_xnack()),
            _ => self.to_string(),
        };
        name.parse().ok()
    }

    /// The numbers of the GPU itself. In a note, an odd stepping of gfx9 stands for xnack.
    pub fn without_xnack(self) -> Self {
        if self.major == 9 { Self { stepping: self.stepping & !1, ..self } } else { self }
    }
}

impl Display for IsaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gfx{}{}{:x}", self.major, self.minor, self.stepping)
    }
}

/// The target in the file's last version note.
pub(crate) fn noted_target(elf: &Elf<'_>) -> Result<Option<Target>> {
    let Some(note) = elf.notes(b"AMD", NT_AMD_HSA_ISA_VERSION)?.pop() else { return Ok(None) };
    target_in_note(note)
}

pub(super) fn target_in_note(data: Region<'_>) -> Result<Option<Target>> {
    let note: IsaVersionNote = data.read(0, "the ISA version note")?;
    Ok(note.version.target())
}

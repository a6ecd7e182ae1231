//! An AMDGPU ELF file: an HSA code object of version 2 to 6, or one for PAL, Mesa or no runtime.

use goblin::elf::header::EM_AMDGPU;
use goblin::elf::section_header::SHT_NOBITS;

use super::{elf_target, isa_version, pal, real_target};
use crate::container::bytes::region::Region;
use crate::container::elf::{self, Elf};
use crate::container::layout::ObjectSpan;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::target::Target;

/// The note named `AMDGPU` that has the metadata, as MessagePack.
pub(super) const NT_AMDGPU_METADATA: u32 = 32;

/// An ELF file that is too short to name its machine counts as one, so that it is reported as damaged.
pub(crate) fn is_code_object(data: Region<'_>) -> bool {
    data.bytes.starts_with(elf::MAGIC) && matches!(elf::machine(data), None | Some(EM_AMDGPU))
}

/// The object with its target. Its tables are read when they are first needed.
pub(crate) fn span(file: Region<'_>, limits: &Limits) -> Result<ObjectSpan> {
    let header = elf::read_header(file)?;
    let version = elf_target::version(&header, file)?;
    let in_flags = elf_target::from_flags(header.e_flags, version);
    let target = match (version, in_flags) {
        (Some(2), _) => isa_version::noted_target(&parse(file, limits)?)?.or(in_flags),
        (None, None) => pal::noted_gpu(&parse(file, limits)?)?.map(Target::from),
        _ => in_flags,
    };
    let mut span = ObjectSpan::unread(file.range(), target, version);
    if version > Some(2)
        && let Ok(elf) = parse(file, limits)
        && let Some(real) = real_target::read(&elf)?
    {
        span.kept_label = span.target.replace(real);
    }
    Ok(span)
}

/// Fails for what `objcopy --only-keep-debug` leaves: the tables, with no bytes in any loaded section.
pub(crate) fn check_is_not_debug_only(file: Region<'_>, limits: &Limits) -> Result<()> {
    let elf = Elf::parse(file, limits)?;
    let mut code = elf.sections.iter().filter(|section| section.is_executable()).peekable();
    if code.peek().is_some() && code.all(|section| section.sh_type == SHT_NOBITS) {
        let message =
            "this file has only a code object's debug information; give the object itself";
        return Err(Error::new(ErrorKind::DebugOnly, message).at(file.start));
    }
    Ok(())
}

/// The ELF file. If it has no section table, its segments stand in for the sections.
pub(super) fn parse<'a>(file: Region<'a>, limits: &Limits) -> Result<Elf<'a>> {
    let mut elf = Elf::parse(file, limits)?;
    if elf.sections.is_empty() && elf.is_wide() {
        elf.sections = elf::sections_from_segments(&elf)?;
    }
    Ok(elf)
}

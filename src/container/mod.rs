//! File formats, one to a file. They find objects and kernels, and know nothing of instructions.

mod cal;
mod catalyst;
mod clover;
mod edit;
mod elf;
mod functions;
mod kernel_header;
mod layout;
mod region;

use std::fmt::{self, Display};

use goblin::elf::header::EI_OSABI;

pub(crate) use edit::Edits;
pub use layout::Resources;
pub(crate) use layout::{Function, ObjectSpan};
use region::Region;

use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

/// The kind of a file. It displays as the `format` of `inspect --json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// A program binary from Catalyst's OpenCL 1.x compiler.
    Catalyst,
    /// One of Catalyst's kernels, with no outer ELF file.
    Cal,
    /// A program binary from Mesa's Clover.
    Clover,
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Catalyst => "catalyst",
            Self::Cal => "cal",
            Self::Clover => "clover",
        })
    }
}

/// Tells the format from the content, and finds the objects.
pub(crate) fn read(bytes: &[u8], limits: &Limits) -> Result<(Format, Vec<ObjectSpan>)> {
    let file = Region::whole(bytes);
    let unknown = |what: &str| {
        let message = format!("{what}; give the binary that an OpenCL driver built for an AMD GPU");
        Error::new(ErrorKind::UnknownFormat, message).at(0)
    };
    if bytes.is_empty() {
        return Err(unknown("the file is empty"));
    }
    if !bytes.starts_with(elf::MAGIC) {
        let object =
            clover::object(file, limits).map_err(|error| error.within("the clover file"))?;
        let object = object.ok_or_else(|| unknown("this is no format that holds AMD GPU code"))?;
        return Ok((Format::Clover, vec![object]));
    }
    let header = elf::read_header(file)?;
    let (format, objects) = match header.e_machine {
        cal::MACHINE if header.e_ident[EI_OSABI] == cal::OS_ABI => {
            (Format::Cal, cal::objects(file, limits))
        }
        machine if catalyst::GPU_MACHINES.contains(&machine) => {
            (Format::Catalyst, catalyst::object(file, limits).map(|object| vec![object]))
        }
        machine if catalyst::CPU_MACHINES.contains(&machine) => {
            (Format::Catalyst, Err(catalyst::cpu_build(file)))
        }
        machine => return Err(unknown(&format!("this ELF file is for machine {machine}"))),
    };
    Ok((format, objects.map_err(|error| error.within(format_args!("the {format} file")))?))
}

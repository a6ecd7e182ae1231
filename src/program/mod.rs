//! The public view of a file: objects, their kernels, and the kernels' instructions.

mod kernel;
mod object;

pub use kernel::Kernel;
pub use object::Object;

use crate::container::{self, Format, ObjectSpan};
use crate::error::Result;
use crate::limits::Limits;
use crate::target::Target;

/// How to read a file.
///
/// ```
/// let mut options = amdpatch::ReadOptions::default();
/// options.assume = Some("juniper".parse()?);
/// # Ok::<(), amdpatch::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The target of each object that does not record its own.
    pub assume: Option<Target>,
    /// How much the file may claim.
    pub limits: Limits,
}

/// A file that holds AMD GPU code. It borrows the input, and has read only its tables.
///
/// ```
/// # let bytes = std::fs::read("fixtures/catalyst/sha256-cypress.bin")?;
/// let program = amdpatch::Program::parse(&bytes)?;
/// for object in program.objects() {
///     for kernel in object?.kernels()? {
///         println!("{}: {} instructions", kernel.name(), kernel.instructions()?.count());
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Program<'a> {
    pub(crate) bytes: &'a [u8],
    format: Format,
    spans: Vec<ObjectSpan>,
    options: ReadOptions,
}

impl<'a> Program<'a> {
    /// Reads a file of any known format.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        Self::parse_with(bytes, &ReadOptions::default())
    }

    /// Reads a file with other than the default options.
    pub fn parse_with(bytes: &'a [u8], options: &ReadOptions) -> Result<Self> {
        let (format, spans) = container::read(bytes, &options.limits)?;
        Ok(Self { bytes, format, spans, options: *options })
    }

    /// The kind of file.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The objects in file order: one for each target and translation unit.
    pub fn objects(&self) -> impl Iterator<Item = Result<Object<'a>>> {
        self.spans.iter().map(|span| {
            let mut span = span.clone();
            span.target = span.target.or(self.options.assume);
            Ok(Object::new(self.bytes, span))
        })
    }
}

impl std::fmt::Debug for Program<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program").field("format", &self.format).finish_non_exhaustive()
    }
}

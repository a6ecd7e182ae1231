//! Typed errors that say where in the input they arose.

use std::fmt::{self, Display};

use crate::other_code::OtherCode;

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for code that must tell one failure from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is none of the formats that hold AMD GPU code.
    UnknownFormat,
    /// The format is known, but this file has no AMD machine code in it.
    NoGpuCode,
    /// The driver built this program for a CPU.
    CpuBuild,
    /// The input is truncated, or its tables contradict each other.
    Malformed,
    /// The input is well formed, but uses something that this release cannot handle.
    Unsupported,
    /// The file does not say which GPU its code is for.
    UnknownTarget,
    /// The input is past one of the [`Limits`](crate::Limits).
    LimitExceeded,
    /// A rule does not parse, or could never be applied.
    InvalidRule,
    /// A name, count or index given by the caller is not valid.
    InvalidArgument,
    /// A rule is for other GPUs than those of the file.
    WrongTarget,
    /// A rule that must match found nothing.
    NoMatch,
    /// A rule matched, but not as often as it expects.
    WrongCount,
    /// A change cannot be made safely, or does not fit.
    Refused,
    /// Writing the output failed.
    Io,
    /// There is no OpenCL library, or no driver for it.
    NoDriver,
    /// There is no OpenCL device with that index.
    NoSuchDevice,
    /// An OpenCL call failed, or the driver broke the rules of OpenCL.
    Driver,
    /// The OpenCL source is empty.
    EmptySource,
    /// The driver's compiler rejected the source. The message has its log.
    BuildFailed,
    /// The OpenCL program has not been built for that device.
    NotBuilt,
    /// The driver built the program, but gives a binary of 0 bytes.
    EmptyBinary,
    /// The file is a code object's debug information, without its code.
    DebugOnly,
}

impl ErrorKind {
    /// Whether this is a clean "no" about sound input. The command exits with 1 for these, and
    /// with 2 for the rest.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::WrongTarget | Self::NoMatch | Self::WrongCount | Self::Refused)
    }
}

/// What could get past a failure. The message says the same in words; this lets a program add the name
/// of its own setting or command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Remedy {
    /// Name the GPU in [`ReadOptions::assume`](crate::ReadOptions::assume).
    AssumeTarget,
    /// Raise the field of [`Limits`](crate::Limits) that has this name.
    RaiseLimit(&'static str),
    /// Take the risk with [`Port::accept_unproven`](crate::Port::accept_unproven).
    AcceptUnproven,
    /// See every cause with [`Port::check`](crate::Port::check).
    Check,
    /// Make code for the GPU with [`Port::retarget`](crate::Port::retarget).
    Retarget,
    /// Find the object among [`Program::objects`](crate::Program::objects).
    ListObjects,
    /// Take the object out of its container with [`Object::bytes`](crate::Object::bytes).
    Extract,
    /// Look for embedded code objects with [`ReadOptions::scans`](crate::ReadOptions::scans).
    Scan,
    /// Do that, or read bare instructions with [`ReadOptions::is_raw`](crate::ReadOptions::is_raw).
    ScanOrRaw,
    /// Narrow the work to one target or object, as with [`Workbench::object`](crate::Workbench::object).
    ChooseObject,
}

/// A failure, with its kind and its place in the input.
///
/// ```
/// let error = amdpatch::Program::parse(b"not a GPU program").unwrap_err();
/// assert_eq!(error.kind(), amdpatch::ErrorKind::UnknownFormat);
/// assert_eq!(error.offset(), Some(0));
/// ```
#[derive(thiserror::Error)]
#[error(transparent)]
pub struct Error {
    /// It is boxed so that a `Result` stays small.
    details: Box<Details>,
}

/// This is what `?` in `main` and `unwrap` print, so it reads as the message does.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())?;
        match &self.details.source {
            Some(source) => write!(f, ": {source}"),
            None => Ok(()),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{place}{message}")]
struct Details {
    kind: ErrorKind,
    place: Place,
    message: String,
    source: Option<std::io::Error>,
    opencl_code: Option<i32>,
    remedy: Option<Remedy>,
    other_code: Option<OtherCode>,
}

#[derive(Debug, Default)]
struct Place {
    /// The containers that lead to the failure, outermost first.
    path: Vec<String>,
    offset: Option<u64>,
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.join(" > ");
        match self.offset {
            None if path.is_empty() => Ok(()),
            None => write!(f, "in {path}: "),
            Some(offset) if path.is_empty() => write!(f, "at offset {offset} ({offset:#x}): "),
            Some(offset) => write!(f, "in {path}, at offset {offset} ({offset:#x}): "),
        }
    }
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        let details = Details {
            kind,
            place: Place::default(),
            message: message.to_string(),
            source: None,
            opencl_code: None,
            remedy: None,
            other_code: None,
        };
        Self { details: Box::new(details) }
    }

    #[cold]
    pub(crate) fn malformed(offset: usize, message: impl Display) -> Self {
        Self::new(ErrorKind::Malformed, message).at(offset)
    }

    #[cold]
    pub(crate) fn io(message: impl Display, source: std::io::Error) -> Self {
        let mut error = Self::new(ErrorKind::Io, message);
        error.details.source = Some(source);
        error
    }

    #[cfg(feature = "opencl")]
    pub(crate) fn with_opencl_code(mut self, code: i32) -> Self {
        self.details.opencl_code = Some(code);
        self
    }

    pub(crate) fn with_remedy(mut self, remedy: Remedy) -> Self {
        self.details.remedy = Some(remedy);
        self
    }

    pub(crate) fn with_other_code(mut self, other_code: OtherCode) -> Self {
        self.details.other_code = Some(other_code);
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.details.kind = kind;
        self
    }

    pub(crate) fn at(mut self, offset: usize) -> Self {
        self.details.place.offset = Some(offset as u64);
        self
    }

    /// Moves an offset that was counted from `start` into the coordinates that `start` is in.
    pub(crate) fn counted_from(mut self, start: usize) -> Self {
        self.details.place.offset = Some(self.offset().unwrap_or(0) + start as u64);
        self
    }

    /// Adds the container that holds everything named so far.
    pub(crate) fn within(mut self, container: impl Display) -> Self {
        self.details.place.path.insert(0, container.to_string());
        self
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.details.kind
    }

    /// What could get past the failure, if this crate has something for it.
    pub fn remedy(&self) -> Option<Remedy> {
        self.details.remedy
    }

    /// What the file holds instead of machine code that can be read, if that was recognised.
    pub fn other_code(&self) -> Option<OtherCode> {
        self.details.other_code
    }

    /// The containers that lead to the failure, outermost first, in words meant for people.
    pub fn path(&self) -> &[String] {
        &self.details.place.path
    }

    /// What the failed OpenCL call returned, if one failed.
    pub fn opencl_code(&self) -> Option<i32> {
        self.details.opencl_code
    }

    /// The offset of the failure in the file or, if the path says so, in a bundle's inflated data.
    pub fn offset(&self) -> Option<u64> {
        self.details.place.offset
    }
}

//! Failures and panics, as values for C.

use std::any::Any;
use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use crate::owned::{self, Storage};

/// What went wrong. Later releases may add kinds.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An argument is NULL, is not UTF-8, or is not valid in some other way.
    InvalidArgument = 1,
    /// A rule does not parse, or there is no rule.
    InvalidRule = 2,
    /// The input holds no machine code for an AMD GPU.
    NoGpuCode = 3,
    /// The input is truncated, or its tables contradict each other.
    Malformed = 4,
    /// The input is sound, but this release cannot handle it, or it is past a limit.
    Unsupported = 5,
    /// A rule is for other GPUs than those of the input.
    WrongTarget = 6,
    /// A rule that must match found nothing.
    NoMatch = 7,
    /// A rule matched, but not as often as it expects.
    WrongCount = 8,
    /// A change cannot be made safely, or does not fit.
    Refused = 9,
    /// libOpenCL cannot be loaded.
    NoDriver = 10,
    /// An OpenCL call failed, or the driver gave no usable binary.
    Driver = 11,
    /// The driver's compiler rejected the source. The message has its log.
    BuildFailed = 12,
    /// amdpatch has a bug, which it caught as a panic. Nothing was changed.
    Internal = 13,
    /// None of the other kinds fits.
    Other = 14,
}

impl From<amdpatch::ErrorKind> for ErrorKind {
    fn from(kind: amdpatch::ErrorKind) -> Self {
        use amdpatch::ErrorKind::*;
        match kind {
            InvalidArgument | EmptySource | NoSuchDevice => Self::InvalidArgument,
            InvalidRule => Self::InvalidRule,
            UnknownFormat | NoGpuCode | CpuBuild | DebugOnly => Self::NoGpuCode,
            Malformed => Self::Malformed,
            Unsupported | UnknownTarget | LimitExceeded => Self::Unsupported,
            WrongTarget => Self::WrongTarget,
            NoMatch => Self::NoMatch,
            WrongCount => Self::WrongCount,
            Refused => Self::Refused,
            NoDriver => Self::NoDriver,
            Driver | NotBuilt | EmptyBinary => Self::Driver,
            BuildFailed => Self::BuildFailed,
            _ => Self::Other,
        }
    }
}

/// Why a call failed.
#[repr(C)]
#[derive(Debug)]
pub struct Error {
    pub kind: ErrorKind,
    /// What failed and where, for people. It may have several lines.
    pub message: *const c_char,
    /// Whether this is a clean "no" about sound input, for which the command exits with 1 and not 2.
    pub is_refusal: bool,
    /// What the failed OpenCL call returned, or 0 (CL_SUCCESS) if none failed.
    pub opencl_code: i32,
}

/// Frees an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_error_free(error: *mut Error) {
    // SAFETY: it is null, or ours.
    unsafe { owned::free(error) }
}

/// An [`Error`] while it is still on Rust's side.
#[derive(Debug)]
pub(crate) enum Failure {
    Library(amdpatch::Error),
    Argument { name: &'static str, problem: String },
    Panic { message: String },
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl From<amdpatch::Error> for Failure {
    fn from(error: amdpatch::Error) -> Self {
        Self::Library(error)
    }
}

impl Failure {
    fn of_panic(payload: &(dyn Any + Send)) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let constant = payload.downcast_ref::<&str>().copied();
        Self::Panic { message: formatted.or(constant).unwrap_or("no message").to_owned() }
    }

    fn hand_over(&self) -> *mut Error {
        let (kind, message) = match self {
            Self::Library(error) => (error.kind().into(), error.to_string()),
            Self::Argument { name, problem } => {
                (ErrorKind::InvalidArgument, format!("`{name}` {problem}"))
            }
            Self::Panic { message } => {
                (ErrorKind::Internal, format!("amdpatch has a bug; please report it: {message}"))
            }
        };
        let mut storage = Storage::default();
        let message = storage.string(message);
        let mut view = Error { kind, message, is_refusal: false, opencl_code: 0 };
        if let Self::Library(error) = self {
            view.is_refusal = error.kind().is_refusal();
            view.opencl_code = error.opencl_code().unwrap_or(0);
        }
        storage.hand_over(view)
    }
}

/// Runs the body of a call, and gives null or its error. A panic stops here, and is an error too.
///
/// A body changes its arguments only once nothing can fail, so a panic leaves none half changed.
pub(crate) fn guard(body: impl FnOnce() -> Result<()>) -> *mut Error {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => null_mut(),
        Ok(Err(failure)) => failure.hand_over(),
        Err(payload) => Failure::of_panic(&*payload).hand_over(),
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    fn message_of_panic(body: impl FnOnce() -> Result<()>) -> String {
        let error = guard(body);
        // SAFETY: `guard` gives null or an error, which is read before it is freed.
        unsafe {
            let view = error.as_ref().expect("an error");
            assert_eq!(view.kind, ErrorKind::Internal);
            let message = CStr::from_ptr(view.message).to_str().unwrap().to_owned();
            amdpatch_error_free(error);
            message
        }
    }

    #[test]
    fn a_panic_becomes_an_error_with_its_whole_message() {
        assert!(guard(|| Ok(())).is_null());
        assert!(message_of_panic(|| panic!("constant")).ends_with(": constant"));
        let name = String::from("a\0b");
        assert!(message_of_panic(|| panic!("in {name}")).ends_with(r": in a\u{0}b"));
        assert!(message_of_panic(|| std::panic::panic_any(7)).ends_with(": no message"));
    }
}

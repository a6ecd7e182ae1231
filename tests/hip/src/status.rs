//! The two ways to fail: an error code for the host, or the end of the process.

use std::cell::Cell;
use std::ffi::c_char;

/// `hipError_t`.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Status(i32);

thread_local! {
    static LAST_ERROR: Cell<Status> = const { Cell::new(Status::SUCCESS) };
}

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const INVALID_DEVICE: Self = Self(101);
    pub const NO_BINARY_FOR_GPU: Self = Self(209);
    pub const FILE_NOT_FOUND: Self = Self(301);
    pub const NOT_FOUND: Self = Self(500);

    /// Keeps the error for `hipGetLastError` too.
    pub fn remembered(self) -> Self {
        LAST_ERROR.set(self);
        self
    }
}

pub fn stop(message: &str) -> ! {
    eprintln!("stand-in HIP: {message}");
    // SAFETY: `_exit` has no preconditions. `exit` would run the host's destructors, which free
    // device memory and may wait for a lock that the caller holds.
    unsafe { libc::_exit(70) }
}

#[unsafe(export_name = "hipGetLastError")]
extern "C" fn take_last_error() -> Status {
    LAST_ERROR.replace(Status::SUCCESS)
}

#[unsafe(export_name = "hipPeekAtLastError")]
extern "C" fn last_error() -> Status {
    LAST_ERROR.get()
}

#[unsafe(export_name = "hipGetErrorName")]
extern "C" fn error_name(status: Status) -> *const c_char {
    let name = match status {
        Status::SUCCESS => c"hipSuccess",
        Status::OUT_OF_MEMORY => c"hipErrorOutOfMemory",
        Status::INVALID_DEVICE => c"hipErrorInvalidDevice",
        Status::NO_BINARY_FOR_GPU => c"hipErrorNoBinaryForGpu",
        Status::NOT_FOUND => c"hipErrorNotFound",
        _ => c"hipErrorUnknown",
    };
    name.as_ptr()
}

#[unsafe(export_name = "hipGetErrorString")]
extern "C" fn error_string(status: Status) -> *const c_char {
    error_name(status)
}

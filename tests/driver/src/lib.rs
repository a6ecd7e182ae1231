//! An OpenCL driver for the real ICD loader. Its "compiler" serves Catalyst fixtures.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `TEST_DRIVER_JOURNAL` | A file that gets a line for each call, reference and misuse |
//! | `TEST_DRIVER_FAIL_AT` | The number of the one call that fails |
//! | `TEST_DRIVER_QUIRKS` | The names of some [`Quirk`]s, with spaces between them |

// Every pointer here comes from the loader or its caller, under OpenCL's rules.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

mod compiler;
mod constants;
mod devices;
mod programs;

use std::ffi::{CStr, c_char, c_void};
use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use constants::{CL_INVALID_VALUE, CL_OUT_OF_HOST_MEMORY, CL_SUCCESS};

/// `cl_icd_dispatch`, which each object starts with a pointer to.
type Dispatch = [usize; 160];

/// Each function goes at the index that it has in `CL/cl_icd.h`.
static DISPATCH: LazyLock<Dispatch> = LazyLock::new(|| {
    let functions: [(usize, *const ()); _] = [
        (0, devices::platform_ids as _),
        (1, devices::platform_info as _),
        (2, devices::device_ids as _),
        (3, devices::device_info as _),
        (4, programs::create_context as _),
        (6, programs::retain as _),
        (7, programs::release as _),
        (26, programs::create_with_source as _),
        (27, programs::create_with_binary as _),
        (28, programs::retain as _),
        (29, programs::release as _),
        (30, programs::build as _),
        (32, programs::program_info as _),
        (33, programs::build_info as _),
    ];
    let mut table = [0; _];
    for (index, function) in functions {
        table[index] = function as usize;
    }
    table
});

#[unsafe(export_name = "clGetExtensionFunctionAddress")]
unsafe extern "C" fn extension_function(name: *const c_char) -> *const () {
    match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"clIcdGetPlatformIDsKHR" => devices::platform_ids as _,
        b"clGetPlatformInfo" => devices::platform_info as _,
        _ => std::ptr::null(),
    }
}

/// A way in which a test can ask the driver to differ.
#[derive(Clone, Copy, Debug)]
enum Quirk {
    /// Every binary has 0 bytes.
    EmptyBinary,
    /// Device 0 has that name.
    IsGfx1103,
    /// A program lists only the devices that were built, as ROCm's does.
    ListsBuiltDevices,
    /// The driver has another version.
    NewerDriver,
    /// A program lists every device, but has binaries only for those that were built.
    PacksBinaries,
    /// Building a loaded binary compiles it again, which undoes a patch.
    Recompiles,
    /// Cypress gets Cayman's code, and Cayman gets Cypress's.
    WrongGpu,
}

impl Quirk {
    fn name(self) -> &'static str {
        match self {
            Self::EmptyBinary => "empty-binary",
            Self::IsGfx1103 => "is-gfx1103",
            Self::ListsBuiltDevices => "lists-built-devices",
            Self::NewerDriver => "newer-driver",
            Self::PacksBinaries => "packs-binaries",
            Self::Recompiles => "recompiles",
            Self::WrongGpu => "wrong-gpu",
        }
    }

    fn is_on(self) -> bool {
        let names = std::env::var("TEST_DRIVER_QUIRKS").unwrap_or_default();
        names.split(' ').any(|name| name == self.name())
    }
}

fn journal(line: &str) {
    if let Some(path) = std::env::var_os("TEST_DRIVER_JOURNAL") {
        let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }
}

/// Runs one call that may be made to fail.
fn call(name: &str, body: impl FnOnce() -> i32) -> i32 {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let number = CALLS.fetch_add(1, Ordering::Relaxed);
    journal(&format!("call {name}"));
    if std::env::var("TEST_DRIVER_FAIL_AT") == Ok(number.to_string()) {
        CL_OUT_OF_HOST_MEMORY
    } else {
        body()
    }
}

/// The last three arguments of a `clGet...Info`.
#[derive(Clone, Copy)]
struct Reply {
    room: usize,
    output: *mut c_void,
    size: *mut usize,
}

impl Reply {
    unsafe fn values<T: Copy>(self, values: &[T]) -> i32 {
        if !self.output.is_null() {
            if self.room < size_of_val(values) {
                return CL_INVALID_VALUE;
            }
            unsafe { self.output.cast::<T>().copy_from(values.as_ptr(), values.len()) };
        }
        if let Some(size) = unsafe { self.size.as_mut() } {
            *size = size_of_val(values);
        }
        CL_SUCCESS
    }

    unsafe fn text(self, text: &str) -> i32 {
        unsafe { self.values(format!("{text}\0").as_bytes()) }
    }
}

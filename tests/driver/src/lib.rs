//! An OpenCL driver for the real ICD loader. Its "compiler" serves Catalyst fixtures.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `TEST_DRIVER_JOURNAL` | A file that gets a line for each call, reference and misuse |
//! | `TEST_DRIVER_FAIL_AT` | The number of the one call that fails |
//! | `TEST_DRIVER_QUIRKS` | Words that `has_quirk` looks for |

// Every pointer here comes from the loader or its caller, under OpenCL's rules.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

mod devices;
mod programs;

use std::ffi::{CStr, c_char, c_void};
use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const SUCCESS: i32 = 0;
const OUT_OF_HOST_MEMORY: i32 = -6;
const INVALID_VALUE: i32 = -30;

/// `cl_icd_dispatch`, which each object starts with a pointer to.
type Dispatch = &'static [usize; 160];

static DISPATCH: LazyLock<[usize; 160]> = LazyLock::new(|| {
    let mut table = [0; 160];
    let functions: [(usize, *const ()); 14] = [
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
        (0, devices::platform_ids as _),
    ];
    functions.iter().for_each(|&(index, function)| table[index] = function as usize);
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

fn has_quirk(name: &str) -> bool {
    std::env::var("TEST_DRIVER_QUIRKS")
        .is_ok_and(|quirks| quirks.split(' ').any(|quirk| quirk == name))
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
        OUT_OF_HOST_MEMORY
    } else {
        body()
    }
}

/// The last three arguments of a `clGet...Info`.
unsafe fn answer<T: Copy>(value: &[T], room: usize, output: *mut c_void, size: *mut usize) -> i32 {
    if !output.is_null() {
        if room < size_of_val(value) {
            return INVALID_VALUE;
        }
        unsafe { output.cast::<T>().copy_from(value.as_ptr(), value.len()) };
    }
    if let Some(size) = unsafe { size.as_mut() } {
        *size = size_of_val(value);
    }
    SUCCESS
}

//! The kernels that clang's start-up code registers. A host names each by the address of a stub.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::{Mutex, OnceLock};

use crate::module::{Kernel, Module};
use crate::settings::SETTINGS;
use crate::status::stop;

/// What clang puts in `.hipFatBinSegment` for each source file.
#[repr(C)]
struct Wrapper {
    magic: u32,
    version: u32,
    bundle: usize,
}

/// A library registers scores of these, so each is loaded at its first launch.
struct FatBinary {
    bundle: usize,
    module: OnceLock<Option<&'static Module>>,
}

#[derive(Clone, Copy)]
struct Registration {
    binary: &'static FatBinary,
    name: &'static CStr,
}

static BY_STUB: Mutex<BTreeMap<usize, Registration>> = Mutex::new(BTreeMap::new());

pub fn kernel_of(stub: usize) -> &'static Kernel {
    let Some(&Registration { binary, name }) = BY_STUB.lock().unwrap().get(&stub) else {
        stop(&format!("no kernel was registered at {stub:#x}"));
    };
    // SAFETY: the bundle is part of the library that is launching one of its kernels.
    let bundle = unsafe { crate::image::bytes_at(binary.bundle as *const u8) };
    let module = binary.module.get_or_init(|| Module::load(bundle));
    match module.and_then(|module| module.kernel(name)) {
        Some(kernel) => kernel,
        None => stop(&format!("the library has no {} code for {name:?}", SETTINGS.gpu)),
    }
}

#[unsafe(export_name = "__hipRegisterFatBinary")]
extern "C" fn register_fat_binary(wrapper: &Wrapper) -> &'static FatBinary {
    Box::leak(Box::new(FatBinary { bundle: wrapper.bundle, module: OnceLock::new() }))
}

#[unsafe(export_name = "__hipRegisterFunction")]
unsafe extern "C" fn register_kernel(
    binary: &'static FatBinary,
    stub: usize,
    _device_function: *const c_char,
    name: *const c_char,
) {
    // SAFETY: the name is a constant of the library, which stays loaded while it launches kernels.
    let name = unsafe { CStr::from_ptr(name) };
    BY_STUB.lock().unwrap().insert(stub, Registration { binary, name });
}

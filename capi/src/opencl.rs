//! The one call that builds, patches and reloads an OpenCL program, on the caller's own handles.

use std::ffi::{CStr, c_char};
use std::ptr::NonNull;

use amdpatch::opencl::{self, Context, Device};

use crate::argument::{self, cleared, optional_string, required};
use crate::error::{Error, Result, guard};
use crate::owned::{self, Storage};
use crate::rules::Rules;

// What OpenCL's handles point to. The header gives them the names that they have in CL/cl.h.
pub enum ClContext {}
pub enum ClDevice {}
pub enum ClProgram {}

/// What to build and how to patch it. The caller fills it in, starting from zeros. Only `source` is required.
#[repr(C)]
#[derive(Debug)]
pub struct Build {
    /// OpenCL C source.
    pub source: *const c_char,
    /// Its length, or 0 if it ends in a NUL.
    pub source_size: usize,
    /// The options for clBuildProgram.
    pub options: *const c_char,
    /// The rules to apply. With NULL, the program is as the driver built it.
    pub rules: *const Rules,
    /// The options to build with instead if the patch fails, which must leave out the placeholder. The empty
    /// string is such a set of options. With NULL, a failed patch is an error.
    pub fallback_options: *const c_char,
    /// A folder to keep binaries in, which threads and processes may share.
    pub cache_folder: *const c_char,
    /// Text that changes whenever an included file does, such as a version. A source that includes files is
    /// not cached without it.
    pub included: *const c_char,
}

/// Which way a build went.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum Route {
    /// There were no rules, so the program is as the driver built it.
    Plain = 0,
    /// The rules were applied.
    Patched = 1,
    /// The source was built with the fallback options, and is not patched.
    Fallback = 2,
}

/// How a program was built.
#[repr(C)]
#[derive(Debug)]
pub struct Built {
    pub route: Route,
    /// The route in words, for a log. It has the reason for a fallback.
    pub description: *const c_char,
    /// How many sites were rewritten.
    pub rewritten: usize,
    /// Whether the binary came from the cache, so that nothing was compiled.
    pub is_from_cache: bool,
    /// The program's binary, with the patch if there was one.
    pub binary: *const u8,
    pub binary_size: usize,
}

/// Builds a source for one device of a context, fetches its binary, patches that and loads it again. With
/// rules, the result is patched or is the fallback, so a placeholder kernel is never returned as it was built.
///
/// `context` and `device` are a cl_context and a cl_device_id from the system's libOpenCL. The caller keeps its
/// references to them. `program` gets a cl_program that is ready for clCreateKernel, and that the caller must
/// release with clReleaseProgram. Pass NULL for `built` if it is not needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_opencl_build(
    context: *mut ClContext,
    device: *mut ClDevice,
    build: Option<&Build>,
    program: *mut *mut ClProgram,
    built: *mut *mut Built,
) -> *mut Error {
    guard(|| {
        // SAFETY: each is null or a place for a result.
        let (program, built) = unsafe { (cleared(program), cleared(built)) };
        let program = required("program", program)?;
        let context = required("context", NonNull::new(context))?;
        let device = required("device", NonNull::new(device))?;
        // SAFETY: each of its pointers is null or valid.
        let build = unsafe { required("build", build)?.assemble() }?;

        // SAFETY: it is a handle of this kind.
        let context = unsafe { Context::from_raw(context.as_ptr().cast()) }?;
        // SAFETY: it is a handle of this kind, and outlives the call.
        let device = unsafe { Device::from_raw(device.as_ptr().cast()) }?;
        let result = build.run(&context, &device)?;
        if let Some(built) = built {
            *built = Built::hand_over(&result);
        }
        *program = result.into_program().into_raw().cast();
        Ok(())
    })
}

/// Frees the account of a build and its binary. The cl_program is not released.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_built_free(built: *mut Built) {
    // SAFETY: it is null, or ours.
    unsafe { owned::free(built) }
}

impl Build {
    /// # Safety
    ///
    /// Each pointer must be null, or point to what its field says.
    unsafe fn assemble(&self) -> Result<opencl::Build> {
        // SAFETY: the caller vouches for each pointer.
        unsafe {
            let mut build = opencl::Build::new(self.source_bytes()?);
            if let Some(options) = optional_string("options", self.options)? {
                build = build.options(options);
            }
            if let Some(rules) = self.rules.as_ref() {
                build = build.rules(rules.assemble());
            }
            if let Some(options) = optional_string("fallback_options", self.fallback_options)? {
                build = build.fallback_options(options);
            }
            if let Some(folder) = optional_string("cache_folder", self.cache_folder)? {
                build = build.cache(folder);
            }
            if let Some(included) = optional_string("included", self.included)? {
                build = build.included(included);
            }
            Ok(build)
        }
    }

    /// The source need not be UTF-8, since only the driver's compiler reads it.
    ///
    /// # Safety
    ///
    /// As for [`assemble`](Self::assemble).
    unsafe fn source_bytes(&self) -> Result<&[u8]> {
        if self.source_size == 0 && !self.source.is_null() {
            // SAFETY: a source with no size ends in a NUL.
            return Ok(unsafe { CStr::from_ptr(self.source) }.to_bytes());
        }
        // SAFETY: it is null or has that size.
        unsafe { argument::bytes("source", self.source.cast(), self.source_size) }
    }
}

impl Built {
    fn hand_over(built: &opencl::Built) -> *mut Self {
        let (route, rewritten) = match built.route() {
            opencl::Route::Patched { sites, .. } => (Route::Patched, *sites),
            opencl::Route::Fallback { .. } => (Route::Fallback, 0),
            _ => (Route::Plain, 0),
        };
        let mut storage = Storage::default();
        let view = Self {
            route,
            description: storage.string(built.route()),
            rewritten,
            is_from_cache: built.is_from_cache(),
            binary: storage.array(built.binary().to_vec()),
            binary_size: built.binary().len(),
        };
        storage.hand_over(view)
    }
}

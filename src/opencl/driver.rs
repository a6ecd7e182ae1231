//! Every call into libOpenCL, behind handles that are known to be valid.
//!
//! cl3 only loads the library. Its wrappers leave slots of `CL_PROGRAM_BINARIES` dangling, and do
//! not say how many bytes a query returned.

use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use cl3::error_codes::{CL_DEVICE_NOT_FOUND, CL_PLATFORM_NOT_FOUND_KHR, CL_SUCCESS, error_text};

use super::Device;
use crate::error::{Error, ErrorKind, Result};

/// A `cl_device_id`.
pub type RawDevice = *mut c_void;
/// A `cl_context`.
pub type RawContext = *mut c_void;
/// A `cl_program`.
pub type RawProgram = *mut c_void;

const CL_CONTEXT_OFFLINE_DEVICES_AMD: isize = 0x403f;

pub(super) fn no_driver(what: &str) -> Error {
    let message = format!(
        "{what}. Install your GPU's OpenCL driver: on Debian or Ubuntu rocm-opencl-icd or mesa-opencl-icd, \
         or pocl-opencl-icd for the CPU; on Windows it comes with the graphics driver"
    );
    Error::new(ErrorKind::NoDriver, message)
}

fn library() -> Result<&'static cl3::OpenClRuntime> {
    cl3::load_library()
        .as_ref()
        .map_err(|error| no_driver(&format!("cannot load libOpenCL ({error})")))
}

/// `status` is `None` if the library lacks the function.
fn check(function: &str, status: Option<i32>) -> Result<()> {
    let status = status
        .ok_or_else(|| Error::new(ErrorKind::Driver, format!("libOpenCL has no {function}")))?;
    log::trace!("{function}: {}", error_text(status));
    if status == CL_SUCCESS {
        return Ok(());
    }
    let message = format!("{function} failed with {} ({status})", error_text(status));
    Err(Error::new(ErrorKind::Driver, message).with_opencl_code(status))
}

/// Calls a function that returns its status.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        library().and_then(|library| check(stringify!($function), library.$function($($argument),*)))
    };
}

/// Calls a function that returns a handle, and puts its status in a last argument.
macro_rules! create {
    ($function:ident($($argument:expr),*)) => {{
        let mut status = CL_SUCCESS;
        let handle = library()?.$function($($argument),*, &raw mut status);
        check(stringify!($function), handle.map(|_| status)).map(|()| handle.unwrap_or(null_mut()))
    }};
}

/// Asks `clGet...Info` for the size of an answer, then for the answer.
macro_rules! query {
    ($function:ident($($argument:expr),*)) => {{
        let mut size = 0;
        call!($function($($argument),*, 0, null_mut(), &raw mut size)).and_then(|()| {
            // Words, because the driver may store pointers or sizes in it.
            let mut words = vec![0_u64; size.div_ceil(8)];
            let mut returned = size;
            if size > 0 {
                call!($function($($argument),*, size, words.as_mut_ptr().cast(), &raw mut returned))?;
            }
            Ok(Answer(words.iter().flat_map(|word| word.to_ne_bytes()).take(returned.min(size)).collect()))
        })
    }};
}

/// The bytes that a query returned.
#[derive(Debug)]
pub(super) struct Answer(Vec<u8>);

impl Answer {
    pub fn text(&self) -> String {
        let text = self.0.split(|&byte| byte == 0).next().unwrap_or_default();
        String::from_utf8_lossy(text).trim().to_owned()
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.0.as_chunks().0.iter().map(|bytes| usize::from_ne_bytes(*bytes)).collect()
    }

    pub fn array<const SIZE: usize>(&self) -> Result<[u8; SIZE]> {
        self.0[..].try_into().map_err(|_| {
            Error::new(
                ErrorKind::Driver,
                format!("the driver answered a query with {} bytes, not {SIZE}", self.0.len()),
            )
        })
    }

    fn handle(&self) -> Result<Handle> {
        Ok(Handle(std::ptr::with_exposed_provenance_mut(usize::from_ne_bytes(self.array()?))))
    }

    fn handles(&self) -> impl Iterator<Item = Handle> {
        self.sizes()
            .into_iter()
            .map(|address| Handle(std::ptr::with_exposed_provenance_mut(address)))
    }
}

/// A handle that the driver gave, or that a caller has vouched for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Handle(*mut c_void);

// SAFETY: it is only ever passed to OpenCL, whose calls are thread-safe, `clSetKernelArg` aside.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

/// Asks `clGetPlatformIDs` or `clGetDeviceIDs` for a count, then for the handles. `none` is the
/// status that means an empty list.
fn list(
    none: i32,
    ask: impl Fn(u32, *mut *mut c_void, *mut u32) -> Result<()>,
) -> Result<Vec<Handle>> {
    let mut count = 0;
    match ask(0, null_mut(), &raw mut count) {
        Err(error) if error.opencl_code() == Some(none) => return Ok(Vec::new()),
        other => other?,
    }
    let mut handles = vec![null_mut(); count as usize];
    if count > 0 {
        ask(count, handles.as_mut_ptr(), &raw mut count)?;
    }
    Ok(handles.into_iter().take(count as usize).map(Handle).collect())
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PlatformId(Handle);

impl PlatformId {
    pub fn all() -> Result<Vec<Self>> {
        let found = list(CL_PLATFORM_NOT_FOUND_KHR, |room, handles, count| {
            call!(clGetPlatformIDs(room, handles, count))
        })?;
        Ok(found.into_iter().map(Self).collect())
    }

    pub fn info(self, name: u32) -> Result<Answer> {
        query!(clGetPlatformInfo(self.0.0, name))
    }

    pub fn devices(self) -> Result<Vec<DeviceId>> {
        let kinds = cl3::device::CL_DEVICE_TYPE_ALL;
        let found = list(CL_DEVICE_NOT_FOUND, |room, handles, count| {
            call!(clGetDeviceIDs(self.0.0, kinds, room, handles, count))
        })?;
        Ok(found.into_iter().map(DeviceId).collect())
    }

    /// A context with every GPU that AMD's compiler knows, present or not.
    pub fn offline_context(self) -> Result<Context> {
        let properties = [
            cl3::context::CL_CONTEXT_PLATFORM,
            self.0.0 as isize,
            CL_CONTEXT_OFFLINE_DEVICES_AMD,
            1,
            0,
        ];
        let kinds = cl3::device::CL_DEVICE_TYPE_ALL;
        Ok(Context(Handle(create!(clCreateContextFromType(
            properties.as_ptr(),
            kinds,
            None,
            null_mut()
        ))?)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct DeviceId(Handle);

impl DeviceId {
    /// # Safety
    ///
    /// `device` must be valid for as long as the result is used.
    pub unsafe fn new(device: RawDevice) -> Self {
        Self(Handle(device))
    }

    pub fn raw(self) -> RawDevice {
        self.0.0
    }

    pub fn info(self, name: u32) -> Result<Answer> {
        query!(clGetDeviceInfo(self.raw(), name))
    }

    pub fn platform(self) -> Result<PlatformId> {
        self.info(cl3::device::CL_DEVICE_PLATFORM)?.handle().map(PlatformId)
    }
}

macro_rules! counted_handle {
    ($(#[$doc:meta])* $name:ident, $raw:ident, $retain:ident, $release:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name(Handle);

        impl $name {
            /// Takes a new reference to a handle. The caller keeps its own.
            ///
            /// # Safety
            ///
            /// `raw` must be a valid handle of this kind, from the system's libOpenCL.
            pub unsafe fn from_raw(raw: $raw) -> Result<Self> {
                call!($retain(raw)).map(|()| Self(Handle(raw)))
            }

            /// The handle, valid while this value lives. Retain it to keep it longer.
            pub fn as_raw(&self) -> $raw {
                self.0.0
            }

            /// The handle with its reference, which the caller must release.
            pub fn into_raw(self) -> $raw {
                ManuallyDrop::new(self).as_raw()
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                if let Err(error) = call!($release(self.as_raw())) {
                    log::warn!("{error}");
                }
            }
        }
    };
}

counted_handle! {
    /// One reference to a `cl_context`.
    Context, RawContext, clRetainContext, clReleaseContext
}

counted_handle! {
    /// One reference to a `cl_program`.
    Program, RawProgram, clRetainProgram, clReleaseProgram
}

impl Context {
    /// A context for one device. An offline device shares that of all the others.
    pub fn new(device: &Device) -> Result<Self> {
        if let Some(shared) = &device.offline_context {
            // SAFETY: `shared` holds a reference, so its handle is valid.
            return unsafe { Self::from_raw(shared.as_raw()) };
        }
        let properties = [cl3::context::CL_CONTEXT_PLATFORM, device.id.platform()?.0.0 as isize, 0];
        Ok(Self(Handle(create!(clCreateContext(
            properties.as_ptr(),
            1,
            &device.as_raw(),
            None,
            null_mut()
        ))?)))
    }

    pub(super) fn devices(&self) -> Result<Vec<DeviceId>> {
        let answer = query!(clGetContextInfo(self.as_raw(), cl3::context::CL_CONTEXT_DEVICES))?;
        Ok(answer.handles().map(DeviceId).collect())
    }

    /// `source` must not be empty, or the driver would look for its NUL.
    pub(super) fn program_from_source(&self, source: &[u8]) -> Result<Program> {
        let handle = create!(clCreateProgramWithSource(
            self.as_raw(),
            1,
            &source.as_ptr().cast(),
            &source.len()
        ))?;
        Ok(Program(Handle(handle)))
    }

    pub(super) fn program_from_binary(&self, device: DeviceId, binary: &[u8]) -> Result<Program> {
        let bytes = binary.as_ptr();
        let mut status = CL_SUCCESS;
        let handle = create!(clCreateProgramWithBinary(
            self.as_raw(),
            1,
            &device.raw(),
            &binary.len(),
            &bytes,
            &raw mut status
        ))?;
        let program = Program(Handle(handle));
        if status != CL_SUCCESS {
            check("loading the binary", Some(status))?;
        }
        Ok(program)
    }
}

impl Program {
    pub(super) fn build(&self, device: DeviceId, options: &CStr) -> Result<()> {
        call!(clBuildProgram(self.as_raw(), 1, &device.raw(), options.as_ptr(), None, null_mut()))
    }

    pub(super) fn build_info(&self, device: DeviceId, name: u32) -> Result<Answer> {
        query!(clGetProgramBuildInfo(self.as_raw(), device.raw(), name))
    }

    pub(super) fn devices(&self) -> Result<Vec<DeviceId>> {
        let answer = query!(clGetProgramInfo(self.as_raw(), cl3::program::CL_PROGRAM_DEVICES))?;
        Ok(answer.handles().map(DeviceId).collect())
    }

    pub(super) fn context(&self) -> Result<Context> {
        let answer = query!(clGetProgramInfo(self.as_raw(), cl3::program::CL_PROGRAM_CONTEXT))?;
        // SAFETY: a program keeps its context alive.
        unsafe { Context::from_raw(answer.handle()?.0) }
    }

    pub(super) fn binary_sizes(&self) -> Result<Vec<usize>> {
        Ok(query!(clGetProgramInfo(self.as_raw(), cl3::program::CL_PROGRAM_BINARY_SIZES))?.sizes())
    }

    /// Fetches a buffer for each of `sizes`. Several drivers crash on a null slot, so even an empty
    /// one points at memory.
    ///
    /// # Safety
    ///
    /// There must be a slot for each device, no smaller than what the driver will put in it.
    pub(super) unsafe fn binaries(&self, sizes: &[usize]) -> Result<Vec<Vec<u8>>> {
        let mut buffers: Vec<Vec<u8>> = sizes.iter().map(|&size| vec![0; size.max(1)]).collect();
        let mut slots: Vec<*mut u8> =
            buffers.iter_mut().map(|buffer| buffer.as_mut_ptr()).collect();
        let name = cl3::program::CL_PROGRAM_BINARIES;
        let room = size_of_val(&slots[..]);
        call!(clGetProgramInfo(self.as_raw(), name, room, slots.as_mut_ptr().cast(), null_mut()))?;
        Ok(buffers)
    }
}

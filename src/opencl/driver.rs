//! Every call into libOpenCL, behind handles that are known to be valid.
//!
//! cl3 only loads the library. Its wrappers leave slots of `CL_PROGRAM_BINARIES` dangling, and do
//! not say how many bytes a query returned.

use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use cl3::context::{CL_CONTEXT_DEVICES, CL_CONTEXT_PLATFORM};
use cl3::device::{CL_DEVICE_PLATFORM, CL_DEVICE_TYPE_ALL};
use cl3::error_codes::{CL_DEVICE_NOT_FOUND, CL_PLATFORM_NOT_FOUND_KHR, CL_SUCCESS, error_text};
use cl3::program::{
    CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_CONTEXT, CL_PROGRAM_DEVICES,
};

use crate::error::{Error, ErrorKind, Result};

/// A `cl_device_id`.
pub type RawDevice = *mut c_void;
/// A `cl_context`.
pub type RawContext = *mut c_void;
/// A `cl_program`.
pub type RawProgram = *mut c_void;

/// A context property of the extension `cl_amd_offline_devices`.
const CL_CONTEXT_OFFLINE_DEVICES_AMD: isize = 0x403f;
const PROPERTY_IS_ON: isize = 1;
const END_OF_PROPERTIES: isize = 0;

pub(super) fn no_driver(what: &str) -> Error {
    let message = format!(
        "{what}. Install your GPU's OpenCL driver: on Debian or Ubuntu rocm-opencl-icd or mesa-opencl-icd, \
         or pocl-opencl-icd for the CPU; on Windows it comes with the graphics driver"
    );
    Error::new(ErrorKind::NoDriver, message)
}

fn library() -> Result<&'static cl3::OpenClRuntime> {
    match cl3::load_library() {
        Ok(library) => Ok(library),
        Err(error) => Err(no_driver(&format!("cannot load libOpenCL ({error})"))),
    }
}

/// `returned` is `None` if the library lacks the function.
fn check_present<T>(function: &str, returned: Option<T>) -> Result<T> {
    returned.ok_or_else(|| Error::new(ErrorKind::Driver, format!("libOpenCL has no {function}")))
}

fn check_status(function: &str, status: i32) -> Result<()> {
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
        library().and_then(|library| {
            let name = stringify!($function);
            let status = check_present(name, library.$function($($argument),*))?;
            check_status(name, status)
        })
    };
}

/// Calls a function that returns a handle, and puts its status in a last argument.
macro_rules! create {
    ($function:ident($($argument:expr),*)) => {
        library().and_then(|library| {
            let name = stringify!($function);
            let mut status = CL_SUCCESS;
            let raw = check_present(name, library.$function($($argument),*, &raw mut status))?;
            check_status(name, status)?;
            Ok(Handle { raw })
        })
    };
}

/// Calls one of the `clGet...Info` functions, whose last three arguments are left out.
macro_rules! query {
    ($function:ident($($argument:expr),*)) => {
        Answer::fetch(|room, buffer, size| call!($function($($argument),*, room, buffer, size)))
    };
}

/// The bytes that a query returned.
#[derive(Debug)]
pub(super) struct Answer {
    bytes: Vec<u8>,
}

impl Answer {
    /// Asks for the size of the answer, and then for the answer. `ask` takes the room in a buffer,
    /// the buffer, and a place for the size.
    fn fetch(ask: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<Self> {
        let mut size = 0;
        ask(0, null_mut(), &raw mut size)?;
        // The buffer is of words, because the driver may store pointers or sizes in it.
        let mut words = vec![0_u64; size.div_ceil(size_of::<u64>())];
        let mut returned = size;
        if size > 0 {
            ask(size, words.as_mut_ptr().cast(), &raw mut returned)?;
        }
        let mut bytes: Vec<u8> = words.into_iter().flat_map(u64::to_ne_bytes).collect();
        bytes.truncate(returned.min(size));
        Ok(Self { bytes })
    }

    /// The text before the first NUL, without the blanks around it.
    pub fn text(&self) -> String {
        let end = memchr::memchr(0, &self.bytes).unwrap_or(self.bytes.len());
        String::from_utf8_lossy(&self.bytes[..end]).trim().to_owned()
    }

    pub fn sizes(&self) -> Vec<usize> {
        let (sizes, _rest) = self.bytes.as_chunks();
        sizes.iter().copied().map(usize::from_ne_bytes).collect()
    }

    pub fn array<const SIZE: usize>(&self) -> Result<[u8; SIZE]> {
        self.bytes[..].try_into().map_err(|_| {
            let length = self.bytes.len();
            let message = format!("the driver answered a query with {length} bytes, not {SIZE}");
            Error::new(ErrorKind::Driver, message)
        })
    }

    fn handle(&self) -> Result<Handle> {
        Ok(Handle::at(usize::from_ne_bytes(self.array()?)))
    }

    fn devices(&self) -> Vec<DeviceId> {
        self.sizes().into_iter().map(|address| DeviceId { handle: Handle::at(address) }).collect()
    }
}

/// A handle that the driver gave, or that a caller has vouched for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Handle {
    raw: *mut c_void,
}

impl Handle {
    /// The handle whose address the driver put in an answer.
    fn at(address: usize) -> Self {
        Self { raw: std::ptr::with_exposed_provenance_mut(address) }
    }
}

// SAFETY: it is only ever passed to OpenCL, whose calls are thread-safe, `clSetKernelArg` aside.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

/// Asks `clGetPlatformIDs` or `clGetDeviceIDs` for a count, then for the handles. The driver
/// reports an empty list as a failure, with the status `not_found`.
fn list(
    not_found: i32,
    ask: impl Fn(u32, *mut *mut c_void, *mut u32) -> Result<()>,
) -> Result<Vec<Handle>> {
    let mut count = 0;
    match ask(0, null_mut(), &raw mut count) {
        Ok(()) => {}
        Err(error) if error.opencl_code() == Some(not_found) => return Ok(Vec::new()),
        Err(error) => return Err(error),
    }
    let mut handles = vec![null_mut(); count as usize];
    if count > 0 {
        ask(count, handles.as_mut_ptr(), &raw mut count)?;
    }
    handles.truncate(count as usize);
    Ok(handles.into_iter().map(|raw| Handle { raw }).collect())
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PlatformId {
    handle: Handle,
}

impl PlatformId {
    pub fn all() -> Result<Vec<Self>> {
        let found = list(CL_PLATFORM_NOT_FOUND_KHR, |room, handles, count| {
            call!(clGetPlatformIDs(room, handles, count))
        })?;
        Ok(found.into_iter().map(|handle| Self { handle }).collect())
    }

    pub fn info(self, name: u32) -> Result<Answer> {
        query!(clGetPlatformInfo(self.handle.raw, name))
    }

    pub fn devices(self) -> Result<Vec<DeviceId>> {
        let found = list(CL_DEVICE_NOT_FOUND, |room, handles, count| {
            call!(clGetDeviceIDs(self.handle.raw, CL_DEVICE_TYPE_ALL, room, handles, count))
        })?;
        Ok(found.into_iter().map(|handle| DeviceId { handle }).collect())
    }

    /// A context with every GPU that AMD's compiler knows, present or not.
    pub fn offline_context(self) -> Result<Context> {
        let properties = [
            CL_CONTEXT_PLATFORM,
            self.handle.raw as isize,
            CL_CONTEXT_OFFLINE_DEVICES_AMD,
            PROPERTY_IS_ON,
            END_OF_PROPERTIES,
        ];
        let handle = create!(clCreateContextFromType(
            properties.as_ptr(),
            CL_DEVICE_TYPE_ALL,
            None,
            null_mut()
        ))?;
        Ok(Context { handle })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct DeviceId {
    handle: Handle,
}

impl DeviceId {
    /// # Safety
    ///
    /// `device` must be valid for as long as the result is used.
    pub unsafe fn new(device: RawDevice) -> Self {
        Self { handle: Handle { raw: device } }
    }

    pub fn raw(self) -> RawDevice {
        self.handle.raw
    }

    pub fn info(self, name: u32) -> Result<Answer> {
        query!(clGetDeviceInfo(self.raw(), name))
    }

    pub fn platform(self) -> Result<PlatformId> {
        Ok(PlatformId { handle: self.info(CL_DEVICE_PLATFORM)?.handle()? })
    }
}

/// Defines a type that holds one reference to an OpenCL object.
macro_rules! counted_handle {
    ($(#[$doc:meta])* $name:ident, $raw:ident, $retain:ident, $release:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name {
            handle: Handle,
        }

        impl $name {
            /// Takes a new reference to a handle. The caller keeps its own.
            ///
            /// # Safety
            ///
            /// `raw` must be a valid handle of this kind, from the system's libOpenCL.
            pub unsafe fn from_raw(raw: $raw) -> Result<Self> {
                call!($retain(raw))?;
                Ok(Self { handle: Handle { raw } })
            }

            /// The handle, valid while this value lives. Retain it to keep it longer.
            pub fn as_raw(&self) -> $raw {
                self.handle.raw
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
    pub(super) fn with_one_device(device: DeviceId) -> Result<Self> {
        let platform = device.platform()?;
        let properties = [CL_CONTEXT_PLATFORM, platform.handle.raw as isize, END_OF_PROPERTIES];
        let handle =
            create!(clCreateContext(properties.as_ptr(), 1, &device.raw(), None, null_mut()))?;
        Ok(Self { handle })
    }

    /// Takes another reference to the same context.
    pub(super) fn share(&self) -> Result<Self> {
        // SAFETY: `self` holds a reference, so its handle is valid.
        unsafe { Self::from_raw(self.as_raw()) }
    }

    pub(super) fn devices(&self) -> Result<Vec<DeviceId>> {
        let answer = query!(clGetContextInfo(self.as_raw(), CL_CONTEXT_DEVICES))?;
        Ok(answer.devices())
    }

    /// `source` must not be empty, or the driver would look for its NUL.
    pub(super) fn program_from_source(&self, source: &[u8]) -> Result<Program> {
        let handle = create!(clCreateProgramWithSource(
            self.as_raw(),
            1,
            &source.as_ptr().cast(),
            &source.len()
        ))?;
        Ok(Program { handle })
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
        let program = Program { handle };
        if status != CL_SUCCESS {
            check_status("loading the binary", status)?;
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
        let answer = query!(clGetProgramInfo(self.as_raw(), CL_PROGRAM_DEVICES))?;
        Ok(answer.devices())
    }

    pub(super) fn context(&self) -> Result<Context> {
        let answer = query!(clGetProgramInfo(self.as_raw(), CL_PROGRAM_CONTEXT))?;
        // SAFETY: a program keeps its context alive.
        unsafe { Context::from_raw(answer.handle()?.raw) }
    }

    pub(super) fn binary_sizes(&self) -> Result<Vec<usize>> {
        Ok(query!(clGetProgramInfo(self.as_raw(), CL_PROGRAM_BINARY_SIZES))?.sizes())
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
        let name = CL_PROGRAM_BINARIES;
        let room = size_of_val(&slots[..]);
        call!(clGetProgramInfo(self.as_raw(), name, room, slots.as_mut_ptr().cast(), null_mut()))?;
        Ok(buffers)
    }
}

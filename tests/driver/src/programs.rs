//! Contexts and programs. They are never freed, so that a use after release can be reported.

use std::ffi::{CStr, c_char, c_void};
use std::slice::from_raw_parts;

use crate::compiler::compile;
use crate::constants::*;
use crate::devices::Device;
use crate::{DISPATCH, Dispatch, Quirk, Reply, call, journal};

/// No buffer is in the first page. Rust puts an empty vector there.
const PAGE_SIZE: usize = 4096;

/// A context or a program.
#[repr(C)]
pub struct Object {
    dispatch: &'static Dispatch,
    references: i32,
    slots: Vec<Slot>,
    source: Option<String>,
}

#[derive(Clone)]
struct Slot {
    device: &'static Device,
    binary: Vec<u8>,
    is_built: bool,
}

impl Object {
    fn live(&mut self) -> &mut Self {
        if self.references <= 0 {
            journal("misuse: a released object");
        }
        self
    }

    fn slot(&mut self, device: &Device) -> &mut Slot {
        self.live().slots.iter_mut().find(|slot| std::ptr::eq(slot.device, device)).unwrap()
    }
}

fn create(
    name: &str,
    status: Option<&mut i32>,
    slots: Vec<Slot>,
    source: Option<String>,
) -> *mut Object {
    let result = call(name, || CL_SUCCESS);
    if let Some(status) = status {
        *status = result;
    }
    if result != CL_SUCCESS {
        return std::ptr::null_mut();
    }
    journal("retained");
    Box::into_raw(Box::new(Object { dispatch: &DISPATCH, references: 1, slots, source }))
}

pub extern "C" fn retain(object: &mut Object) -> i32 {
    call("clRetain", || {
        object.live().references += 1;
        journal("retained");
        CL_SUCCESS
    })
}

pub extern "C" fn release(object: &mut Object) -> i32 {
    object.live().references -= 1;
    journal("released");
    call("clRelease", || CL_SUCCESS)
}

pub unsafe extern "C" fn create_context(
    _properties: *const isize,
    count: u32,
    devices: *const &'static Device,
    _notify: *const c_void,
    _user_data: *const c_void,
    status: Option<&mut i32>,
) -> *mut Object {
    let mut slots = Vec::new();
    for &device in unsafe { from_raw_parts(devices, count as usize) } {
        slots.push(Slot { device, binary: Vec::new(), is_built: false });
    }
    create("clCreateContext", status, slots, None)
}

pub unsafe extern "C" fn create_with_source(
    context: &mut Object,
    _count: u32,
    source: &*const u8,
    length: &usize,
    status: Option<&mut i32>,
) -> *mut Object {
    let source = String::from_utf8_lossy(unsafe { from_raw_parts(*source, *length) }).into();
    create("clCreateProgramWithSource", status, context.live().slots.clone(), Some(source))
}

pub unsafe extern "C" fn create_with_binary(
    context: &mut Object,
    _count: u32,
    device: &&'static Device,
    length: &usize,
    binary: &*const u8,
    _binary_status: *mut i32,
    status: Option<&mut i32>,
) -> *mut Object {
    let binary = unsafe { from_raw_parts(*binary, *length) }.to_vec();
    let own = compile(device, false);
    if binary.len() != own.len() || !binary.ends_with(device.platform.name.as_bytes()) {
        journal("misuse: another device's binary");
    }
    let slot = Slot { binary, ..context.slot(device).clone() };
    create("clCreateProgramWithBinary", status, vec![slot], None)
}

pub unsafe extern "C" fn build(
    program: &mut Object,
    count: u32,
    devices: *const &'static Device,
    options: *const c_char,
) -> i32 {
    let has_placeholders = unsafe { CStr::from_ptr(options) }.to_string_lossy().contains("BFI_INT");
    call("clBuildProgram", || {
        if program.source.as_ref().is_some_and(|source| !source.starts_with("kernel")) {
            return CL_BUILD_PROGRAM_FAILURE;
        }
        let compiles = program.source.is_some() || Quirk::Recompiles.is_on();
        for device in unsafe { from_raw_parts(devices, count as usize) } {
            let slot = program.slot(device);
            slot.is_built = true;
            if compiles {
                journal("compiled");
                slot.binary = compile(device, has_placeholders);
            }
        }
        CL_SUCCESS
    })
}

pub unsafe extern "C" fn build_info(
    program: &mut Object,
    device: &Device,
    key: u32,
    room: usize,
    output: *mut c_void,
    size: *mut usize,
) -> i32 {
    let reply = Reply { room, output, size };
    call("clGetProgramBuildInfo", || unsafe {
        match key {
            CL_PROGRAM_BUILD_STATUS if program.slot(device).is_built => {
                reply.values(&[CL_BUILD_SUCCESS])
            }
            CL_PROGRAM_BUILD_STATUS => reply.values(&[CL_BUILD_NONE]),
            CL_PROGRAM_BUILD_LOG => reply.text("line 1: \x1b[31mexpected a kernel\n"),
            _ => CL_INVALID_VALUE,
        }
    })
}

pub unsafe extern "C" fn program_info(
    program: &mut Object,
    key: u32,
    room: usize,
    output: *mut c_void,
    size: *mut usize,
) -> i32 {
    let mut devices = Vec::new();
    let mut binaries = Vec::new();
    for slot in &program.live().slots {
        if !slot.is_built && Quirk::ListsBuiltDevices.is_on() {
            continue;
        }
        devices.push(slot.device);
        if slot.is_built || !Quirk::PacksBinaries.is_on() {
            binaries.push(&slot.binary[..]);
        }
    }
    let sizes: Vec<usize> = binaries.iter().map(|binary| binary.len()).collect();

    let reply = Reply { room, output, size };
    call("clGetProgramInfo", || unsafe {
        match key {
            CL_PROGRAM_DEVICES => reply.values(&devices),
            CL_PROGRAM_BINARY_SIZES => reply.values(&sizes),
            CL_PROGRAM_BINARIES if room >= size_of_val(&devices[..]) => {
                copy_binaries(&binaries, from_raw_parts(output.cast(), devices.len()))
            }
            _ => CL_INVALID_VALUE,
        }
    })
}

/// `buffers` has a pointer for each device that the program lists.
unsafe fn copy_binaries(binaries: &[&[u8]], buffers: &[*mut u8]) -> i32 {
    let lacks_buffer = buffers.iter().any(|buffer| buffer.addr() < PAGE_SIZE);
    if lacks_buffer || binaries.iter().all(|binary| binary.is_empty()) {
        journal("misuse: a slot with no buffer, or a fetch of nothing");
        return CL_INVALID_VALUE;
    }
    for (buffer, binary) in buffers.iter().zip(binaries) {
        unsafe { buffer.copy_from(binary.as_ptr(), binary.len()) };
    }
    CL_SUCCESS
}

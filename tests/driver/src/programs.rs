//! Contexts and programs. They are never freed, so that a use after release can be reported.

use std::ffi::{CStr, c_char, c_void};
use std::slice::from_raw_parts;

use amdpatch_testkit::catalyst::{self, Kernel, Layout};

use crate::devices::Device;
use crate::{DISPATCH, Dispatch, INVALID_VALUE, SUCCESS, answer, call, has_quirk, journal};

const BUILD_PROGRAM_FAILURE: i32 = -11;

/// A context or a program.
#[repr(C)]
pub struct Object {
    dispatch: Dispatch,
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

/// The fixture for a device, marked with its platform.
fn compile(device: &Device, has_placeholders: bool) -> Vec<u8> {
    let is_cayman = (device.name == "Cayman") != has_quirk("wrong-gpu");
    let fixture: &[u8] = match (device.name, is_cayman, has_placeholders) {
        ("Tahiti", ..) => &catalyst::program(
            catalyst::TAHITI,
            &[Kernel::new("k", [0, 0, 0x81, 0xbf])],
            &Layout::default(),
        ),
        ("Odd\x1b", ..) => b".version 8.0",
        (_, false, false) => include_bytes!("../../../fixtures/catalyst/sha256-cypress.bin"),
        (_, false, true) => {
            include_bytes!("../../../fixtures/catalyst/sha256-cypress.unpatched.bin")
        }
        (_, true, false) => include_bytes!("../../../fixtures/catalyst/sha256-cayman.bin"),
        (_, true, true) => include_bytes!("../../../fixtures/catalyst/sha256-cayman.unpatched.bin"),
    };
    if has_quirk("empty-binary") {
        Vec::new()
    } else {
        [fixture, device.platform.name.as_bytes()].concat()
    }
}

fn create(
    name: &str,
    status: Option<&mut i32>,
    slots: Vec<Slot>,
    source: Option<String>,
) -> *mut Object {
    let result = call(name, || SUCCESS);
    status.into_iter().for_each(|status| *status = result);
    if result != SUCCESS {
        return std::ptr::null_mut();
    }
    journal("retained");
    Box::into_raw(Box::new(Object { dispatch: &DISPATCH, references: 1, slots, source }))
}

pub extern "C" fn retain(object: &mut Object) -> i32 {
    call("clRetain", || {
        object.live().references += 1;
        journal("retained");
        SUCCESS
    })
}

pub extern "C" fn release(object: &mut Object) -> i32 {
    object.live().references -= 1;
    journal("released");
    call("clRelease", || SUCCESS)
}

pub unsafe extern "C" fn create_context(
    _properties: *const isize,
    count: u32,
    devices: *const &'static Device,
    _notify: *const c_void,
    _user_data: *const c_void,
    status: Option<&mut i32>,
) -> *mut Object {
    let devices = unsafe { from_raw_parts(devices, count as usize) };
    let slots = devices
        .iter()
        .map(|&device| Slot { device, binary: Vec::new(), is_built: false })
        .collect();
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
            return BUILD_PROGRAM_FAILURE;
        }
        let compiles = program.source.is_some() || has_quirk("recompiles");
        for device in unsafe { from_raw_parts(devices, count as usize) } {
            let slot = program.slot(device);
            slot.is_built = true;
            if compiles {
                journal("compiled");
                slot.binary = compile(device, has_placeholders);
            }
        }
        SUCCESS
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
    call("clGetProgramBuildInfo", || match key {
        0x1181 => unsafe {
            answer(&[if program.slot(device).is_built { 0 } else { -1_i32 }], room, output, size)
        },
        0x1183 => unsafe { answer(b"line 1: \x1b[31mexpected a kernel\n\0", room, output, size) },
        _ => INVALID_VALUE,
    })
}

pub unsafe extern "C" fn program_info(
    program: &mut Object,
    key: u32,
    room: usize,
    output: *mut c_void,
    size: *mut usize,
) -> i32 {
    let slots = &program.live().slots;
    let only_built_if = |quirk: bool| slots.iter().filter(move |slot| slot.is_built || !quirk);
    let devices: Vec<_> =
        only_built_if(has_quirk("lists-built-devices")).map(|slot| slot.device).collect();
    let is_packed = has_quirk("lists-built-devices") || has_quirk("packs-binaries");
    let binaries: Vec<_> = only_built_if(is_packed).map(|slot| &slot.binary).collect();
    call("clGetProgramInfo", || match key {
        0x1163 => unsafe { answer(&devices, room, output, size) },
        0x1165 => unsafe {
            answer(
                &binaries.iter().map(|binary| binary.len()).collect::<Vec<_>>(),
                room,
                output,
                size,
            )
        },
        0x1166 if room >= size_of_val(&devices[..]) => {
            let pointers = unsafe { from_raw_parts(output.cast::<*mut u8>(), devices.len()) };
            if pointers.iter().any(|&pointer| (pointer as usize) < 4096)
                || binaries.iter().all(|binary| binary.is_empty())
            {
                journal("misuse: a slot with no buffer, or a fetch of nothing");
                return INVALID_VALUE;
            }
            for (pointer, binary) in pointers.iter().zip(binaries) {
                unsafe { pointer.copy_from(binary.as_ptr(), binary.len()) };
            }
            SUCCESS
        }
        _ => INVALID_VALUE,
    })
}

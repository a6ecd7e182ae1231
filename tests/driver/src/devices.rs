//! Two platforms. Each has a device 0 with the same name and versions.

use std::ffi::c_void;
use std::sync::LazyLock;

use crate::constants::*;
use crate::{DISPATCH, Dispatch, Quirk, Reply, call};

/// A device that is no GPU, and whose name is not safe on a terminal.
pub const ODD_NAME: &str = "Odd\x1b";
const UNKNOWN_TYPE: u64 = 1 << 40;

#[repr(C)]
pub struct Platform {
    dispatch: &'static Dispatch,
    pub name: &'static str,
}

#[repr(C)]
pub struct Device {
    dispatch: &'static Dispatch,
    pub platform: &'static Platform,
    pub name: &'static str,
    types: u64,
}

impl Device {
    fn new(platform: &'static Platform, name: &'static str, types: u64) -> Self {
        Self { dispatch: &DISPATCH, platform, name, types }
    }
}

static PLATFORMS: LazyLock<[Platform; 2]> =
    LazyLock::new(|| ["Alpha", "Beta"].map(|name| Platform { dispatch: &DISPATCH, name }));

static DEVICES: LazyLock<[Device; 5]> = LazyLock::new(|| {
    let [alpha, beta] = &*PLATFORMS;
    let first_name = if Quirk::IsGfx1103.is_on() { "gfx1103" } else { "Cypress" };
    let odd_types = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR | UNKNOWN_TYPE;
    [
        Device::new(alpha, first_name, CL_DEVICE_TYPE_GPU),
        Device::new(alpha, "Tahiti", CL_DEVICE_TYPE_GPU),
        Device::new(alpha, "Cayman", CL_DEVICE_TYPE_GPU),
        Device::new(alpha, ODD_NAME, odd_types),
        Device::new(beta, "Cypress", CL_DEVICE_TYPE_GPU),
    ]
});

/// Gives the number of handles, and as many of them as there is room for.
unsafe fn list<T>(handles: &[&T], room: u32, output: *mut *const T, count: *mut u32) -> i32 {
    if let Some(count) = unsafe { count.as_mut() } {
        *count = handles.len() as u32;
    }
    if !output.is_null() {
        unsafe { output.copy_from(handles.as_ptr().cast(), handles.len().min(room as usize)) };
    }
    CL_SUCCESS
}

pub unsafe extern "C" fn platform_ids(
    room: u32,
    output: *mut *const Platform,
    count: *mut u32,
) -> i32 {
    unsafe { list(&PLATFORMS.each_ref(), room, output, count) }
}

pub unsafe extern "C" fn device_ids(
    platform: &Platform,
    types: u64,
    room: u32,
    output: *mut *const Device,
    count: *mut u32,
) -> i32 {
    let mut devices = Vec::new();
    for device in DEVICES.iter() {
        if device.platform.name == platform.name && device.types & types != 0 {
            devices.push(device);
        }
    }
    call("clGetDeviceIDs", || unsafe { list(&devices, room, output, count) })
}

pub unsafe extern "C" fn platform_info(
    platform: &Platform,
    key: u32,
    room: usize,
    output: *mut c_void,
    size: *mut usize,
) -> i32 {
    let text = match key {
        CL_PLATFORM_VERSION => "OpenCL 1.2 test",
        CL_PLATFORM_NAME | CL_PLATFORM_ICD_SUFFIX_KHR => platform.name,
        CL_PLATFORM_VENDOR => "amdpatch",
        CL_PLATFORM_EXTENSIONS => "cl_khr_icd",
        _ => return CL_INVALID_VALUE,
    };
    let reply = Reply { room, output, size };
    call("clGetPlatformInfo", || unsafe { reply.text(text) })
}

pub unsafe extern "C" fn device_info(
    device: &Device,
    key: u32,
    room: usize,
    output: *mut c_void,
    size: *mut usize,
) -> i32 {
    let reply = Reply { room, output, size };
    call("clGetDeviceInfo", || unsafe {
        match key {
            CL_DEVICE_TYPE => reply.values(&[device.types]),
            CL_DEVICE_PLATFORM => reply.values(&[device.platform]),
            CL_DEVICE_NAME => reply.text(device.name),
            CL_DEVICE_VENDOR => reply.text("Advanced Micro Devices, Inc."),
            CL_DRIVER_VERSION if Quirk::NewerDriver.is_on() => reply.text("2.0"),
            CL_DRIVER_VERSION => reply.text("1.0"),
            CL_DEVICE_VERSION => reply.text("OpenCL 1.2"),
            CL_DEVICE_EXTENSIONS => reply.text("cl_amd_media_ops "),
            _ => CL_INVALID_VALUE,
        }
    })
}

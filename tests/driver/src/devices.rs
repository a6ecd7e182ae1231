//! Two platforms. Each has a device 0 with the same name and versions.

use std::ffi::c_void;
use std::sync::LazyLock;

use crate::{DISPATCH, Dispatch, INVALID_VALUE, SUCCESS, answer, call, has_quirk};

#[repr(C)]
pub struct Platform {
    dispatch: Dispatch,
    pub name: &'static str,
}

#[repr(C)]
pub struct Device {
    dispatch: Dispatch,
    pub platform: &'static Platform,
    pub name: &'static str,
    types: u64,
}

static PLATFORMS: LazyLock<[Platform; 2]> =
    LazyLock::new(|| ["Alpha", "Beta"].map(|name| Platform { dispatch: &DISPATCH, name }));

static DEVICES: LazyLock<[Device; 5]> = LazyLock::new(|| {
    [
        (0, if has_quirk("is-gfx1103") { "gfx1103" } else { "Cypress" }, 4),
        (0, "Tahiti", 4),
        (0, "Cayman", 4),
        (0, "Odd\x1b", 2 | 8 | 1 << 40),
        (1, "Cypress", 4),
    ]
    .map(|(platform, name, types)| Device {
        dispatch: &DISPATCH,
        platform: &PLATFORMS[platform],
        name,
        types,
    })
});

unsafe fn list<T>(items: &[&T], room: u32, output: *mut c_void, count: *mut u32) -> i32 {
    if let Some(count) = unsafe { count.as_mut() } {
        *count = items.len() as u32;
    }
    if output.is_null() {
        return SUCCESS;
    }
    unsafe {
        answer(&items[..items.len().min(room as usize)], usize::MAX, output, std::ptr::null_mut())
    }
}

pub unsafe extern "C" fn platform_ids(room: u32, output: *mut c_void, count: *mut u32) -> i32 {
    unsafe { list(&PLATFORMS.each_ref(), room, output, count) }
}

pub unsafe extern "C" fn device_ids(
    platform: &Platform,
    types: u64,
    room: u32,
    output: *mut c_void,
    count: *mut u32,
) -> i32 {
    let devices: Vec<_> = DEVICES
        .iter()
        .filter(|d| d.platform.name == platform.name && d.types & types != 0)
        .collect();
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
        0x901 => "OpenCL 1.2 test",
        0x902 | 0x920 => platform.name,
        0x903 => "amdpatch",
        0x904 => "cl_khr_icd",
        _ => return INVALID_VALUE,
    };
    call("clGetPlatformInfo", || unsafe {
        answer(format!("{text}\0").as_bytes(), room, output, size)
    })
}

pub unsafe extern "C" fn device_info(
    device: &Device,
    key: u32,
    room: usize,
    output: *mut c_void,
    size: *mut usize,
) -> i32 {
    call("clGetDeviceInfo", || {
        let text = match key {
            0x1000 => return unsafe { answer(&[device.types], room, output, size) },
            0x1031 => return unsafe { answer(&[device.platform], room, output, size) },
            0x102b => device.name,
            0x102c => "Advanced Micro Devices, Inc.",
            0x102d if has_quirk("newer-driver") => "2.0",
            0x102d => "1.0",
            0x102f => "OpenCL 1.2",
            0x1030 => "cl_amd_media_ops ",
            _ => return INVALID_VALUE,
        };
        unsafe { answer(format!("{text}\0").as_bytes(), room, output, size) }
    })
}

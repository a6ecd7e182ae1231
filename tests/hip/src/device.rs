//! What the host is told about the one device.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use crate::settings::SETTINGS;
use crate::status::Status;

pub const MEMORY_BYTES: usize = 4 << 30;
pub const LDS_BYTES: usize = 64 << 10;

/// Few, because hosts size some grids by it.
const COMPUTE_UNITS: i32 = 8;

/// 6.4.0.
const RUNTIME_VERSION: i32 = 60_400_000;

// Values of `hipDeviceAttribute_t`.
const MULTIPROCESSOR_COUNT: i32 = 63;
const MAX_SHARED_MEMORY_PER_BLOCK: i32 = 74;
const WARP_SIZE: i32 = 87;
const PHYSICAL_MULTIPROCESSOR_COUNT: i32 = 10015;

/// `hipDeviceProp_tR0600`, whose fields are set by their offsets.
#[repr(C)]
struct Properties([u8; 1472]);

impl Properties {
    fn of_device() -> Self {
        let mut properties = Self([0; _]);
        properties.set_bytes(0, b"stand-in"); // name
        properties.set_size(288, MEMORY_BYTES); // totalGlobalMem
        properties.set_size(296, LDS_BYTES); // sharedMemPerBlock
        properties.set_int(304, 65536); // regsPerBlock
        properties.set_int(308, wave_size()); // warpSize
        properties.set_int(320, 1024); // maxThreadsPerBlock
        for axis in 0..3 {
            properties.set_int(324 + 4 * axis, 1024); // maxThreadsDim
            properties.set_int(336 + 4 * axis, i32::MAX); // maxGridSize
        }
        properties.set_int(348, 1_000_000); // clockRate
        properties.set_int(388, COMPUTE_UNITS); // multiProcessorCount
        properties.set_int(624, 2048); // maxThreadsPerMultiProcessor
        properties.set_size(696, LDS_BYTES); // sharedMemPerBlockOptin
        properties.set_bytes(1160, SETTINGS.reported_gpu.as_bytes()); // gcnArchName
        properties.set_size(1416, LDS_BYTES); // maxSharedMemoryPerMultiProcessor
        properties
    }

    fn set_bytes(&mut self, offset: usize, bytes: &[u8]) {
        self.0[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    fn set_int(&mut self, offset: usize, value: i32) {
        self.set_bytes(offset, &value.to_ne_bytes());
    }

    fn set_size(&mut self, offset: usize, value: usize) {
        self.set_bytes(offset, &value.to_ne_bytes());
    }
}

fn wave_size() -> i32 {
    if SETTINGS.reported_gpu.starts_with("gfx1") { 32 } else { 64 }
}

fn check_device(device: i32) -> Status {
    if device == 0 { Status::SUCCESS } else { Status::INVALID_DEVICE.remembered() }
}

#[unsafe(export_name = "hipGetDevicePropertiesR0600")]
extern "C" fn properties(properties: &mut MaybeUninit<Properties>, device: i32) -> Status {
    properties.write(Properties::of_device());
    check_device(device)
}

/// Any other attribute is 0, which says that the device lacks the feature.
#[unsafe(export_name = "hipDeviceGetAttribute")]
extern "C" fn attribute(value: &mut MaybeUninit<i32>, attribute: i32, device: i32) -> Status {
    value.write(match attribute {
        MULTIPROCESSOR_COUNT | PHYSICAL_MULTIPROCESSOR_COUNT => COMPUTE_UNITS,
        MAX_SHARED_MEMORY_PER_BLOCK => LDS_BYTES as i32,
        WARP_SIZE => wave_size(),
        _ => 0,
    });
    check_device(device)
}

#[unsafe(export_name = "hipGetDeviceCount")]
extern "C" fn device_count(count: &mut MaybeUninit<i32>) -> Status {
    count.write(1);
    Status::SUCCESS
}

#[unsafe(export_name = "hipGetDevice")]
extern "C" fn current_device(device: &mut MaybeUninit<i32>) -> Status {
    device.write(0);
    Status::SUCCESS
}

#[unsafe(export_name = "hipSetDevice")]
extern "C" fn set_device(device: i32) -> Status {
    check_device(device)
}

#[unsafe(export_name = "hipRuntimeGetVersion")]
extern "C" fn runtime_version(version: &mut MaybeUninit<i32>) -> Status {
    version.write(RUNTIME_VERSION);
    Status::SUCCESS
}

#[unsafe(export_name = "hipDeviceGetPCIBusId")]
unsafe extern "C" fn bus_id(text: *mut c_char, room: i32, device: i32) -> Status {
    // SAFETY: the caller has `room` bytes at `text`, and the format takes no arguments.
    unsafe { libc::snprintf(text, room as usize, c"0000:01:00.0".as_ptr()) };
    check_device(device)
}

#[unsafe(export_name = "hipMemGetInfo")]
extern "C" fn memory_info(free: &mut MaybeUninit<usize>, all: &mut MaybeUninit<usize>) -> Status {
    free.write(MEMORY_BYTES);
    all.write(MEMORY_BYTES);
    Status::SUCCESS
}

/// How many groups fit on a compute unit. Hosts choose a grid by it, and any number is correct.
#[unsafe(export_name = "hipOccupancyMaxActiveBlocksPerMultiprocessor")]
extern "C" fn occupancy(groups: &mut MaybeUninit<i32>, _kernel: *const c_void) -> Status {
    groups.write(2);
    Status::SUCCESS
}

#[unsafe(export_name = "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor")]
extern "C" fn module_occupancy(groups: &mut MaybeUninit<i32>, kernel: *const c_void) -> Status {
    occupancy(groups, kernel)
}

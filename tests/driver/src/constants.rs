//! The numbers of `CL/cl.h` and `CL/cl_ext.h` that the driver uses.

pub const CL_SUCCESS: i32 = 0;
pub const CL_OUT_OF_HOST_MEMORY: i32 = -6;
pub const CL_BUILD_PROGRAM_FAILURE: i32 = -11;
pub const CL_INVALID_VALUE: i32 = -30;

pub const CL_BUILD_SUCCESS: i32 = 0;
pub const CL_BUILD_NONE: i32 = -1;

pub const CL_DEVICE_TYPE_CPU: u64 = 1 << 1;
pub const CL_DEVICE_TYPE_GPU: u64 = 1 << 2;
pub const CL_DEVICE_TYPE_ACCELERATOR: u64 = 1 << 3;

pub const CL_PLATFORM_VERSION: u32 = 0x901;
pub const CL_PLATFORM_NAME: u32 = 0x902;
pub const CL_PLATFORM_VENDOR: u32 = 0x903;
pub const CL_PLATFORM_EXTENSIONS: u32 = 0x904;
pub const CL_PLATFORM_ICD_SUFFIX_KHR: u32 = 0x920;

pub const CL_DEVICE_TYPE: u32 = 0x1000;
pub const CL_DEVICE_NAME: u32 = 0x102b;
pub const CL_DEVICE_VENDOR: u32 = 0x102c;
pub const CL_DRIVER_VERSION: u32 = 0x102d;
pub const CL_DEVICE_VERSION: u32 = 0x102f;
pub const CL_DEVICE_EXTENSIONS: u32 = 0x1030;
pub const CL_DEVICE_PLATFORM: u32 = 0x1031;

pub const CL_PROGRAM_DEVICES: u32 = 0x1163;
pub const CL_PROGRAM_BINARY_SIZES: u32 = 0x1165;
pub const CL_PROGRAM_BINARIES: u32 = 0x1166;
pub const CL_PROGRAM_BUILD_STATUS: u32 = 0x1181;
pub const CL_PROGRAM_BUILD_LOG: u32 = 0x1183;

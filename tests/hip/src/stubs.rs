//! Functions that have nothing to do on a synchronous device, and those that it lacks.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::dangling_mut;

use crate::status::{Status, stop};

macro_rules! do_nothing {
    ($($name:ident),+ $(,)?) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> Status {
            Status::SUCCESS
        }
    )+};
}

/// The handle is never looked at, but must not be null.
macro_rules! make_a_handle {
    ($($name:ident),+ $(,)?) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(handle: &mut MaybeUninit<*mut c_void>) -> Status {
            handle.write(dangling_mut());
            Status::SUCCESS
        }
    )+};
}

/// The libraries import these, and so do not load without them.
macro_rules! unsupported {
    ($($name:ident),+ $(,)?) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> Status {
            stop(concat!(stringify!($name), " is not supported"))
        }
    )+};
}

do_nothing![
    __hipUnregisterFatBinary,
    hipDeviceSynchronize,
    hipEventDestroy,
    hipEventRecord,
    hipEventSynchronize,
    hipFuncSetAttribute,
    hipMemAdvise,
    hipMemPoolTrimTo,
    hipModuleUnload,
    hipStreamDestroy,
    hipStreamQuery,
    hipStreamSynchronize,
    hipStreamWaitEvent,
    roctxRangePop,
    roctxRangePushA,
];

make_a_handle![hipDeviceGetDefaultMemPool, hipEventCreateWithFlags, hipStreamCreateWithFlags];

unsupported![
    hipDeviceCanAccessPeer,
    hipDeviceEnablePeerAccess,
    hipGraphDestroy,
    hipGraphExecDestroy,
    hipGraphExecUpdate,
    hipGraphInstantiate,
    hipGraphLaunch,
    hipHostGetDevicePointer,
    hipHostRegister,
    hipHostUnregister,
    hipLaunchCooperativeKernel,
    hipMemcpyPeerAsync,
    hipStreamBeginCapture,
    hipStreamEndCapture,
];

#[unsafe(export_name = "hipStreamIsCapturing")]
extern "C" fn is_capturing(_stream: *const c_void, answer: &mut MaybeUninit<i32>) -> Status {
    answer.write(0);
    Status::SUCCESS
}

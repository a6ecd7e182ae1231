//! A stand-in for `libamdhip64.so.6` and `libroctx64.so.4`, with what rocBLAS and ggml import.
//!
//! It has one device, and each call has finished when it returns. The command chooses the code
//! (`amdpatch extract`) and runs it (`amdpatch run`).
//!
//! | Variable | Meaning |
//! |---|---|
//! | `TEST_HIP_COMMAND` | The path of `amdpatch` |
//! | `TEST_HIP_GPU` | The GPU whose code loads, such as `gfx90a:sramecc+:xnack-` |
//! | `TEST_HIP_REPORTED_GPU` | The name that the host is told |
//! | `TEST_HIP_FOLDER` | An empty folder for code objects, device memory and `launches.jsonl` |
//!
//! A launch that fails ends the process with status 70, because a host may ignore an error code.
//! The folder then holds all that is needed to repeat it.
//!
//! Functions leave out the trailing arguments that they ignore, such as the stream. The System V
//! calling convention allows that: the caller removes the arguments.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![allow(unsafe_code)]

mod device;
mod image;
mod launch;
mod memory;
mod metadata;
mod module;
mod registry;
mod run;
mod settings;
mod status;
mod stubs;

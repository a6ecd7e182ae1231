//! Building, fetching, patching and reloading an OpenCL program for one device.
//!
//! libOpenCL is loaded when it is first needed, so a program that links this starts without one.
//! Each step and each OpenCL call is traced through the `log` crate.
//!
//! ```no_run
//! use amdpatch::Rules;
//! use amdpatch::opencl::{Build, Context, Device, Scope};
//!
//! # let source = "";
//! let device = Device::at(0, Scope::Present)?;
//! let context = Context::new(&device)?;
//! let built = Build::new(source)
//!     .options("-D BFI_INT")
//!     .rules(Rules::bfi_int())
//!     .fallback_options("")
//!     .run(&context, &device)?;
//! println!("{}", built.route());
//! let program = built.program().as_raw(); // for clCreateKernel
//! # Ok::<(), amdpatch::Error>(())
//! ```
//!
//! # Ownership
//!
//! A [`Context`] or a [`Program`] holds one reference, and releases it when dropped. `from_raw`
//! takes a reference of its own and leaves the caller's alone, `as_raw` lends the handle, and
//! `into_raw` hands the reference over.

mod binary;
mod build;
mod built;
mod cache;
mod device;
mod driver;
mod fallback;
mod fetch;
mod includes;
mod load;
mod route;

pub use build::Build;
pub use built::Built;
pub use device::{Device, DeviceTypes, Platform, Scope, platforms};
pub use driver::{Context, Program, RawContext, RawDevice, RawProgram};
pub use route::Route;

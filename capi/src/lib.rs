//! amdpatch for C and C++, over its public Rust API.
//!
//! `cargo xtask header` makes include/amdpatch.h from this crate, so the documentation of each public
//! item is written for C. The rules that hold for all of them are in cbindgen.toml, which has the
//! start of the header. Each `unsafe` block relies on the caller having kept those rules.
//!
//! | Module | Its job |
//! |---|---|
//! | `rules`, `patch`, `port`, `opencl` | The calls |
//! | `buffer`, `report`, `assessment`, `error` | Their results |
//! | `argument`, `flags` | Checking what comes from C |
//! | `owned` | Keeping a result alive until C frees it |

#![allow(unsafe_code)]
#![warn(clippy::print_stdout, clippy::print_stderr, clippy::exit)]
#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

#[cfg(panic = "abort")]
compile_error!("a panic must unwind, so that it can be returned to C as an error");

mod argument;
mod assessment;
mod buffer;
mod error;
mod flags;
mod opencl;
mod owned;
mod patch;
mod port;
mod report;
mod rules;

use std::ffi::c_char;

/// The library's version, such as "0.1.0". The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn amdpatch_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

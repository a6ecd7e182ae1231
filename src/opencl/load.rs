//! Handing a source or a binary to the driver.

use std::ffi::CString;

use cl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS};
use cl3::program::CL_PROGRAM_BUILD_LOG;

use super::binary::parse_for;
use super::device::Device;
use super::driver::{Context, Program};
use crate::error::{Error, ErrorKind, Result};
use crate::text::Text;

impl Context {
    /// Builds a program from a saved binary, after checking that it parses and is for the device's
    /// GPU. Drivers do not check: they run the wrong GPU's code, or abort on a damaged binary.
    pub fn load(&self, device: &Device, binary: &[u8], options: &str) -> Result<Program> {
        if device.target().is_none() {
            let message = format!(
                "{} is no AMD GPU that this release knows, so a binary cannot be checked for it",
                device.shown()
            );
            return Err(Error::new(ErrorKind::UnknownTarget, message));
        }
        parse_for(device, binary)?;
        self.load_unchecked(device, binary, options)
    }

    pub(super) fn load_unchecked(
        &self,
        device: &Device,
        binary: &[u8],
        options: &str,
    ) -> Result<Program> {
        build(self.program_from_binary(device.id, binary)?, device, options)
    }

    pub(super) fn compile(&self, device: &Device, source: &[u8], options: &str) -> Result<Program> {
        log::debug!("building for {} with options `{options}`", device.shown());
        build(self.program_from_source(source)?, device, options)
    }
}

fn build(program: Program, device: &Device, options: &str) -> Result<Program> {
    let Ok(options) = CString::new(options) else {
        return Err(Error::new(ErrorKind::InvalidArgument, "the build options hold a NUL byte"));
    };
    let Err(error) = program.build(device.id, &options) else { return Ok(program) };
    match error.opencl_code() {
        Some(code @ (CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BUILD_OPTIONS)) => {
            let mut message = format!("{error} for {}", device.shown());
            push_build_log(&mut message, &program, device);
            Err(Error::new(ErrorKind::BuildFailed, message).with_opencl_code(code))
        }
        _ => Err(error),
    }
}

/// Adds each line of the compiler's log on a line of its own, safe on a terminal.
fn push_build_log(message: &mut String, program: &Program, device: &Device) {
    let log = match program.build_info(device.id, CL_PROGRAM_BUILD_LOG) {
        Ok(answer) => answer.text(),
        Err(error) => format!("(there is no log: {error})"),
    };
    for line in log.replace('\t', "    ").lines() {
        *message += &format!("\n{}", Text::new(line.as_bytes()));
    }
}

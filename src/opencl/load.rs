//! Handing a source or a binary to the driver.

use std::ffi::CString;

use cl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS};

use super::{Context, Device, Program};
use crate::container::Format;
use crate::error::{Error, ErrorKind, Result};
use crate::program::{Program as Binary, ReadOptions};
use crate::selection::Selection;
use crate::target::{Gpu, Target};
use crate::text::Text;

/// Devices that some Mesa releases compile for as an older sibling.
const MESA_STAND_INS: [(&str, &[&str]); 2] = [
    ("gfx909", &["gfx90c"]),
    ("gfx1030", &["gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
];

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
    let options = CString::new(options)
        .map_err(|_| Error::new(ErrorKind::InvalidArgument, "the build options hold a NUL byte"))?;
    let Err(error) = program.build(device.id, &options) else { return Ok(program) };
    let Some(code @ (CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BUILD_OPTIONS)) = error.opencl_code()
    else {
        return Err(error);
    };
    let log =
        program.build_info(device.id, cl3::program::CL_PROGRAM_BUILD_LOG).map(|log| log.text());
    let log =
        log.unwrap_or_else(|error| format!("(there is no log: {error})")).replace('\t', "    ");
    let lines: String =
        log.lines().map(|line| format!("\n{}", Text::new(line.as_bytes()))).collect();
    Err(Error::new(ErrorKind::BuildFailed, format!("{error} for {}{lines}", device.shown()))
        .with_opencl_code(code))
}

/// Parses a binary, and fails unless it is for the device's GPU or its generic target. A device whose name we do not
/// know passes, so the binary must have come from it.
pub(super) fn parse_for<'a>(device: &Device, bytes: &'a [u8]) -> Result<Binary<'a>> {
    let options = ReadOptions { assume: device.target(), ..ReadOptions::default() };
    let binary = Binary::parse_with(bytes, &options).map_err(|error| match error.kind() {
        ErrorKind::UnknownFormat | ErrorKind::NoGpuCode => {
            log::debug!("{error}");
            let message = format!(
                "the binary for {} holds no AMD machine code to patch or check; choose an AMD GPU",
                device.shown()
            );
            Error::new(ErrorKind::NoGpuCode, message)
        }
        _ => error,
    })?;
    let Some(wanted) = device.target() else { return Ok(binary) };
    for object in binary.objects() {
        let object = object?;
        object.kernels().map(drop)?;
        let found = object.known_target()?;
        let is_loadable = !wanted.choose_from(&[Some(found)]).is_empty();
        if !(is_loadable || binary.format() == Format::Clover && stands_in(found, wanted)) {
            let message = format!(
                "the binary is for {found}, but {} is {wanted}; build it for this device",
                device.shown()
            );
            return Err(Error::new(ErrorKind::WrongTarget, message));
        }
    }
    Ok(binary)
}

fn stands_in(found: Target, device: Target) -> bool {
    let is = |target: Target, name: &str| Gpu::named(name) == Some(target.gpu());
    MESA_STAND_INS
        .iter()
        .any(|(older, newer)| is(found, older) && newer.iter().any(|name| is(device, name)))
}

pub(super) fn code_of(binary: &Binary<'_>) -> Result<Vec<Vec<u8>>> {
    let mut code = Vec::new();
    for object in binary.objects() {
        code.extend(object?.select(&Selection::all())?.map(|kernel| kernel.code().to_vec()));
    }
    Ok(code)
}

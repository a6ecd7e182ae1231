//! Reading a program binary, and checking that it is for a device.

use super::device::Device;
use crate::container::Format;
use crate::error::{Error, ErrorKind, Result};
use crate::program::{Program, ReadOptions};
use crate::selection::Selection;
use crate::target::{Gpu, Target};

/// A GPU that some Mesa releases compile for when the device is one of its newer siblings.
struct StandIn {
    compiled_for: &'static str,
    devices: &'static [&'static str],
}

const MESA_STAND_INS: [StandIn; 2] = [
    StandIn { compiled_for: "gfx909", devices: &["gfx90c"] },
    StandIn {
        compiled_for: "gfx1030",
        devices: &["gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"],
    },
];

/// Parses a binary, and fails unless it is for the device's GPU or its generic target. A device
/// whose name we do not know passes, so the binary must have come from it.
pub(super) fn parse_for<'a>(device: &Device, bytes: &'a [u8]) -> Result<Program<'a>> {
    let options = ReadOptions { assume: device.target(), ..ReadOptions::default() };
    let binary = match Program::parse_with(bytes, &options) {
        Ok(binary) => binary,
        Err(error) if matches!(error.kind(), ErrorKind::UnknownFormat | ErrorKind::NoGpuCode) => {
            log::debug!("{error}");
            let message = format!(
                "the binary for {} holds no AMD machine code to patch or check; choose an AMD GPU",
                device.shown()
            );
            return Err(Error::new(ErrorKind::NoGpuCode, message));
        }
        Err(error) => return Err(error),
    };
    let Some(wanted) = device.target() else { return Ok(binary) };
    for object in binary.objects() {
        let object = object?;
        // Listing the kernels reads the object's tables, and so finds any damage in them.
        let _kernels = object.kernels()?;
        let found = object.known_target()?;
        if !is_loadable(binary.format(), found, wanted) {
            let message = format!(
                "the binary is for {found}, but {} is {wanted}; build it for this device",
                device.shown()
            );
            return Err(Error::new(ErrorKind::WrongTarget, message));
        }
    }
    Ok(binary)
}

fn is_loadable(format: Format, code: Target, device: Target) -> bool {
    if !device.choose_from(&[Some(code)]).is_empty() {
        return true;
    }
    format == Format::Clover && is_mesa_stand_in(code.gpu(), device.gpu())
}

fn is_mesa_stand_in(code: Gpu, device: Gpu) -> bool {
    MESA_STAND_INS
        .iter()
        .any(|stand_in| code.is_in(&[stand_in.compiled_for]) && device.is_in(stand_in.devices))
}

/// The code of each function of a binary for `device`. Drivers rewrite the rest of a binary, so
/// this is what two binaries are compared by.
pub(super) fn code_for(device: &Device, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
    let binary = parse_for(device, bytes)?;
    let mut code = Vec::new();
    for object in binary.objects() {
        let object = object?;
        for function in object.select(&Selection::all())? {
            code.push(function.code().to_vec());
        }
    }
    Ok(code)
}

//! Getting one device's binary out of a built program.

use cl3::error_codes::CL_INVALID_BINARY;
use cl3::program::{CL_BUILD_SUCCESS, CL_PROGRAM_BUILD_STATUS};

use super::device::no_such_device;
use super::driver::DeviceId;
use super::load::parse_for;
use super::{Device, Program};
use crate::error::{Error, ErrorKind, Result};

impl Program {
    /// The binary that was built for `device`, and no other device's.
    pub fn binary(&self, device: &Device) -> Result<Vec<u8>> {
        let devices = self.devices()?;
        // Clover gives 16 bytes for a program that was never built, so the size cannot tell.
        if !devices.contains(&device.id) || !self.is_built_for(device.id)? {
            return Err(not_built(device));
        }
        let sizes = self.binary_sizes()?;
        let slot = self.slot_of(device.id, &devices, sizes.len())?;
        if slot.map_or_else(|| sizes.iter().all(|&size| size == 0), |slot| sizes[slot] == 0) {
            let message = format!(
                "the driver gives a binary of 0 bytes for {}; it may not offer binaries",
                device.shown()
            );
            return Err(Error::new(ErrorKind::EmptyBinary, message));
        }
        log::debug!("fetching binaries of {sizes:?} bytes");
        // A driver may insist on a slot for each device, even if it gave fewer sizes.
        let mut room = sizes.clone();
        room.resize(devices.len().max(sizes.len()), sizes.iter().copied().max().unwrap_or(0));
        // SAFETY: each slot has the size that the driver gave for it, and any others the largest.
        let mut binaries = unsafe { self.binaries(&room) }?;
        binaries.truncate(sizes.len());
        match slot {
            Some(slot) => Ok(binaries.swap_remove(slot)),
            None => self.the_one_that_loads(device, binaries),
        }
    }

    /// The binary of the device at `index` of the program's `CL_PROGRAM_DEVICES`.
    ///
    /// ROCm lists only the devices that were built, in an order of its own, so prefer
    /// [`binary`](Self::binary) where the handle is known.
    pub fn binary_at(&self, index: usize) -> Result<Vec<u8>> {
        let devices = self
            .devices()?
            .into_iter()
            .map(|id| Device::read(id, None))
            .collect::<Result<Vec<_>>>()?;
        self.binary(devices.get(index).ok_or_else(|| no_such_device(index, &devices))?)
    }

    fn is_built_for(&self, device: DeviceId) -> Result<bool> {
        let status = self.build_info(device, CL_PROGRAM_BUILD_STATUS)?;
        Ok(i32::from_ne_bytes(status.array()?) == CL_BUILD_SUCCESS)
    }

    /// A driver may list every device, but have slots only for those that were built.
    fn slot_of(
        &self,
        device: DeviceId,
        listed: &[DeviceId],
        slots: usize,
    ) -> Result<Option<usize>> {
        let mut owners = Vec::new();
        for &other in listed {
            if slots == listed.len() || self.is_built_for(other)? {
                owners.push(other);
            }
        }
        if owners.len() != slots {
            return Ok(None);
        }
        Ok(owners.iter().position(|&owner| owner == device))
    }

    /// PoCL also calls every device built, so no query says whose a slot is. But it refuses to load
    /// a binary on another kind of device.
    fn the_one_that_loads(&self, device: &Device, binaries: Vec<Vec<u8>>) -> Result<Vec<u8>> {
        let context = self.context()?;
        let mut accepted = Vec::new();
        for binary in binaries {
            if device.target().is_some() && parse_for(device, &binary).is_err() {
                continue;
            }
            match context.program_from_binary(device.id, &binary) {
                Err(error) if error.opencl_code() == Some(CL_INVALID_BINARY) => {}
                other => accepted.push(other.map(|_| binary)?),
            }
        }
        accepted.dedup();
        if accepted.len() > 1 {
            let message =
                "the driver does not say which binary is whose; use a context with one device";
            return Err(Error::new(ErrorKind::Driver, message));
        }
        accepted.pop().ok_or_else(|| not_built(device))
    }
}

fn not_built(device: &Device) -> Error {
    let message = format!(
        "the program has not been built for {}; build it for that device first",
        device.shown()
    );
    Error::new(ErrorKind::NotBuilt, message)
}

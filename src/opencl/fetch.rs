//! Getting one device's binary out of a built program.
//!
//! OpenCL gives a program's binaries as a list of *slots*, which should match its list of devices.
//! Drivers differ in which devices they list and which get a slot, so the slot is found in one of
//! three ways: by position if the lists are of one length; by position among the devices that were
//! built; or else by seeing which binary the device will load. If none of them settles it, that is
//! an error, and never another device's binary.

use cl3::error_codes::CL_INVALID_BINARY;
use cl3::program::{CL_BUILD_SUCCESS, CL_PROGRAM_BUILD_STATUS};

use super::binary::parse_for;
use super::device::{Device, no_such_device};
use super::driver::{DeviceId, Program};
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
        let is_empty = match slot {
            Some(slot) => sizes[slot] == 0,
            None => sizes.iter().all(|&size| size == 0),
        };
        if is_empty {
            let message = format!(
                "the driver gives a binary of 0 bytes for {}; it may not offer binaries",
                device.shown()
            );
            return Err(Error::new(ErrorKind::EmptyBinary, message));
        }
        let mut binaries = self.fetch_slots(&sizes, devices.len())?;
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
        let mut devices = Vec::new();
        for id in self.devices()? {
            devices.push(Device::read(id, None)?);
        }
        match devices.get(index) {
            Some(device) => self.binary(device),
            None => Err(no_such_device(index, &devices)),
        }
    }

    /// A binary for each of `sizes`, which must be those that the driver gave.
    fn fetch_slots(&self, sizes: &[usize], device_count: usize) -> Result<Vec<Vec<u8>>> {
        log::debug!("fetching binaries of {sizes:?} bytes");
        // A driver may insist on a slot for each device, even if it gave fewer sizes.
        let largest = sizes.iter().copied().max().unwrap_or(0);
        let mut room = sizes.to_vec();
        room.resize(device_count.max(sizes.len()), largest);
        // SAFETY: each slot has the size that the driver gave for it, and any others the largest.
        let mut binaries = unsafe { self.binaries(&room) }?;
        binaries.truncate(sizes.len());
        Ok(binaries)
    }

    fn is_built_for(&self, device: DeviceId) -> Result<bool> {
        let status = self.build_info(device, CL_PROGRAM_BUILD_STATUS)?;
        Ok(i32::from_ne_bytes(status.array()?) == CL_BUILD_SUCCESS)
    }

    /// A driver may list every device, but have slots only for those that were built. `None`
    /// means that the queries do not say which slot is whose.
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
                Ok(_program) => accepted.push(binary),
                Err(error) if error.opencl_code() == Some(CL_INVALID_BINARY) => {}
                Err(error) => return Err(error),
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

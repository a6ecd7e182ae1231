//! Platforms and devices.

use std::fmt::{self, Display};
use std::sync::Arc;

use cl3::error_codes::{CL_DEVICE_NOT_FOUND, CL_INVALID_PROPERTY};
use cl3::{device as key, platform as platform_key};

use super::driver::{Context, DeviceId, PlatformId, RawDevice, no_driver};
use crate::error::{Error, ErrorKind, Result};
use crate::target::{Gpu, Target};
use crate::text::Text;

/// Which devices to list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Those in this machine.
    Present,
    /// Also those that AMD's drivers can compile for, but not run on.
    WithOffline,
}

/// One OpenCL driver.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Platform {
    /// `CL_PLATFORM_NAME`.
    pub name: String,
    /// `CL_PLATFORM_VENDOR`.
    pub vendor: String,
    /// `CL_PLATFORM_VERSION`.
    pub version: String,
    /// `CL_PLATFORM_EXTENSIONS`.
    pub extensions: Vec<String>,
    /// Its devices, in the driver's order.
    pub devices: Vec<Device>,
}

/// The bits of `CL_DEVICE_TYPE`. A device may have several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceTypes(u64);

impl DeviceTypes {
    /// The bits as the driver gave them.
    pub fn bits(self) -> u64 {
        self.0
    }

    /// `default`, `cpu`, `gpu`, `accelerator`, `custom`, or an unknown bit in hexadecimal.
    pub fn names(self) -> impl Iterator<Item = String> {
        let set_bits = (0..u64::BITS as usize).filter(move |bit| (self.0 >> bit) & 1 != 0);
        set_bits.map(type_name)
    }

    fn is_gpu(self) -> bool {
        self.bits() & key::CL_DEVICE_TYPE_GPU != 0
    }
}

fn type_name(bit: usize) -> String {
    const NAMES: [&str; 5] = ["default", "cpu", "gpu", "accelerator", "custom"];
    match NAMES.get(bit) {
        Some(name) => name.to_string(),
        None => format!("{:#x}", 1_u64 << bit),
    }
}

impl Display for DeviceTypes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names().collect::<Vec<_>>().join(", "))
    }
}

/// One OpenCL device.
#[derive(Clone, Debug)]
pub struct Device {
    pub(super) id: DeviceId,
    /// An offline device is valid only in the context that listed it.
    offline_context: Option<Arc<Context>>,
    name: String,
    vendor: String,
    version: String,
    driver_version: String,
    extensions: String,
    types: DeviceTypes,
}

/// Every platform with its devices. A device's index counts from 0 across all of them.
pub fn platforms(scope: Scope) -> Result<Vec<Platform>> {
    let ids = PlatformId::all()?;
    if ids.is_empty() {
        return Err(no_driver("libOpenCL finds no driver"));
    }
    ids.into_iter().map(|id| read_platform(id, scope)).collect()
}

impl Platform {
    /// Whether the driver is one that can have offline devices. ROCm has them without listing
    /// the extension.
    pub fn may_have_offline_devices(&self) -> bool {
        is_amd(&self.vendor) || self.extensions.iter().any(|name| name == "cl_amd_offline_devices")
    }
}

fn is_amd(vendor: &str) -> bool {
    vendor.starts_with("AMD") || vendor.starts_with("Advanced Micro Devices")
}

fn read_platform(id: PlatformId, scope: Scope) -> Result<Platform> {
    let present = id.devices()?;
    let name = id.info(platform_key::CL_PLATFORM_NAME)?.text();
    let vendor = id.info(platform_key::CL_PLATFORM_VENDOR)?.text();
    let version = id.info(platform_key::CL_PLATFORM_VERSION)?.text();
    let extensions = id.info(platform_key::CL_PLATFORM_EXTENSIONS)?.text();
    let extensions = extensions.split_whitespace().map(String::from).collect();

    let mut platform = Platform { name, vendor, version, extensions, devices: Vec::new() };
    for &device in &present {
        platform.devices.push(Device::read(device, None)?);
    }
    if scope == Scope::WithOffline && platform.may_have_offline_devices() {
        platform.devices.extend(read_offline_devices(id, &present)?);
    }
    Ok(platform)
}

/// The devices that the platform can compile for, other than those that are `present`.
fn read_offline_devices(platform: PlatformId, present: &[DeviceId]) -> Result<Vec<Device>> {
    let context = match platform.offline_context() {
        Ok(context) => Arc::new(context),
        Err(error) if means_no_offline_devices(&error) => return Ok(Vec::new()),
        Err(error) => return Err(error),
    };
    let mut devices = Vec::new();
    for device in context.devices()? {
        if !present.contains(&device) {
            devices.push(Device::read(device, Some(Arc::clone(&context)))?);
        }
    }
    Ok(devices)
}

fn means_no_offline_devices(error: &Error) -> bool {
    matches!(error.opencl_code(), Some(CL_INVALID_PROPERTY | CL_DEVICE_NOT_FOUND))
}

impl Context {
    /// A context for one device. An offline device shares that of all the others.
    pub fn new(device: &Device) -> Result<Self> {
        match &device.offline_context {
            Some(context) => context.share(),
            None => Self::with_one_device(device.id),
        }
    }
}

impl Device {
    /// The device with this index, counting from 0 across all [`platforms`].
    pub fn at(index: usize, scope: Scope) -> Result<Self> {
        let mut all: Vec<Self> =
            platforms(scope)?.into_iter().flat_map(|platform| platform.devices).collect();
        if index >= all.len() {
            return Err(no_such_device(index, &all));
        }
        Ok(all.swap_remove(index))
    }

    /// Describes a device that other code has found.
    ///
    /// # Safety
    ///
    /// `raw` must be a `cl_device_id` from the system's libOpenCL. It is not retained, so a
    /// sub-device or an offline device must outlive the result.
    pub unsafe fn from_raw(raw: RawDevice) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        Self::read(unsafe { DeviceId::new(raw) }, None)
    }

    pub(super) fn read(id: DeviceId, offline_context: Option<Arc<Context>>) -> Result<Self> {
        Ok(Self {
            id,
            offline_context,
            name: id.info(key::CL_DEVICE_NAME)?.text(),
            vendor: id.info(key::CL_DEVICE_VENDOR)?.text(),
            version: id.info(key::CL_DEVICE_VERSION)?.text(),
            driver_version: id.info(key::CL_DRIVER_VERSION)?.text(),
            extensions: id.info(key::CL_DEVICE_EXTENSIONS)?.text(),
            types: DeviceTypes(u64::from_ne_bytes(id.info(key::CL_DEVICE_TYPE)?.array()?)),
        })
    }

    /// The handle.
    pub fn as_raw(&self) -> RawDevice {
        self.id.raw()
    }

    /// `CL_DEVICE_NAME`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `CL_DEVICE_VENDOR`.
    pub fn vendor(&self) -> &str {
        &self.vendor
    }

    /// `CL_DEVICE_VERSION`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// `CL_DRIVER_VERSION`.
    pub fn driver_version(&self) -> &str {
        &self.driver_version
    }

    /// `CL_DEVICE_EXTENSIONS`.
    pub fn extensions(&self) -> impl Iterator<Item = &str> {
        self.extensions.split_whitespace()
    }

    /// `CL_DEVICE_TYPE`.
    pub fn types(&self) -> DeviceTypes {
        self.types
    }

    /// Whether it was listed as an offline device.
    pub fn is_offline(&self) -> bool {
        self.offline_context.is_some()
    }

    /// The AMD GPU that its name stands for, if it is one that this release knows.
    pub fn target(&self) -> Option<Target> {
        if !is_amd(&self.vendor) || !self.types.is_gpu() {
            return None;
        }
        // AMD's drivers give a target's own name, such as "Cypress" or "gfx906:xnack-".
        if let Ok(target) = self.name.parse() {
            return Some(target);
        }
        gpu_in_mesa_name(&self.name).map(Target::from)
    }

    /// The name as a message shows it, safe on a terminal.
    pub(super) fn shown(&self) -> Text<'_> {
        Text::new(self.name.as_bytes())
    }
}

/// Mesa has the codename in the product, as in "AMD CYPRESS (DRM ...)", or among the details, as in
/// "Radeon RX 580 Series (polaris10, LLVM ...)".
fn gpu_in_mesa_name(name: &str) -> Option<Gpu> {
    let (product, details) = name.rsplit_once('(').unwrap_or((name, ""));
    if let Some(gpu) = details.split(", ").find_map(Gpu::named) {
        return Some(gpu);
    }
    Gpu::named(product.trim().trim_start_matches("AMD "))
}

pub(super) fn no_such_device(index: usize, valid: &[Device]) -> Error {
    let mut message = format!("there is no device {index}");
    if valid.is_empty() {
        message += ": the drivers list none. AMD's can still compile for offline devices";
    } else {
        message += "; the valid ones are:";
    }
    for (valid_index, device) in valid.iter().enumerate() {
        message += &format!("\n  {valid_index}: {}", device.shown());
    }
    Error::new(ErrorKind::NoSuchDevice, message)
}

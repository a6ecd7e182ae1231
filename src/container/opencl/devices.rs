//! Catalyst's numbers for its devices. Each of its formats has its own.

use crate::target::Gpu;

/// The GPU that has `number` in a table of numbers and code names.
pub(super) fn numbered(devices: &[(u32, &str)], number: u32) -> Option<Gpu> {
    let (_, name) = devices.iter().find(|(own, _)| *own == number)?;
    Gpu::named(name)
}

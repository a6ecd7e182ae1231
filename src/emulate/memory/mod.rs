//! The memory that a kernel can reach. Its addresses are only numbers, and never those of the host.
//!
//! ```text
//! 0x0000_7000_0000_0000   the buffers of the arguments, 2^36 bytes apart
//! 0x0000_7d00_0000_0000   the code object
//! 0x0000_7f00_0000_0000   the arguments, the dispatch packet and the queue
//! 0x0000_7f80_0000_0000   the scratch memory of one work-group's waves
//! 0x0001_0000_0000_0000   LDS, as flat instructions see it
//! 0x0002_0000_0000_0000   a lane's scratch memory, as flat instructions see it
//! ```

mod buffers;
mod journal;
mod lds;
mod scratch;

pub(super) use buffers::{AddressSpace, Buffer};
pub(super) use journal::{Journal, Journaled, Written};
pub(super) use lds::Lds;
pub(super) use scratch::Scratch;

use super::fault::Outcome;

pub(super) const FIRST_BUFFER: u64 = 0x7000_0000_0000;
pub(super) const BUFFER_SPACING: u64 = 1 << 36;
pub(super) const CODE_OBJECT: u64 = 0x7d00_0000_0000;
pub(super) const KERNARG: u64 = 0x7f00_0000_0000;
pub(super) const PACKET: u64 = 0x7f10_0000_0000;
pub(super) const QUEUE: u64 = 0x7f20_0000_0000;
pub(super) const SCRATCH: u64 = 0x7f80_0000_0000;
/// An aperture is the 4 GiB from such an address.
pub(super) const SHARED_APERTURE: u64 = 1 << 48;
pub(super) const PRIVATE_APERTURE: u64 = 2 << 48;
/// The address of a symbol that another object defines. No buffer is there, so only its use is a fault.
pub(super) const UNDEFINED: u64 = 0xdead_0000_0000_0000;

/// The memory that all work-groups share.
pub(crate) trait GlobalMemory {
    fn load(&mut self, address: u64, bytes: &mut [u8]) -> Outcome;
    fn store(&mut self, address: u64, bytes: &[u8]) -> Outcome;
}

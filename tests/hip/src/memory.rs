//! Device memory. Each allocation is a file, which the host has mapped at the allocation's device
//! address and which the command updates in place.

use std::ffi::c_void;
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::device::MEMORY_BYTES;
use crate::settings::SETTINGS;
use crate::status::{Status, stop};

const PAGE: usize = 4096;

/// Allocations are centred on multiples of this. So each one that is longer than a page crosses a
/// multiple of 2^32, where address arithmetic must carry.
const SPACING: usize = 2 * MEMORY_BYTES;

/// The addresses from here to 2^46 are free in a Linux process.
const FIRST_CENTRE: usize = 1 << 40;
const CENTRES: usize = ((1 << 46) - FIRST_CENTRE) / SPACING;

// Values of `hipMemoryType`.
const UNREGISTERED: i32 = 0;
const DEVICE: i32 = 2;

static ALLOCATIONS: Mutex<Vec<Allocation>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
pub struct Allocation {
    pub address: usize,
    size: usize,
}

impl Allocation {
    /// Addresses are reused as late as possible, so that a use after a free is a fault.
    fn new(size: usize) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let centre = FIRST_CENTRE + COUNT.fetch_add(1, Ordering::Relaxed) % CENTRES * SPACING;
        let pages = size.div_ceil(PAGE);
        Self { address: centre - pages / 2 * PAGE, size: pages * PAGE }
    }

    pub fn path(self) -> PathBuf {
        SETTINGS.folder.join(format!("memory-{:x}", self.address))
    }

    fn map(self) -> std::io::Result<*mut c_void> {
        let file = File::create_new(self.path())?;
        file.set_len(self.size as u64)?;
        let wanted = self.address as *mut c_void;
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_SHARED | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: with MAP_FIXED_NOREPLACE, no memory that is in use can be affected.
        let got = unsafe { libc::mmap(wanted, self.size, protection, flags, file.as_raw_fd(), 0) };
        if got == wanted { Ok(got) } else { Err(std::io::Error::last_os_error()) }
    }

    fn contains(self, address: usize) -> bool {
        (self.address..self.address + self.size).contains(&address)
    }
}

pub fn allocations() -> Vec<Allocation> {
    ALLOCATIONS.lock().unwrap().clone()
}

#[unsafe(export_name = "hipMalloc")]
extern "C" fn allocate(pointer: &mut MaybeUninit<*mut c_void>, size: usize) -> Status {
    let pointer = pointer.write(null_mut());
    if size > MEMORY_BYTES {
        return Status::OUT_OF_MEMORY.remembered();
    }
    if size > 0 {
        let allocation = Allocation::new(size);
        match allocation.map() {
            Ok(start) => *pointer = start,
            Err(error) => stop(&format!("cannot map {}: {error}", allocation.path().display())),
        }
        ALLOCATIONS.lock().unwrap().push(allocation);
    }
    Status::SUCCESS
}

#[unsafe(export_name = "hipFree")]
unsafe extern "C" fn free(pointer: *mut c_void) -> Status {
    if pointer.is_null() {
        return Status::SUCCESS;
    }
    let mut allocations = ALLOCATIONS.lock().unwrap();
    let Some(index) = allocations.iter().position(|each| each.address == pointer.addr()) else {
        stop(&format!("{pointer:p} was freed, but is not allocated"));
    };
    let allocation = allocations.remove(index);
    // SAFETY: this is a whole mapping of ours, and the caller has finished with it.
    unsafe { libc::munmap(pointer, allocation.size) };
    std::fs::remove_file(allocation.path()).unwrap();
    Status::SUCCESS
}

/// `hipPointerAttribute_t`.
#[derive(Default)]
#[repr(C)]
struct PointerAttributes {
    memory_type: i32,
    device: i32,
    device_pointer: usize,
    host_pointer: usize,
    is_managed: i32,
    allocation_flags: u32,
}

#[unsafe(export_name = "hipPointerGetAttributes")]
extern "C" fn describe(output: &mut MaybeUninit<PointerAttributes>, address: usize) -> Status {
    let attributes = output.write(PointerAttributes::default());
    if allocations().iter().any(|allocation| allocation.contains(address)) {
        attributes.memory_type = DEVICE;
        attributes.device_pointer = address;
    } else {
        attributes.memory_type = UNREGISTERED;
    }
    Status::SUCCESS
}

#[unsafe(export_name = "hipMemset")]
unsafe extern "C" fn fill(to: *mut u8, byte: i32, size: usize) -> Status {
    // SAFETY: the caller has `size` bytes there, and device memory is mapped.
    unsafe { to.write_bytes(byte as u8, size) };
    Status::SUCCESS
}

#[unsafe(export_name = "hipMemcpy")]
unsafe extern "C" fn copy(to: *mut u8, from: *const u8, size: usize) -> Status {
    // SAFETY: the caller has `size` bytes at each, and device memory is mapped.
    unsafe { to.copy_from(from, size) };
    Status::SUCCESS
}

#[unsafe(export_name = "hipMemcpy2D")]
unsafe extern "C" fn copy_rows(
    to: *mut u8,
    to_pitch: usize,
    from: *const u8,
    from_pitch: usize,
    width: usize,
    height: usize,
) -> Status {
    for row in 0..height {
        // SAFETY: the caller has `height` rows of `width` bytes at each, a pitch apart.
        unsafe { copy(to.add(row * to_pitch), from.add(row * from_pitch), width) };
    }
    Status::SUCCESS
}

// The rest are the same functions under other names.

#[unsafe(export_name = "hipMallocAsync")]
extern "C" fn allocate_async(pointer: &mut MaybeUninit<*mut c_void>, size: usize) -> Status {
    allocate(pointer, size)
}

#[unsafe(export_name = "hipMallocManaged")]
extern "C" fn allocate_managed(pointer: &mut MaybeUninit<*mut c_void>, size: usize) -> Status {
    allocate(pointer, size)
}

#[unsafe(export_name = "hipHostMalloc")]
extern "C" fn allocate_on_host(pointer: &mut MaybeUninit<*mut c_void>, size: usize) -> Status {
    allocate(pointer, size)
}

#[unsafe(export_name = "hipFreeAsync")]
unsafe extern "C" fn free_async(pointer: *mut c_void) -> Status {
    // SAFETY: the caller makes the same promises.
    unsafe { free(pointer) }
}

#[unsafe(export_name = "hipHostFree")]
unsafe extern "C" fn free_on_host(pointer: *mut c_void) -> Status {
    // SAFETY: the caller makes the same promises.
    unsafe { free(pointer) }
}

#[unsafe(export_name = "hipMemsetAsync")]
unsafe extern "C" fn fill_async(to: *mut u8, byte: i32, size: usize) -> Status {
    // SAFETY: the caller makes the same promises.
    unsafe { fill(to, byte, size) }
}

#[unsafe(export_name = "hipMemcpyAsync")]
unsafe extern "C" fn copy_async(to: *mut u8, from: *const u8, size: usize) -> Status {
    // SAFETY: the caller makes the same promises.
    unsafe { copy(to, from, size) }
}

#[unsafe(export_name = "hipMemcpy2DAsync")]
unsafe extern "C" fn copy_rows_async(
    to: *mut u8,
    to_pitch: usize,
    from: *const u8,
    from_pitch: usize,
    width: usize,
    height: usize,
) -> Status {
    // SAFETY: the caller makes the same promises.
    unsafe { copy_rows(to, to_pitch, from, from_pitch, width, height) }
}

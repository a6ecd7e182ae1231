//! A new file in memory.

use crate::owned::{self, Storage};

/// A whole new file, of the same kind as the input. Its size may differ from the input's.
#[repr(C)]
#[derive(Debug)]
pub struct Buffer {
    pub data: *const u8,
    pub size: usize,
}

impl Buffer {
    pub(crate) fn hand_over(bytes: Vec<u8>) -> *mut Self {
        let mut storage = Storage::default();
        let view = Self { size: bytes.len(), data: storage.array(bytes) };
        storage.hand_over(view)
    }
}

/// Frees a buffer and its data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_buffer_free(buffer: *mut Buffer) {
    // SAFETY: it is null, or ours.
    unsafe { owned::free(buffer) }
}

//! Pointers from C, as Rust's values. Each function takes the name that the header gives the argument.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{NonNull, null_mut};

use crate::error::{Failure, Result};

pub(crate) fn required<T>(name: &'static str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Failure::Argument { name, problem: "must not be NULL".into() })
}

/// # Safety
///
/// `data` must be null, or point to `size` bytes that do not change during `'a`.
pub(crate) unsafe fn bytes<'a>(
    name: &'static str,
    data: *const c_void,
    size: usize,
) -> Result<&'a [u8]> {
    let data = required(name, NonNull::new(data.cast::<u8>().cast_mut()))?;
    // This is what a failed `ftell` or `read` gives, once it is cast to `size_t`.
    if size > isize::MAX as usize {
        return Err(Failure::Argument { name, problem: format!("cannot have {size} bytes") });
    }
    // SAFETY: the caller vouches for the bytes.
    Ok(unsafe { std::slice::from_raw_parts(data.as_ptr(), size) })
}

/// # Safety
///
/// `text` must be null, or a string that ends in a NUL and does not change during `'a`.
pub(crate) unsafe fn optional_string<'a>(
    name: &'static str,
    text: *const c_char,
) -> Result<Option<&'a str>> {
    if text.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller vouches for the string.
    match unsafe { CStr::from_ptr(text) }.to_str() {
        Ok(text) => Ok(Some(text)),
        Err(error) => {
            let problem = format!("is not UTF-8, at byte {}", error.valid_up_to());
            Err(Failure::Argument { name, problem })
        }
    }
}

/// # Safety
///
/// As for [`optional_string`].
pub(crate) unsafe fn string<'a>(name: &'static str, text: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller vouches for the string.
    required(name, unsafe { optional_string(name, text) }?)
}

/// Sets the place for a result to null, which it stays if the call fails. `None` if there is no place.
///
/// # Safety
///
/// `place` must be null, or be writable and used by nothing else during `'a`.
pub(crate) unsafe fn cleared<'a, T>(place: *mut *mut T) -> Option<&'a mut *mut T> {
    if place.is_null() {
        return None;
    }
    // SAFETY: the caller vouches for the place. C may not have initialised it, so it is written first.
    unsafe {
        place.write(null_mut());
        place.as_mut()
    }
}

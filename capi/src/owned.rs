//! Results that C reads as plain structs, together with the memory that they point into.

use std::any::Any;
use std::collections::HashSet;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::ptr::null;

/// The strings and arrays of one result. They stay where they are until it is dropped.
#[derive(Debug, Default)]
pub(crate) struct Storage {
    /// Equal strings are kept once. A kernel's name can run to kilobytes, and each of its sites has it.
    strings: HashSet<CString>,
    arrays: Vec<Box<dyn Any>>,
}

impl Storage {
    pub(crate) fn string(&mut self, text: impl Display) -> *const c_char {
        // A NUL would cut the string short, so it is escaped as other control characters are.
        let escaped = text.to_string().replace('\0', r"\u{0}");
        let string = CString::new(escaped).unwrap_or_default();
        if let Some(kept) = self.strings.get(&string) {
            return kept.as_ptr();
        }
        let pointer = string.as_ptr();
        self.strings.insert(string);
        pointer
    }

    /// Null for `None`.
    pub(crate) fn optional_string(&mut self, text: Option<impl Display>) -> *const c_char {
        match text {
            Some(text) => self.string(text),
            None => null(),
        }
    }

    /// Null if there are no items.
    pub(crate) fn array<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        if items.is_empty() {
            return null();
        }
        let pointer = items.as_ptr();
        self.arrays.push(Box::new(items));
        pointer
    }

    pub(crate) fn string_array(&mut self, texts: &[impl Display]) -> *const *const c_char {
        let strings = texts.iter().map(|text| self.string(text)).collect();
        self.array(strings)
    }

    /// Gives C a struct whose pointers lead into this storage. Both live until [`free`].
    pub(crate) fn hand_over<T>(self, view: T) -> *mut T {
        Box::into_raw(Box::new(Owned { view, _storage: self })).cast()
    }
}

/// The view comes first, so a pointer to it is also a pointer to the whole.
#[repr(C)]
struct Owned<T> {
    view: T,
    _storage: Storage,
}

/// # Safety
///
/// `view` must be null, or have come from [`Storage::hand_over`] and not have been freed.
pub(crate) unsafe fn free<T>(view: *mut T) {
    if !view.is_null() {
        // SAFETY: `hand_over` made the pointer from such a box.
        drop(unsafe { Box::from_raw(view.cast::<Owned<T>>()) });
    }
}

//! Names from a file: demangled, and kept after the file's bundle is dropped.

use std::fmt;

use amdpatch::Text;
use serde::{Serialize, Serializer};

/// A short name can demangle to gigabytes, by repeating its own parts.
const LONGEST_DEMANGLED: usize = 1 << 16;
/// How many times longer than the mangled name the demangled one may be.
const MOST_GROWTH: usize = 128;
/// Every name that the Itanium C++ ABI mangles starts with this.
const MANGLED_PREFIX: &[u8] = b"_Z";

/// The C++ name that `name` stands for, if it is mangled.
pub fn demangle(name: Text<'_>) -> Option<String> {
    let mangled = name.as_bytes();
    if !mangled.starts_with(MANGLED_PREFIX) {
        return None;
    }
    let symbol = cpp_demangle::Symbol::new(mangled).ok()?;
    let limit = LONGEST_DEMANGLED.min(MOST_GROWTH * mangled.len());
    let mut demangled = BoundedString { text: String::new(), limit };
    symbol.structured_demangle(&mut demangled, &Default::default()).ok()?;
    Some(demangled.text)
}

/// A string that fails the write which takes it past its limit.
struct BoundedString {
    text: String,
    limit: usize,
}

impl fmt::Write for BoundedString {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.text.push_str(piece);
        if self.text.len() > self.limit { Err(fmt::Error) } else { Ok(()) }
    }
}

/// A name as a report shows it: demangled, and safe on a terminal.
pub fn readable(name: Text<'_>) -> String {
    match demangle(name) {
        Some(demangled) => Text::new(demangled.as_bytes()).to_string(),
        None => name.to_string(),
    }
}

/// A copy of a `Text`.
#[derive(Debug)]
pub struct OwnedText(Box<[u8]>);

impl OwnedText {
    pub fn new(text: Text<'_>) -> Self {
        Self(text.as_bytes().into())
    }

    pub fn demangled(name: Text<'_>) -> Option<Self> {
        demangle(name).map(|text| Self(text.into_bytes().into()))
    }

    pub fn text(&self) -> Text<'_> {
        Text::new(&self.0)
    }
}

impl Serialize for OwnedText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.text().to_string_lossy().serialize(serializer)
    }
}

//! Names from a file, kept after the file's bundle is dropped.

use amdpatch::Text;
use serde::{Serialize, Serializer};

/// A short name can demangle to gigabytes, by repeating its own parts.
const LONGEST_DEMANGLED: usize = 1 << 16;
const MOST_GROWTH: usize = 128;

/// The C++ name that `name` stands for, if it is mangled.
pub fn demangle(name: Text<'_>) -> Option<String> {
    struct Bounded(String, usize);
    impl std::fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0.push_str(text);
            if self.0.len() > self.1 { Err(std::fmt::Error) } else { Ok(()) }
        }
    }
    let mangled = Some(name.as_bytes()).filter(|name| name.starts_with(b"_Z"))?;
    let mut text = Bounded(String::new(), LONGEST_DEMANGLED.min(MOST_GROWTH * mangled.len()));
    cpp_demangle::Symbol::new(mangled)
        .ok()?
        .structured_demangle(&mut text, &Default::default())
        .ok()?;
    Some(text.0)
}

/// A name as a report shows it: demangled, and safe on a terminal.
pub fn readable(name: Text<'_>) -> String {
    match demangle(name) {
        Some(demangled) => Text::new(demangled.as_bytes()).to_string(),
        None => name.to_string(),
    }
}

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

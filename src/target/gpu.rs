//! One GPU, and the names that it goes by.

use std::cmp::Ordering;
use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use super::family::Family;
use super::table::{GENERICS, GPUS, Generic, Row, Trait};
use crate::error::{Error, ErrorKind, Result};
use crate::text::{Text, suggestion};

/// One of LLVM's AMD processors, such as `cypress` or `gfx90a`.
///
/// A GPU newer than this release has no family, and displays as `unknown-0x60`, by its number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Gpu(u8);

/// The index in `GPUS` of each `EF_AMDGPU_MACH` number, or an index past its end.
static ROW_BY_NUMBER: [u8; 256] = {
    let mut rows = [u8::MAX; 256];
    let mut index = 0;
    while index < GPUS.len() {
        assert!(rows[GPUS[index].number as usize] == u8::MAX, "two GPUs share a number");
        rows[GPUS[index].number as usize] = index as u8;
        index += 1;
    }
    rows
};

impl Gpu {
    /// Every GPU that this release knows, oldest family first.
    pub fn all() -> impl Iterator<Item = Self> {
        GPUS.iter().map(|row| Self(row.number))
    }

    /// The GPU's generation, or `None` if it is newer than this release.
    pub fn family(self) -> Option<Family> {
        self.row().map(|row| row.family)
    }

    pub(crate) fn number(self) -> u8 {
        self.0
    }

    /// How far apart the two are in the table, where siblings are neighbours.
    pub(crate) fn distance_to(self, other: Self) -> usize {
        self.index().abs_diff(other.index())
    }

    pub(crate) fn name(self) -> Option<&'static str> {
        self.row().map(|row| row.name)
    }

    /// The GPU of an LLVM name, codename or product name, whatever its case and punctuation.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let bare = bare_name(name);
        for row in GPUS {
            if row.name == name || row.aliases.contains(&bare.as_str()) {
                return Some(Self(row.number));
            }
        }
        // This pass allocates for each row, so the usual spellings are tried first.
        let row = GPUS.iter().find(|row| bare_name(row.name) == bare)?;
        Some(Self(row.number))
    }

    /// Whether its LLVM name is one of `names`.
    pub(crate) fn is_in(self, names: &[&str]) -> bool {
        self.name().is_some_and(|name| names.contains(&name))
    }

    /// The GPU of an `EF_AMDGPU_MACH` number, which is 0 for none.
    pub(crate) fn numbered(number: u8) -> Option<Self> {
        if number == 0 { None } else { Some(Self(number)) }
    }

    /// The generic target whose code this GPU runs too.
    pub(crate) fn generic(self) -> Option<Self> {
        let generic = GENERICS.iter().find(|generic| self.is_in(generic.members))?;
        Self::named(generic.name)
    }

    /// Whether it is a generic target, such as gfx11-generic.
    pub(crate) fn is_generic(self) -> bool {
        self.as_generic().is_some()
    }

    /// The GPUs that a generic target stands for. Any other stands for itself.
    pub(crate) fn members(self) -> Vec<Self> {
        match self.as_generic() {
            Some(generic) => generic.members.iter().filter_map(|name| Self::named(name)).collect(),
            None => vec![self],
        }
    }

    fn as_generic(self) -> Option<&'static Generic> {
        let name = self.name()?;
        GENERICS.iter().find(|generic| generic.name == name)
    }

    pub(crate) fn has(self, wanted: Trait) -> bool {
        self.row().is_some_and(|row| row.traits.contains(&wanted))
    }

    fn index(self) -> usize {
        ROW_BY_NUMBER[usize::from(self.0)].into()
    }

    fn row(self) -> Option<&'static Row> {
        GPUS.get(self.index())
    }
}

/// A name as the table of aliases has it: in lower case, with no brand, spaces or punctuation.
fn bare_name(name: &str) -> String {
    let letters = name.replace([' ', '-', '_'], "").to_ascii_lowercase();
    let mut rest = letters.as_str();
    for brand in ["amd", "radeon", "instinct"] {
        rest = rest.trim_start_matches(brand);
    }
    rest.trim_end_matches("graphics").to_owned()
}

/// The names that `wrong` may be a slip for. A product with another number is another chip, so it is
/// never among them.
fn names_like(wrong: &str) -> Vec<&'static str> {
    let digits = digits_of(wrong);
    // A slip in a name such as gfx1030 may be in its digits too.
    let may_be_llvm_name = wrong.starts_with('g');
    let mut names = Vec::new();
    for row in GPUS {
        if may_be_llvm_name || digits_of(row.name) == digits {
            names.push(row.name);
        }
        for &alias in row.aliases {
            if digits_of(alias) == digits {
                names.push(alias);
            }
        }
    }
    names
}

fn digits_of(name: &str) -> String {
    name.matches(char::is_numeric).collect()
}

fn no_such_gpu(name: &str) -> Error {
    let bare = bare_name(name);
    let mut advice = suggestion(&bare, names_like(&bare));
    if advice.is_empty() {
        advice = "; name it as LLVM does, like cypress, gfx803 or gfx90a:xnack-".into();
    }
    let message = format!("no GPU is called `{}`{advice}", Text::new(name.as_bytes()));
    Error::new(ErrorKind::InvalidArgument, message)
}

/// The GPUs for which `is_included` holds, in words. A whole family is named once.
pub(crate) fn describe_gpus(is_included: impl Fn(Gpu) -> bool) -> String {
    let mut names = Vec::new();
    for gpu in Gpu::all() {
        if !is_included(gpu) {
            continue;
        }
        match gpu.family() {
            Some(family) if gpus_of(family).all(&is_included) => names.push(family.to_string()),
            _ => names.push(gpu.to_string()),
        }
    }
    names.dedup();
    if names.is_empty() { "no GPU".into() } else { names.join(", ") }
}

fn gpus_of(family: Family) -> impl Iterator<Item = Gpu> {
    Gpu::all().filter(move |gpu| gpu.family() == Some(family))
}

/// GPUs sort in the order of the table, and unknown ones after it by their numbers.
impl Ord for Gpu {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.index(), self.0).cmp(&(other.index(), other.0))
    }
}

impl PartialOrd for Gpu {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.row() {
            Some(row) => f.pad(row.name),
            None => f.pad(&format!("unknown-{:#04x}", self.0)),
        }
    }
}

impl Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl FromStr for Gpu {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if let Some(digits) = name.strip_prefix("unknown-0x")
            && let Ok(number) = u8::from_str_radix(digits, 16)
        {
            return Ok(Self(number));
        }
        Self::named(name).ok_or_else(|| no_such_gpu(name))
    }
}

//! One GPU, and its family.

use std::cmp::Ordering;
use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use super::table::{GENERICS, GPUS};
use crate::error::{Error, ErrorKind, Result};
use crate::text::{Text, suggestion};

/// A generation of GPUs with one instruction encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Radeon HD 2000 to 4000. Files are listed, but their code is not decoded.
    R600,
    /// Five-slot TeraScale: Radeon HD 5000, and HD 6000 below 6900.
    Evergreen,
    /// Four-slot TeraScale: Radeon HD 6900, and the Trinity and Richland APUs.
    Cayman,
    /// GCN 1.
    Gfx6,
    /// GCN 2.
    Gfx7,
    /// GCN 3 and 4.
    Gfx8,
    /// GCN 5 and CDNA.
    Gfx9,
    /// RDNA 1 and 2.
    Gfx10,
    /// RDNA 3 and 3.5.
    Gfx11,
    /// RDNA 4, and gfx1250.
    Gfx12,
}

impl Family {
    pub(crate) fn is_terascale(self) -> bool {
        self < Self::Gfx6
    }

    pub(super) const NAMES: [(&str, Self); 10] = [
        ("r6xx", Self::R600),
        ("evergreen", Self::Evergreen),
        ("cayman", Self::Cayman),
        ("gfx6", Self::Gfx6),
        ("gfx7", Self::Gfx7),
        ("gfx8", Self::Gfx8),
        ("gfx9", Self::Gfx9),
        ("gfx10", Self::Gfx10),
        ("gfx11", Self::Gfx11),
        ("gfx12", Self::Gfx12),
    ];
}

impl Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].0)
    }
}

/// Something that only some GPUs of a family have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trait {
    /// TeraScale's 64-bit and fused instructions.
    DoublePrecision,
    Xnack,
    Sramecc,
    /// Vector and accumulation registers share one file, which is given out in blocks of 8.
    UnifiedVgprs,
    /// The hardware sets up `flat_scratch`, which always takes its scalar registers.
    ArchitectedScratch,
    /// A wave has 32 lanes, and up to 1024 vector registers.
    Vgprs1024,
}

#[derive(Debug)]
pub(super) struct Row {
    pub name: &'static str,
    /// `EF_AMDGPU_MACH`.
    pub number: u8,
    pub family: Family,
    pub traits: &'static [Trait],
    /// Codenames and product names: lower case, with no spaces or punctuation.
    pub aliases: &'static [&'static str],
}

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
        let wanted = bare_name(name);
        let by_alias = GPUS.iter().find(|row| row.name == name || row.aliases.contains(&&*wanted));
        let row = by_alias.or_else(|| GPUS.iter().find(|row| bare_name(row.name) == wanted))?;
        Some(Self(row.number))
    }

    /// The GPU of an `EF_AMDGPU_MACH` number, which is 0 for none.
    pub(crate) fn numbered(number: u8) -> Option<Self> {
        (number != 0).then_some(Self(number))
    }

    /// The generic target whose code this GPU runs too.
    pub(crate) fn generic(self) -> Option<Self> {
        let name = self.row()?.name;
        Self::named(GENERICS.iter().find(|(_, members)| members.contains(&name))?.0)
    }

    /// The GPUs that a generic target stands for. Any other stands for itself.
    pub(crate) fn members(self) -> Vec<Self> {
        match GENERICS.iter().find(|(generic, _)| self.name() == Some(generic)) {
            Some((_, members)) => members.iter().filter_map(|name| Self::named(name)).collect(),
            None => vec![self],
        }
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
    let number = |name: &str| name.matches(char::is_numeric).collect::<String>();
    let mut names = Vec::new();
    for row in GPUS {
        if wrong.starts_with('g') || number(row.name) == number(wrong) {
            names.push(row.name);
        }
        names.extend(row.aliases.iter().filter(|alias| number(alias) == number(wrong)));
    }
    names
}

/// The GPUs for which `is_one` holds, in words. A whole family is named once.
pub(crate) fn describe_gpus(is_one: impl Fn(Gpu) -> bool) -> String {
    let is_whole = |family| Gpu::all().all(|gpu| gpu.family() != Some(family) || is_one(gpu));
    let name = |gpu: Gpu| {
        gpu.family()
            .filter(|&family| is_whole(family))
            .map_or(gpu.to_string(), |family| family.to_string())
    };
    let mut names: Vec<String> = Gpu::all().filter(|&gpu| is_one(gpu)).map(name).collect();
    names.dedup();
    if names.is_empty() { "no GPU".into() } else { names.join(", ") }
}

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
        let number = name.strip_prefix("unknown-0x").and_then(|n| u8::from_str_radix(n, 16).ok());
        number.map(Self).or_else(|| Self::named(name)).ok_or_else(|| {
            let wrong = bare_name(name);
            let mut advice = suggestion(&wrong, names_like(&wrong));
            if advice.is_empty() {
                advice = "; name it as LLVM does, like cypress, gfx803 or gfx90a:xnack-".into();
            }
            let message = format!("no GPU is called `{}`{advice}", Text::new(name.as_bytes()));
            Error::new(ErrorKind::InvalidArgument, message)
        })
    }
}

//! Which GPU: names, families and features.

mod differences;
mod filter;
mod gpu;
mod table;

use std::fmt::{self, Display};
use std::str::FromStr;

pub use filter::TargetFilter;
pub use gpu::{Family, Gpu};
pub(crate) use gpu::{Trait, describe_gpus};

use crate::error::{Error, ErrorKind, Result};
use crate::text::Text;

/// What code asks of a mode that a GPU can run with or without.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// Either way, or the GPU has no such mode.
    #[default]
    Any,
    /// The mode must be off.
    Off,
    /// The mode must be on.
    On,
}

impl Feature {
    fn agrees_with(self, other: Self) -> bool {
        self == other || self == Self::Any || other == Self::Any
    }
}

/// How many work-items run in step. From gfx10 on, each kernel chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaveSize {
    /// 32 lanes.
    Wave32,
    /// 64 lanes.
    Wave64,
}

impl WaveSize {
    pub(crate) fn of(lanes: u32) -> Option<Self> {
        [Self::Wave32, Self::Wave64].into_iter().find(|wave| wave.lanes() == lanes)
    }

    pub(crate) fn lanes(self) -> u32 {
        32 << self as u32
    }
}

/// A GPU with its feature settings, named as LLVM names it.
///
/// ```
/// use amdpatch::Target;
///
/// assert_eq!("Tahiti".parse::<Target>()?.to_string(), "gfx600");
/// assert_eq!("gfx90a:xnack-".parse::<Target>()?.gpu().to_string(), "gfx90a");
/// # Ok::<(), amdpatch::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub(crate) gpu: Gpu,
    pub(crate) sramecc: Feature,
    pub(crate) xnack: Feature,
}

impl Target {
    /// The GPU, without features.
    pub fn gpu(self) -> Gpu {
        self.gpu
    }

    /// Whether the code is for memory with error correction.
    pub fn sramecc(self) -> Feature {
        self.sramecc
    }

    /// Whether the code is for a GPU that replays loads after a page fault.
    pub fn xnack(self) -> Feature {
        self.xnack
    }

    /// Whether the two are the same GPU, with no feature on in one and off in the other.
    pub(crate) fn agrees_with(self, other: Self) -> bool {
        self.gpu == other.gpu
            && self.xnack.agrees_with(other.xnack)
            && self.sramecc.agrees_with(other.sramecc)
    }

    /// The same GPU, with each feature that it leaves open set as `other` has it.
    pub(crate) fn narrowed_by(self, other: Self) -> Self {
        let narrowed = |own, other| if own == Feature::Any { other } else { own };
        Self {
            xnack: narrowed(self.xnack, other.xnack),
            sramecc: narrowed(self.sramecc, other.sramecc),
            ..self
        }
    }

    /// Each way that a device of this target can be set up.
    pub(crate) fn modes(self) -> impl Iterator<Item = Self> {
        let settings = move |feature, needed| match feature {
            Feature::Any if self.gpu.has(needed) => vec![Feature::Off, Feature::On],
            fixed => vec![fixed],
        };
        settings(self.xnack, Trait::Xnack).into_iter().flat_map(move |xnack| {
            settings(self.sramecc, Trait::Sramecc).into_iter().map(move |sramecc| Self {
                xnack,
                sramecc,
                ..self
            })
        })
    }

    /// The indexes of those `offered` that a runtime would load on this device: its own GPU's, or
    /// failing that a generic one.
    pub(crate) fn choose_from(self, offered: &[Option<Self>]) -> Vec<usize> {
        let matching = |gpu| {
            let fits = |&index: &usize| {
                offered[index].is_some_and(|code| code.agrees_with(Self { gpu, ..self }))
            };
            Some((0..offered.len()).filter(fits).collect::<Vec<_>>())
                .filter(|found| !found.is_empty())
        };
        matching(self.gpu).or_else(|| matching(self.gpu.generic()?)).unwrap_or_default()
    }
}

impl From<Gpu> for Target {
    fn from(gpu: Gpu) -> Self {
        Self { gpu, sramecc: Feature::Any, xnack: Feature::Any }
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.gpu.to_string();
        for (name, feature) in [(":sramecc", self.sramecc), (":xnack", self.xnack)] {
            match feature {
                Feature::Any => {}
                Feature::Off => text.extend([name, "-"]),
                Feature::On => text.extend([name, "+"]),
            }
        }
        f.pad(&text)
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let mut parts = text.split(':');
        let mut target = Self::from(parts.next().unwrap_or_default().parse::<Gpu>()?);
        let gpu = target.gpu;
        for part in parts {
            let invalid = |why: &str| {
                let message = format!("`{}` in a target {why}", Text::new(part.as_bytes()));
                Error::new(ErrorKind::InvalidArgument, message)
            };
            let (feature, needed, setting) = match part {
                "xnack+" => (&mut target.xnack, Trait::Xnack, Feature::On),
                "xnack-" => (&mut target.xnack, Trait::Xnack, Feature::Off),
                "sramecc+" => (&mut target.sramecc, Trait::Sramecc, Feature::On),
                "sramecc-" => (&mut target.sramecc, Trait::Sramecc, Feature::Off),
                _ => return Err(invalid("must be xnack+, xnack-, sramecc+ or sramecc-")),
            };
            if gpu.family().is_some() && !gpu.has(needed) {
                return Err(invalid(&format!("is not a feature of {gpu}; leave it out")));
            }
            if std::mem::replace(feature, setting) != Feature::Any {
                return Err(invalid("sets a feature a second time"));
            }
        }
        Ok(target)
    }
}

//! A GPU with its feature settings: what LLVM calls a target ID.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::gpu::Gpu;
use super::table::Trait;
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

    /// This setting, or `other` if this one leaves the mode open.
    fn narrowed_by(self, other: Self) -> Self {
        if self == Self::Any { other } else { self }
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
        Self {
            gpu: self.gpu,
            xnack: self.xnack.narrowed_by(other.xnack),
            sramecc: self.sramecc.narrowed_by(other.sramecc),
        }
    }

    /// Each way that a device of this target can be set up.
    pub(crate) fn modes(self) -> impl Iterator<Item = Self> {
        let mut modes = Vec::new();
        for xnack in self.possible_settings(self.xnack, Trait::Xnack) {
            for sramecc in self.possible_settings(self.sramecc, Trait::Sramecc) {
                modes.push(Self { gpu: self.gpu, xnack, sramecc });
            }
        }
        modes.into_iter()
    }

    /// Both settings if `mode` is left open and the GPU has it, and otherwise `setting` alone.
    fn possible_settings(self, setting: Feature, mode: Trait) -> Vec<Feature> {
        if setting == Feature::Any && self.gpu.has(mode) {
            vec![Feature::Off, Feature::On]
        } else {
            vec![setting]
        }
    }

    /// The indexes of those `offered` that a runtime would load on this device: its own GPU's, or
    /// failing that a generic one.
    pub(crate) fn choose_from(self, offered: &[Option<Self>]) -> Vec<usize> {
        let own = self.indexes_agreeing(offered);
        if own.is_empty()
            && let Some(generic) = self.gpu.generic()
        {
            return Self { gpu: generic, ..self }.indexes_agreeing(offered);
        }
        own
    }

    fn indexes_agreeing(self, offered: &[Option<Self>]) -> Vec<usize> {
        let mut indexes = Vec::new();
        for (index, code) in offered.iter().enumerate() {
            if code.is_some_and(|code| code.agrees_with(self)) {
                indexes.push(index);
            }
        }
        indexes
    }

    /// Sets the feature that one part of a name, such as `xnack+`, stands for.
    fn set_feature(&mut self, part: &str) -> Result<()> {
        let gpu = self.gpu;
        let (feature, mode) = match part {
            "xnack+" | "xnack-" => (&mut self.xnack, Trait::Xnack),
            "sramecc+" | "sramecc-" => (&mut self.sramecc, Trait::Sramecc),
            _ => return Err(invalid_feature(part, "must be xnack+, xnack-, sramecc+ or sramecc-")),
        };
        // A GPU that is newer than this release may have any feature.
        if gpu.family().is_some() && !gpu.has(mode) {
            return Err(invalid_feature(part, format!("is not a feature of {gpu}; leave it out")));
        }
        if *feature != Feature::Any {
            return Err(invalid_feature(part, "sets a feature a second time"));
        }
        *feature = if part.ends_with('+') { Feature::On } else { Feature::Off };
        Ok(())
    }
}

fn invalid_feature(part: &str, why: impl Display) -> Error {
    let message = format!("`{}` in a target {why}", Text::new(part.as_bytes()));
    Error::new(ErrorKind::InvalidArgument, message)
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
        let gpu: Gpu = parts.next().unwrap_or_default().parse()?;
        let mut target = Self::from(gpu);
        for part in parts {
            target.set_feature(part)?;
        }
        Ok(target)
    }
}

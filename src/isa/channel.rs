//! How TeraScale names a part of a register. Each register has four channels of 32 bits.

use std::fmt::{self, Display, Write};

/// One of the four 32-bit parts of a TeraScale register. It displays as `x`, `y`, `z` or `w`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Channel {
    /// The first channel.
    X,
    /// The second channel.
    Y,
    /// The third channel.
    Z,
    /// The fourth channel.
    W,
}

impl Channel {
    pub(crate) const ALL: [Self; 4] = [Self::X, Self::Y, Self::Z, Self::W];

    /// The channel that a field of two bits names.
    #[inline]
    pub(crate) fn from_field(field: u32) -> Self {
        Self::ALL[field as usize % Self::ALL.len()]
    }
}

impl Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["x", "y", "z", "w"][*self as usize])
    }
}

/// A set of channels. It displays as their letters, such as `xyw`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Channels {
    /// Bit 0 stands for x, and bit 3 for w.
    mask: u8,
}

impl Channels {
    /// The whole register. A register that has no channels, as GCN's have none, has this set.
    pub const ALL: Self = Self { mask: 0b1111 };

    pub(crate) fn from_mask(mask: u32) -> Self {
        Self { mask: mask as u8 & Self::ALL.mask }
    }

    /// Whether `channel` is in the set.
    pub fn contains(self, channel: Channel) -> bool {
        self.intersects(channel.into())
    }

    /// Whether the set has no channel.
    pub fn is_empty(self) -> bool {
        self.mask == 0
    }

    /// The channels of the set, from x to w.
    pub fn iter(self) -> impl Iterator<Item = Channel> {
        Channel::ALL.into_iter().filter(move |&channel| self.contains(channel))
    }

    #[inline]
    pub(crate) fn intersects(self, other: Self) -> bool {
        self.mask & other.mask != 0
    }

    #[inline]
    pub(crate) fn includes(self, other: Self) -> bool {
        self.mask & other.mask == other.mask
    }
}

impl From<Channel> for Channels {
    fn from(channel: Channel) -> Self {
        Self { mask: 1 << channel as u8 }
    }
}

impl FromIterator<Channel> for Channels {
    fn from_iter<I: IntoIterator<Item = Channel>>(channels: I) -> Self {
        let mut mask = 0;
        for channel in channels {
            mask |= Self::from(channel).mask;
        }
        Self { mask }
    }
}

impl Display for Channels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for channel in self.iter() {
            write!(f, "{channel}")?;
        }
        Ok(())
    }
}

/// What one place of a swizzle takes. A swizzle is the `xy0_` of `R5.xy0_`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChannelSelect {
    /// A channel of the source register, or of the data that is fetched.
    Channel(Channel),
    /// `0`: the constant 0.0.
    Zero,
    /// `1`: the constant 1.0.
    One,
    /// `?`: a value of the field that has no meaning.
    Reserved,
    /// `_`: nothing. The place is not written.
    Masked,
}

impl Display for ChannelSelect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Channel(channel) => write!(f, "{channel}"),
            Self::Zero => f.write_char('0'),
            Self::One => f.write_char('1'),
            Self::Reserved => f.write_char('?'),
            Self::Masked => f.write_char('_'),
        }
    }
}

/// How a TeraScale register's number is changed when the instruction runs. It displays as what
/// stands between the brackets of `R2[AR.x].y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum IndexMode {
    /// `AR.x`: the address register is added.
    Address,
    /// `AL`: the loop counter is added.
    Loop,
    /// `GLOBAL`: the number counts the registers that all threads share.
    Global,
    /// `GLOBAL+AR.x`: the number counts the shared registers, and the address register is added.
    GlobalAddress,
    /// The field holds 1, which has no meaning.
    Reserved1,
    /// The field holds 2, which has no meaning.
    Reserved2,
    /// The field holds 3, which has no meaning.
    Reserved3,
    /// The field holds 7, which has no meaning.
    Reserved7,
}

impl Display for IndexMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Address => "AR.x",
            Self::Loop => "AL",
            Self::Global => "GLOBAL",
            Self::GlobalAddress => "GLOBAL+AR.x",
            Self::Reserved1 => "INDEX_MODE(1)",
            Self::Reserved2 => "INDEX_MODE(2)",
            Self::Reserved3 => "INDEX_MODE(3)",
            Self::Reserved7 => "INDEX_MODE(7)",
        })
    }
}

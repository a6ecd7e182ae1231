//! The operands that say what an interpolation reads.

use std::fmt::{self, Display};

use crate::isa::gcn::number::parse_integer;

const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];
/// In the order of their values.
const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interpolant {
    /// `attr12.x`. The channel is from 0 to 3.
    Attribute { number: u8, channel: u8 },
    /// `p10`, `p20` or `p0`, by the value of its field.
    Parameter(u8),
    /// `invalid_param_3`: any other value of that field.
    InvalidParameter(u16),
}

impl Interpolant {
    /// `text` is in lower case.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(rest) = text.strip_prefix("attr") {
            let (number, channel) = rest.split_once('.')?;
            let channel = CHANNELS.iter().position(|known| *known == channel)?;
            return Some(Self::Attribute {
                number: parse_integer(number)?,
                channel: channel as u8,
            });
        }
        if let Some(number) = text.strip_prefix("invalid_param_") {
            return parse_integer(number).map(Self::InvalidParameter);
        }
        Some(Self::Parameter(PARAMETERS.iter().position(|known| *known == text)? as u8))
    }
}

impl Display for Interpolant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Attribute { number, channel } => {
                write!(f, "attr{number}.{}", CHANNELS[usize::from(channel)])
            }
            Self::Parameter(value) => f.write_str(PARAMETERS[usize::from(value)]),
            Self::InvalidParameter(value) => write!(f, "invalid_param_{value}"),
        }
    }
}

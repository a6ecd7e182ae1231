//! The formats of a typed buffer's elements.

use std::fmt::{self, Display};

use crate::isa::gcn::named_enum::named_enum;

named_enum! {
    /// How many bits each component of an element has. The text has a prefix, too.
    pub enum DataFormat with prefix "" {
        Invalid = "INVALID",
        Bits8 = "8",
        Bits16 = "16",
        Bits8_8 = "8_8",
        Bits32 = "32",
        Bits16_16 = "16_16",
        Bits10_11_11 = "10_11_11",
        Bits11_11_10 = "11_11_10",
        Bits10_10_10_2 = "10_10_10_2",
        Bits2_10_10_10 = "2_10_10_10",
        Bits8_8_8_8 = "8_8_8_8",
        Bits32_32 = "32_32",
        Bits16_16_16_16 = "16_16_16_16",
        Bits32_32_32 = "32_32_32",
        Bits32_32_32_32 = "32_32_32_32",
        Reserved15 = "RESERVED_15",
    }
}

named_enum! {
    /// How a component's bits stand for a number. The text has a prefix, too.
    pub enum NumberFormat with prefix "" {
        Unorm = "UNORM",
        Snorm = "SNORM",
        Uscaled = "USCALED",
        Sscaled = "SSCALED",
        Uint = "UINT",
        Sint = "SINT",
        SnormOgl = "SNORM_OGL",
        Reserved6 = "RESERVED_6",
        Float = "FLOAT",
    }
}

/// The format of a typed buffer's elements. With no `format:`, it is 8 bits and `UNORM`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BufferFormat {
    /// Before gfx10, two fields: `[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]`.
    Separate(DataFormat, NumberFormat),
    /// From gfx10 on, one field: `[BUF_FMT_32_FLOAT]`.
    Unified(DataFormat, NumberFormat),
    /// `[BUF_FMT_INVALID]`
    Invalid,
    /// A value of the field that has no name.
    Unnamed(u8),
}

const USUAL_DATA: DataFormat = DataFormat::Bits8;
const USUAL_NUMBER: NumberFormat = NumberFormat::Unorm;

impl BufferFormat {
    /// Reads names in brackets.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let names = text.strip_prefix('[')?.strip_suffix(']')?;
        if let Some(name) = names.strip_prefix("buf_fmt_") {
            if name == "invalid" {
                return Some(Self::Invalid);
            }
            let (data, number) = name.rsplit_once('_')?;
            return Some(Self::Unified(DataFormat::named(data)?, NumberFormat::named(number)?));
        }
        let mut data = None;
        let mut number = None;
        for name in names.split(',') {
            let is_repeated = match name.strip_prefix("buf_data_format_") {
                Some(name) => data.replace(DataFormat::named(name)?).is_some(),
                None => {
                    let name = name.strip_prefix("buf_num_format_")?;
                    number.replace(NumberFormat::named(name)?).is_some()
                }
            };
            if is_repeated {
                return None;
            }
        }
        Some(Self::Separate(data.unwrap_or(USUAL_DATA), number.unwrap_or(USUAL_NUMBER)))
    }
}

impl Display for BufferFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Separate(data, USUAL_NUMBER) => write!(f, "[BUF_DATA_FORMAT_{}]", data.name()),
            Self::Separate(USUAL_DATA, number) => write!(f, "[BUF_NUM_FORMAT_{}]", number.name()),
            Self::Separate(data, number) => {
                write!(f, "[BUF_DATA_FORMAT_{},BUF_NUM_FORMAT_{}]", data.name(), number.name())
            }
            Self::Unified(data, number) => write!(f, "[BUF_FMT_{}_{}]", data.name(), number.name()),
            Self::Invalid => f.write_str("[BUF_FMT_INVALID]"),
            Self::Unnamed(value) => write!(f, "{value}"),
        }
    }
}

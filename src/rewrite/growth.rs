//! Whether code may move, and kernels may get more registers.

use std::fmt::{self, Display};

use crate::program::Object;

/// It displays as the reason why not, or as nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Growth {
    Allowed,
    /// The caller has asked for every size to stay.
    KeepSize,
    /// The object is of a format whose tables are not written.
    FixedFormat,
    /// The object lies among other data, and nothing says what refers to it.
    Embedded,
}

impl Growth {
    /// The first version in which a kernel's descriptor is apart from its code.
    const FIRST_VERSION: u8 = 3;

    pub fn of(object: &Object<'_>, keeps_size: bool) -> Self {
        if object.code_object_version() < Some(Self::FIRST_VERSION) {
            Self::FixedFormat
        } else if object.is_fixed() {
            Self::Embedded
        } else if keeps_size {
            Self::KeepSize
        } else {
            Self::Allowed
        }
    }
}

impl Display for Growth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Allowed => "",
            Self::KeepSize => "nothing may grow, since the size is to be kept",
            Self::Embedded => "this object lies among its host's data, and so keeps its size",
            Self::FixedFormat => {
                "this format keeps its size; only HSA code objects of version 3 and later can grow"
            }
        })
    }
}

//! The two ways to say where an instruction is.

use std::fmt;

macro_rules! position {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u64);

        impl $name {
            /// The position in bytes.
            #[inline]
            pub fn get(self) -> u64 {
                self.0
            }
        }

        impl fmt::LowerHex for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

position! {
    /// A byte position as the code sees it: the address that the object gives it or, in a format
    /// with no addresses, the distance from the start of the kernel's code section.
    Address
}

position! {
    /// A byte position in the file that was parsed.
    FileOffset
}

impl Address {
    /// The address that a listing or a report gives as this number.
    pub const fn new(address: u64) -> Self {
        Self(address)
    }

    #[inline]
    pub(crate) fn plus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes as u64))
    }

    pub(crate) fn offset_by(self, bytes: i64) -> Self {
        Self(self.0.wrapping_add_signed(bytes))
    }

    pub(crate) fn distance_from(self, start: Self) -> usize {
        self.0.wrapping_sub(start.0) as usize
    }
}

/// A stable sort by offset or address. Every caller shares the code of one sort, where each type of
/// item would otherwise get its own, and the build would take a fifth longer.
pub(crate) fn sort_by_place<T>(items: &mut [T], place: impl Fn(&T) -> usize) {
    if !items.is_sorted_by_key(&place) {
        items.sort_by_cached_key(place);
    }
}

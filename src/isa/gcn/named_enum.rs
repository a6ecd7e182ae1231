//! Enums whose values each have one name in assembly.

use super::number::parse_integer;

/// Declares an enum, with `name` and `named` to go from a value to its text and back. The text is
/// the prefix, which all values share, and then the value's own part.
macro_rules! named_enum {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident with prefix $prefix:literal {
            $($variant:ident = $text:literal,)*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        $visibility enum $name {
            $(#[doc = concat!("`", $prefix, $text, "`")] $variant,)*
        }

        impl $name {
            /// In the order of their declaration.
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!($prefix, $text),)*
                }
            }

            pub(crate) fn named(text: &str) -> Option<Self> {
                use crate::isa::gcn::named_enum::spells;
                Self::ALL.iter().copied().find(|value| spells(text, value.name()))
            }
        }
    };
}

pub(super) use named_enum;

/// Letter case does not matter. LLVM names a reserved value by its number, in any radix.
pub(super) fn spells(text: &str, name: &str) -> bool {
    if name.eq_ignore_ascii_case(text) {
        return true;
    }
    let number = parse_integer::<u32>(name);
    number.is_some() && number == parse_integer(text)
}

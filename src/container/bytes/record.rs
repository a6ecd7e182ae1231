//! Structures of a fixed size, whose fields have the names that their format gives them.

use super::region::Region;
use crate::error::Result;

/// A little-endian value of a fixed size: an integer, an array, or a structure from [`record!`].
pub(crate) trait Record: Copy {
    const SIZE: usize = size_of::<Self>();

    /// Decodes the first `SIZE` bytes, which the caller knows to be there.
    fn from_bytes(bytes: &[u8]) -> Self;

    fn append_to(&self, output: &mut Vec<u8>);

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(Self::SIZE);
        self.append_to(&mut bytes);
        bytes
    }
}

macro_rules! integer_records {
    ($($integer:ty),*) => {$(
        impl Record for $integer {
            #[inline]
            fn from_bytes(bytes: &[u8]) -> Self {
                let mut digits = [0; Self::SIZE];
                digits.copy_from_slice(&bytes[..Self::SIZE]);
                Self::from_le_bytes(digits)
            }

            fn append_to(&self, output: &mut Vec<u8>) {
                output.extend_from_slice(&self.to_le_bytes());
            }
        }
    )*};
}

integer_records!(u8, u16, u32, u64, i32, i64);

impl<Item: Record, const COUNT: usize> Record for [Item; COUNT] {
    #[inline]
    fn from_bytes(bytes: &[u8]) -> Self {
        let bytes = &bytes[..Self::SIZE];
        std::array::from_fn(|index| Item::from_bytes(&bytes[index * Item::SIZE..]))
    }

    fn append_to(&self, output: &mut Vec<u8>) {
        for item in self {
            item.append_to(output);
        }
    }
}

/// Declares a structure as its format's specification lists it, with its size in bytes.
///
/// The build fails unless the fields fill that size with no padding. So `offset_of!` gives the place
/// of a field in the file.
macro_rules! record {
    (
        $(#[$doc:meta])*
        $visibility:vis struct $name:ident, $size:literal bytes {
            $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        #[repr(C)]
        $visibility struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        const _: () = assert!(size_of::<$name>() == $size && 0 $(+ size_of::<$type>())* == $size);

        impl Record for $name {
            #[inline]
            fn from_bytes(bytes: &[u8]) -> Self {
                let bytes = &bytes[..Self::SIZE];
                Self {
                    $($field: Record::from_bytes(&bytes[std::mem::offset_of!(Self, $field)..]),)*
                }
            }

            fn append_to(&self, output: &mut Vec<u8>) {
                $(self.$field.append_to(output);)*
            }
        }
    };
}

pub(crate) use record;

impl<'a> Region<'a> {
    /// The record at `offset`. `what` names it in the error.
    pub fn read<R: Record>(self, offset: u64, what: &str) -> Result<R> {
        Ok(R::from_bytes(self.part(offset, R::SIZE as u64, what)?.bytes))
    }

    /// Splits a record off the front.
    pub fn take_record<R: Record>(&mut self, what: &str) -> Result<R> {
        Ok(R::from_bytes(self.take(R::SIZE as u64, what)?.bytes))
    }

    /// Each whole record of a table, with its offset in the outermost buffer.
    pub fn table<R: Record>(self) -> impl Iterator<Item = (usize, R)> + 'a {
        let entries = self.bytes.chunks_exact(R::SIZE).enumerate();
        entries.map(move |(index, bytes)| (self.start + index * R::SIZE, R::from_bytes(bytes)))
    }
}

//! Files and sections that are one MessagePack value.

use rmpv::ValueRef;

use super::region::Region;
use crate::error::{Error, Result};

/// Tensile's indexes nest 20 deep, and the decoder counts each level twice.
const DEEPEST: usize = 128;

/// The value that `data` starts with, and what follows it. `what` names it in the error.
pub(crate) fn decode<'a>(data: Region<'a>, what: &str) -> Result<(ValueRef<'a>, Region<'a>)> {
    let mut rest = data.bytes;
    let decoded = rmpv::decode::read_value_ref_with_max_depth(&mut rest, DEEPEST);
    let rest = data.at(data.end() - rest.len()..data.end());
    match decoded {
        Ok(value) => Ok((value, rest)),
        Err(error) => {
            let message = format!("{what} is truncated or damaged: {error}");
            Err(Error::malformed(rest.start, message))
        }
    }
}

pub(crate) fn encode(value: &ValueRef<'_>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value_ref(&mut bytes, value)
        .map_err(|error| Error::io("cannot write an index", error.into()))?;
    Ok(bytes)
}

/// The text of a string. It borrows from the data, and not from the value.
pub(crate) fn text<'a>(value: &ValueRef<'a>) -> Option<&'a str> {
    match value {
        ValueRef::String(text) => text.into_str(),
        _ => None,
    }
}

/// The value of `key`, if `map` is a map that has it.
pub(crate) fn field<'v, 'a>(map: &'v ValueRef<'a>, key: &str) -> Option<&'v ValueRef<'a>> {
    let ValueRef::Map(pairs) = map else { return None };
    let (_, value) = pairs.iter().find(|(name, _)| text(name) == Some(key))?;
    Some(value)
}

/// Gives `key` a value, if `map` is a map.
pub(crate) fn set_field<'a>(map: &mut ValueRef<'a>, key: &'a str, value: ValueRef<'a>) {
    let ValueRef::Map(pairs) = map else { return };
    match pairs.iter_mut().find(|(name, _)| text(name) == Some(key)) {
        Some((_, old)) => *old = value,
        None => pairs.push((key.into(), value)),
    }
}

//! A kernel's arguments: checking them against its signature, and laying them out as the runtime does.

use std::fmt::{self, Display};

use super::dispatch::Geometry;
use super::memory::{BUFFER_SPACING, FIRST_BUFFER, PRIVATE_APERTURE, QUEUE, SHARED_APERTURE};
use crate::container::launch::{Hidden, Parameter, ParameterKind, Signature};
use crate::text::counted;

/// One argument of a kernel.
#[derive(Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// A pointer to these bytes, which get what the kernel writes once it has ended.
    Buffer(&'a mut [u8]),
    /// A pointer to these bytes. What the kernel writes there is dropped at its end.
    Input(&'a [u8]),
    /// A pointer to this many bytes of LDS.
    Lds(u32),
    /// A number or a struct, as its bytes in little-endian order.
    Value(&'a [u8]),
}

impl Argument<'_> {
    pub(super) fn contents(&self) -> Option<&[u8]> {
        match self {
            Self::Buffer(bytes) => Some(bytes),
            Self::Input(bytes) => Some(bytes),
            Self::Lds(_) | Self::Value(_) => None,
        }
    }

    /// The parameter that it suits, at the first place from `end` on that is aligned for it.
    fn natural_parameter(&self, end: u32) -> Parameter {
        const WIDEST_ALIGNMENT: u32 = 8;
        let (kind, size) = match self {
            Self::Buffer(_) | Self::Input(_) => (ParameterKind::Buffer, 8),
            Self::Lds(_) => (ParameterKind::Lds { alignment: 16 }, 4),
            Self::Value(bytes) => {
                (ParameterKind::Value, bytes.len().min(MOST_KERNARG_BYTES) as u32)
            }
        };
        let alignment = 1 << (size | WIDEST_ALIGNMENT).trailing_zeros();
        Parameter { kind, offset: end.next_multiple_of(alignment), size, declaration: Vec::new() }
    }

    /// Zeros can stand for a null pointer.
    fn suits(&self, parameter: &Parameter) -> bool {
        match (self, parameter.kind) {
            (Self::Buffer(_) | Self::Input(_), ParameterKind::Buffer) => parameter.size == 8,
            (Self::Lds(_), ParameterKind::Lds { .. }) => parameter.size == 4,
            (Self::Value(bytes), ParameterKind::Value) => bytes.len() == parameter.size as usize,
            (Self::Value(bytes), ParameterKind::Buffer) => {
                bytes.len() == parameter.size as usize && bytes.iter().all(|&byte| byte == 0)
            }
            _ => false,
        }
    }
}

impl Display for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(_) | Self::Input(_) => f.write_str("a buffer"),
            Self::Lds(_) => f.write_str("LDS"),
            Self::Value(bytes) => write!(f, "a value of {}", counted(bytes.len(), "byte")),
        }
    }
}

/// Far more than the 4 KiB that HIP allows.
const MOST_KERNARG_BYTES: usize = 1 << 20;
/// Scalar loads may be widened up to this size, and so reach past the last argument.
const KERNARG_PADDING: usize = 64;

/// Why some arguments cannot be passed.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Mismatch {
    #[error("it takes {}, but got {given}", counted(*wanted, "argument"))]
    Count { wanted: usize, given: usize },
    #[error("argument {number} is {given}, but must be {wanted}")]
    Kind { number: usize, given: String, wanted: Parameter },
    #[error("its arguments take {wanted} bytes, but {given} were given")]
    Size { wanted: u64, given: usize },
    #[error("its arguments would take more than {MOST_KERNARG_BYTES} bytes")]
    TooLong,
}

/// The address of the buffer of the argument with this index. A 4 GiB line runs through each buffer that has
/// more than 4 KiB, so that a lost carry shows.
pub(crate) fn address_of_buffer(index: usize) -> u64 {
    FIRST_BUFFER + index as u64 * BUFFER_SPACING - 4096
}

/// The signature of a kernel that has no metadata, if these arguments are right. `kernarg_bytes` is from its
/// descriptor, where 0 says nothing.
pub(crate) fn natural_signature(
    arguments: &[Argument<'_>],
    kernarg_bytes: u64,
    may_hide_some: bool,
) -> Result<Signature, Mismatch> {
    let mut signature = Signature::default();
    let mut end = 0;
    for argument in arguments {
        let parameter = argument.natural_parameter(end);
        end = parameter.offset + parameter.size;
        if end as usize > MOST_KERNARG_BYTES {
            return Err(Mismatch::TooLong);
        }
        signature.parameters.push(parameter);
    }
    let is_too_short = !may_hide_some && u64::from(end.next_multiple_of(16)) < kernarg_bytes;
    if is_too_short || (kernarg_bytes != 0 && u64::from(end) > kernarg_bytes) {
        return Err(Mismatch::Size { wanted: kernarg_bytes, given: end as usize });
    }
    signature.kernarg_bytes = kernarg_bytes.try_into().map_err(|_| Mismatch::TooLong)?;
    Ok(signature)
}

/// The bytes that a kernel reads its arguments from, and the LDS that it has with them.
#[derive(Debug)]
pub(crate) struct Kernarg {
    pub bytes: Vec<u8>,
    pub lds_bytes: u64,
}

impl Kernarg {
    /// `lds_bytes` is what the kernel has before its arguments add to that.
    pub fn of(
        signature: &Signature,
        arguments: &[Argument<'_>],
        lds_bytes: u64,
    ) -> Result<Self, Mismatch> {
        let wanted = signature.explicit().count();
        if wanted != arguments.len() {
            return Err(Mismatch::Count { wanted, given: arguments.len() });
        }
        let mut kernarg = Self::zeroed(signature, 0, lds_bytes)?;
        for (index, (parameter, argument)) in signature.explicit().zip(arguments).enumerate() {
            if !argument.suits(parameter) {
                let given = argument.to_string();
                return Err(Mismatch::Kind { number: index + 1, given, wanted: parameter.clone() });
            }
            match (argument, parameter.kind) {
                (Argument::Value(bytes), _) => {
                    kernarg.bytes[parameter.range()].copy_from_slice(bytes)
                }
                (&Argument::Lds(size), ParameterKind::Lds { alignment }) => {
                    let start = kernarg.lds_bytes.next_multiple_of(alignment.max(1).into());
                    kernarg.lds_bytes = start + u64::from(size);
                    kernarg.set(parameter, start);
                }
                _ => kernarg.set(parameter, address_of_buffer(index)),
            }
        }
        Ok(kernarg)
    }

    /// From bytes that are laid out already, at least as far as the explicit arguments go.
    pub fn recorded(
        signature: &Signature,
        recorded: &[u8],
        lds_bytes: u64,
    ) -> Result<Self, Mismatch> {
        let wanted = signature.explicit().map(|parameter| parameter.range().end).max().unwrap_or(0);
        if recorded.len() < wanted {
            return Err(Mismatch::Size { wanted: wanted as u64, given: recorded.len() });
        }
        let mut kernarg = Self::zeroed(signature, recorded.len(), lds_bytes)?;
        kernarg.bytes[..recorded.len()].copy_from_slice(recorded);
        Ok(kernarg)
    }

    fn zeroed(signature: &Signature, least: usize, lds_bytes: u64) -> Result<Self, Mismatch> {
        let mut size = least.max(signature.kernarg_bytes as usize);
        for parameter in &signature.parameters {
            size = size.max(parameter.range().end);
        }
        if size > MOST_KERNARG_BYTES {
            return Err(Mismatch::TooLong);
        }
        Ok(Self { bytes: vec![0; size.next_multiple_of(KERNARG_PADDING)], lds_bytes })
    }

    /// Fills in what the runtime would. `fixed_lds` is the LDS that the descriptor asks for.
    pub fn add_hidden(&mut self, signature: &Signature, geometry: Geometry, fixed_lds: u64) {
        let Geometry { grid, group } = geometry;
        for parameter in &signature.parameters {
            let ParameterKind::Hidden(hidden) = parameter.kind else { continue };
            let value = match hidden {
                Hidden::BlockCount(axis) => (grid[axis] / group[axis]).into(),
                Hidden::GroupSize(axis) => group[axis].into(),
                Hidden::Remainder(axis) => (grid[axis] % group[axis]).into(),
                Hidden::GridDims => geometry.dimensions().into(),
                Hidden::DynamicLdsSize => self.lds_bytes - fixed_lds,
                Hidden::PrivateBase => PRIVATE_APERTURE >> 32,
                Hidden::SharedBase => SHARED_APERTURE >> 32,
                Hidden::QueuePtr => QUEUE,
                Hidden::Other => continue,
            };
            self.set(parameter, value);
        }
    }

    fn set(&mut self, parameter: &Parameter, value: u64) {
        for (byte, digit) in self.bytes[parameter.range()].iter_mut().zip(value.to_le_bytes()) {
            *byte = digit;
        }
    }
}

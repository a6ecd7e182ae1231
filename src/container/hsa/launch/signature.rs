//! A kernel's parameters, as its metadata describes them.

use std::fmt::{self, Display};
use std::ops::Range;

use crate::container::bytes::region::Region;
use crate::container::hsa::descriptor;
use crate::container::hsa::metadata::{self, Map, WORK_GROUP_KEY, as_number};
use crate::error::Result;
use crate::text::{Text, counted};

/// It displays as the list of the parameters that the host passes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Signature {
    pub parameters: Vec<Parameter>,
    pub kernarg_bytes: u32,
    pub largest_work_group: Option<u32>,
    /// The only work-group that it may be launched with, if there is one.
    pub required_work_group: Option<[u32; 3]>,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub kind: ParameterKind,
    pub offset: u32,
    pub size: u32,
    /// Its type and name in the source, as far as the metadata has them.
    pub declaration: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ParameterKind {
    Value,
    Buffer,
    /// A pointer to LDS that the launch sets aside.
    Lds {
        alignment: u32,
    },
    /// An image, a sampler, a pipe or a queue.
    Opaque,
    Hidden(Hidden),
}

/// A parameter that the runtime fills in. A number is an axis: 0 for X, and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hidden {
    BlockCount(usize),
    GroupSize(usize),
    Remainder(usize),
    GridDims,
    DynamicLdsSize,
    PrivateBase,
    SharedBase,
    QueuePtr,
    /// An offset of the grid, padding, or a pointer to a service such as `printf`.
    Other,
}

impl Signature {
    /// `None` if no note describes the kernel. `notes` are ranges of `buffer`.
    pub fn find(buffer: &[u8], notes: &[Range<usize>], name: &[u8]) -> Result<Option<Self>> {
        for note in notes {
            let root = metadata::decode(Region::of(buffer, note.clone()))?;
            for kernel in Map::of(&root).list("amdhsa.kernels") {
                let kernel = Map::of(kernel);
                let symbol = kernel.text(".symbol").unwrap_or_default();
                if symbol.strip_suffix(descriptor::SUFFIX).unwrap_or(symbol) == name {
                    return Ok(Some(Self::of(kernel)));
                }
            }
        }
        Ok(None)
    }

    fn of(kernel: Map<'_>) -> Self {
        let mut parameters = Vec::new();
        for parameter in kernel.list(".args") {
            parameters.push(Parameter::of(Map::of(parameter)));
        }
        let sides =
            Vec::from_iter(kernel.list(".reqd_workgroup_size").iter().filter_map(as_number));
        Self {
            parameters,
            kernarg_bytes: kernel.number(".kernarg_segment_size").unwrap_or(0),
            largest_work_group: kernel.number(WORK_GROUP_KEY),
            required_work_group: if sides.contains(&0) { None } else { sides.try_into().ok() },
        }
    }

    /// The parameters that the host passes.
    pub fn explicit(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|one| !matches!(one.kind, ParameterKind::Hidden(_)))
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = Vec::from_iter(self.explicit().map(Parameter::to_string));
        write!(f, "({})", parameters.join(", "))
    }
}

impl Parameter {
    fn of(fields: Map<'_>) -> Self {
        let kind = match fields.text(".value_kind").unwrap_or_default() {
            b"by_value" => ParameterKind::Value,
            b"global_buffer" => ParameterKind::Buffer,
            b"dynamic_shared_pointer" => {
                ParameterKind::Lds { alignment: fields.number(".pointee_align").unwrap_or(1) }
            }
            other => match other.strip_prefix(b"hidden_") {
                Some(name) => ParameterKind::Hidden(Hidden::named(name)),
                None => ParameterKind::Opaque,
            },
        };
        let words =
            Vec::from_iter(fields.text(".type_name").into_iter().chain(fields.text(".name")));
        Self {
            kind,
            offset: fields.number(".offset").unwrap_or(0),
            size: fields.number(".size").unwrap_or(0),
            declaration: words.join(&b' '),
        }
    }

    /// Its bytes among the arguments.
    pub fn range(&self) -> Range<usize> {
        self.offset as usize..self.offset as usize + self.size as usize
    }
}

impl Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.declaration.is_empty() {
            write!(f, "{}: ", Text::new(&self.declaration))?;
        }
        match self.kind {
            ParameterKind::Buffer => f.write_str("a buffer"),
            ParameterKind::Lds { .. } => f.write_str("LDS"),
            ParameterKind::Opaque => f.write_str("an image, sampler, pipe or queue"),
            _ => write!(f, "a value of {}", counted(self.size as usize, "byte")),
        }
    }
}

impl Hidden {
    fn named(name: &[u8]) -> Self {
        match name {
            b"block_count_x" => Self::BlockCount(0),
            b"block_count_y" => Self::BlockCount(1),
            b"block_count_z" => Self::BlockCount(2),
            b"group_size_x" => Self::GroupSize(0),
            b"group_size_y" => Self::GroupSize(1),
            b"group_size_z" => Self::GroupSize(2),
            b"remainder_x" => Self::Remainder(0),
            b"remainder_y" => Self::Remainder(1),
            b"remainder_z" => Self::Remainder(2),
            b"grid_dims" => Self::GridDims,
            b"dynamic_lds_size" => Self::DynamicLdsSize,
            b"private_base" => Self::PrivateBase,
            b"shared_base" => Self::SharedBase,
            b"queue_ptr" => Self::QueuePtr,
            _ => Self::Other,
        }
    }
}

//! What every format's reader returns. All ranges are offsets in the outermost buffer.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::elf::{Elf, RelocatedField};
use crate::error::Result;
use crate::target::{Gpu, Target};

/// Where one code object lies, and what it is for.
#[derive(Clone, Debug)]
pub(crate) struct ObjectSpan {
    pub range: Range<usize>,
    pub target: Option<Target>,
    /// The target that its header names, if a note says that its code is for another.
    pub kept_label: Option<Target>,
    /// The version of an HSA code object.
    pub version: Option<u8>,
    /// The entry of a bundle that holds it.
    pub entry: Option<EntryLabel>,
    /// Its name in the archive that is that entry, if it is in one.
    pub member: Option<Range<usize>>,
    pub(super) layout: Arc<OnceLock<Layout>>,
}

/// What tells one entry of a bundle from the others.
#[derive(Clone, Debug)]
pub(crate) struct EntryLabel {
    pub index: usize,
    /// Its id, such as `hipv4-amdgcn-amd-amdhsa--gfx906`.
    pub id: Range<usize>,
}

impl ObjectSpan {
    /// An object that is no HSA code object, and whose tables have been read.
    pub(super) fn with_layout(range: Range<usize>, target: Option<Target>, layout: Layout) -> Self {
        Self::new(range, target, None, layout.into())
    }

    /// An AMDGPU ELF file. Its tables are read when they are first needed, since a library may have
    /// thousands of these files.
    pub(super) fn unread(range: Range<usize>, target: Option<Target>, version: Option<u8>) -> Self {
        Self::new(range, target, version, OnceLock::new())
    }

    fn new(
        range: Range<usize>,
        target: Option<Target>,
        version: Option<u8>,
        layout: OnceLock<Layout>,
    ) -> Self {
        Self {
            range,
            target,
            kept_label: None,
            version,
            entry: None,
            member: None,
            layout: Arc::new(layout),
        }
    }
}

/// The contents of one code object.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// In file order. Two either have the same code, or share no byte of it.
    pub functions: Vec<Function>,
    pub relocations: Relocations,
    /// The offset of each symbol in code that is no function, in order.
    pub labels: Vec<usize>,
    /// Those of them that other objects can refer to.
    pub global_labels: Vec<usize>,
    /// The name of each global descriptor, and of each global variable of the program's own.
    pub exports: Vec<Range<usize>>,
    /// The index of the first function that is no helper.
    pub(super) first_kernel: Option<usize>,
    /// The text that names the driver or compiler.
    pub producer: Option<Range<usize>>,
    /// The MessagePack notes.
    pub metadata: Vec<Range<usize>>,
    /// The GPU that the notes are read for.
    pub(super) gpu: Option<Gpu>,
    /// What the notes say of each kernel, by the name of its symbol.
    pub(super) described: OnceLock<HashMap<Box<[u8]>, KernelMetadata>>,
}

/// The relocations of an object's code.
#[derive(Debug, Default)]
pub(crate) struct Relocations {
    /// The offset of each field of code that a relocation fills in, in order.
    pub offsets: Vec<usize>,
    /// The ELF file that has the tables.
    pub(super) elf: Range<usize>,
    pub(super) fields: OnceLock<Vec<RelocatedField>>,
}

impl Relocations {
    pub(super) fn of(elf: &Elf<'_>) -> Result<Self> {
        Ok(Self { offsets: elf.relocated_code()?, elf: elf.file.range(), fields: OnceLock::new() })
    }
}

/// What the metadata says of one kernel.
#[derive(Debug, Default)]
pub(crate) struct KernelMetadata {
    /// The name of its symbol.
    pub name: Box<[u8]>,
    /// The name that the host launches it by, which may differ from its symbol's.
    pub launch_name: Box<[u8]>,
    pub resources: Resources,
    /// The work-items of a group, if the kernel runs with one size only.
    pub required_work_group: Option<u32>,
    /// The big-endian digits of its largest work-group.
    pub work_group_field: Option<Range<usize>>,
    /// The size of each argument that the host passes.
    pub argument_sizes: Vec<u32>,
    /// Where each of them lies among the arguments.
    pub argument_offsets: Vec<u32>,
}

impl Layout {
    pub(super) fn new(functions: Vec<Function>, producer: Option<Range<usize>>) -> Self {
        Self {
            first_kernel: functions.iter().position(|function| !function.is_helper),
            functions,
            producer,
            ..Self::default()
        }
    }

    /// Whether the object at `object` is itself the ELF file that has its code, and not a wrapper of one.
    pub fn is_elf_file(&self, object: &Range<usize>) -> bool {
        self.relocations.elf == *object
    }

    pub fn first_kernel(&self) -> Option<&Function> {
        self.functions.get(self.first_kernel?)
    }
}

/// A kernel, or a helper that kernels call.
#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub name: Range<usize>,
    pub code: Range<usize>,
    pub address: u64,
    pub is_helper: bool,
    /// Whether other objects can refer to it.
    pub is_global: bool,
    /// Whether it is a kernel with no body, which only starts where the next function does.
    pub is_empty: bool,
    /// The offset of its descriptor, or of the older header that has the same fields.
    pub descriptor: Option<usize>,
    pub resources: Resources,
}

impl Function {
    /// A kernel that is a code section of its own, so that its address is 0.
    pub fn kernel(name: Range<usize>, code: Range<usize>, resources: Resources) -> Self {
        Self {
            name,
            code,
            address: 0,
            is_helper: false,
            is_global: true,
            is_empty: false,
            descriptor: None,
            resources,
        }
    }
}

/// What a kernel asks of the GPU. A field is `None` where the file does not say, or the GPU has no
/// such thing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// TeraScale's four-channel registers.
    pub gprs: Option<u32>,
    /// Entries of TeraScale's control-flow stack.
    pub stack_entries: Option<u32>,
    /// Vector registers.
    pub vgprs: Option<u32>,
    /// Scalar registers.
    pub sgprs: Option<u32>,
    /// Accumulation registers, on CDNA.
    pub agprs: Option<u32>,
    /// Bytes of local memory for each work-group.
    pub lds_bytes: Option<u32>,
    /// Bytes of private memory for each work-item.
    pub scratch_bytes: Option<u32>,
    /// The most work-items that a work-group may have.
    pub largest_work_group: Option<u32>,
    /// Work-items in a wave.
    pub wave_size: Option<u32>,
}

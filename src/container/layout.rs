//! What every format's reader returns. All ranges are offsets in the outermost buffer.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::bytes::region::Region;
use super::elf::{Elf, RelocatedField};
use super::hsa::code_object;
use crate::error::Result;
use crate::limits::Limits;
use crate::target::{Gpu, Target};

/// Where one code object lies, and what it is for.
#[derive(Clone, Debug)]
pub(crate) struct ObjectSpan {
    pub range: Range<usize>,
    pub target: Option<Target>,
    /// The version of an HSA code object.
    pub version: Option<u8>,
    /// Its index and id in a bundle.
    pub entry: Option<(usize, Range<usize>)>,
    /// Its name in the archive that is that entry, if it is in one.
    pub member: Option<Range<usize>>,
    pub(super) layout: Arc<OnceLock<Layout>>,
}

impl ObjectSpan {
    pub(super) fn read(range: Range<usize>, target: Option<Target>, layout: Layout) -> Self {
        Self {
            range,
            target,
            version: None,
            entry: None,
            member: None,
            layout: Arc::new(layout.into()),
        }
    }

    /// Only an AMDGPU ELF file is left unread at first, since a library may have thousands.
    pub(super) fn layout(&self, around: Region<'_>, limits: &Limits) -> Result<&Layout> {
        try_once(&self.layout, || {
            code_object::layout(around.at(self.range.clone()), self.target.map(Target::gpu), limits)
        })
    }

    pub fn layout_in(&self, buffer: &[u8], limits: &Limits) -> Result<&Layout> {
        self.layout(Region::whole(buffer), limits)
    }
}

fn try_once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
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
    pub(super) first_kernel: Option<usize>,
    /// The text that names the driver or compiler.
    pub producer: Option<Range<usize>>,
    /// The MessagePack notes.
    pub metadata: Vec<Range<usize>>,
    pub(super) gpu: Option<Gpu>,
    pub(super) described: OnceLock<HashMap<Box<[u8]>, Described>>,
}

/// The relocations of an object's code.
#[derive(Debug, Default)]
pub(crate) struct Relocations {
    /// The offset of each field of code that a relocation fills in, in order.
    pub offsets: Vec<usize>,
    /// The ELF file that has the tables.
    elf: Range<usize>,
    fields: OnceLock<Vec<RelocatedField>>,
}

impl Relocations {
    pub(super) fn of(elf: &Elf<'_>) -> Result<Self> {
        Ok(Self { offsets: elf.relocated_code()?, elf: elf.file.range(), fields: OnceLock::new() })
    }

    /// The relocated fields in a range of `buffer`, in order. The first call that finds any reads the
    /// symbols of them all.
    pub fn within(
        &self,
        code: &Range<usize>,
        buffer: &[u8],
        limits: &Limits,
    ) -> Result<&[RelocatedField]> {
        let first = self.offsets.partition_point(|&offset| offset < code.start);
        let end = self.offsets.partition_point(|&offset| offset < code.end);
        if first == end {
            return Ok(&[]);
        }
        let fields = try_once(&self.fields, || {
            Elf::parse(Region::of(buffer, self.elf.clone()), limits)?.code_relocations()
        })?;
        Ok(&fields[first..end])
    }
}

/// What the metadata says of one kernel.
#[derive(Debug, Default)]
pub(crate) struct Described {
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

#[cfg(feature = "metadata")]
pub(super) use super::hsa::metadata::kernels as described_in;

#[cfg(not(feature = "metadata"))]
pub(super) fn described_in(_note: Region<'_>, _gpu: Option<Gpu>) -> Result<Vec<Described>> {
    Ok(Vec::new())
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

    pub fn first_kernel(&self) -> Option<&Function> {
        self.functions.get(self.first_kernel?)
    }

    pub fn described(&self, function: &Function, buffer: &[u8]) -> Result<Option<&Described>> {
        if function.is_helper {
            return Ok(None);
        }
        let by_name = try_once(&self.described, || {
            let mut by_name = HashMap::new();
            for note in &self.metadata {
                for kernel in described_in(Region::of(buffer, note.clone()), self.gpu)? {
                    by_name.insert(kernel.name.clone(), kernel);
                }
            }
            Ok(by_name)
        })?;
        Ok(by_name.get(&buffer[function.name.clone()]))
    }

    /// The metadata has exact register counts, where a descriptor has only blocks. For the rest the
    /// descriptor comes first, since it is what the GPU reads.
    pub fn resources(&self, function: &Function, buffer: &[u8]) -> Result<Resources> {
        let own = function.resources;
        let Some(Described { resources: exact, .. }) = self.described(function, buffer)? else {
            return Ok(own);
        };
        Ok(Resources {
            vgprs: exact.vgprs.or(own.vgprs),
            sgprs: exact.sgprs.or(own.sgprs),
            agprs: exact.agprs,
            largest_work_group: exact.largest_work_group,
            lds_bytes: own.lds_bytes.or(exact.lds_bytes),
            scratch_bytes: own.scratch_bytes.or(exact.scratch_bytes),
            wave_size: own.wave_size.or(exact.wave_size),
            ..own
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub name: Range<usize>,
    pub code: Range<usize>,
    pub address: u64,
    pub is_helper: bool,
    /// The offset of its descriptor, or of the older header that has the same fields.
    pub descriptor: Option<usize>,
    pub resources: Resources,
}

impl Function {
    pub fn kernel(
        name: Range<usize>,
        code: Range<usize>,
        address: u64,
        resources: Resources,
    ) -> Self {
        Self { name, code, address, is_helper: false, descriptor: None, resources }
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

//! Launching a kernel.

use std::borrow::Cow;
use std::fmt::{self, Display};

use super::arguments::{Argument, Kernarg, Mismatch, address_of_buffer, natural_signature};
use super::code::Code;
use super::dispatch::{Dispatch, Geometry, volume};
use super::fault::RunError;
use super::image::Image;
use super::memory::{AddressSpace, Buffer, KERNARG, PACKET, QUEUE, Scratch};
use super::ops::Processor;
use super::schedule::{Schedule, Summary};
use super::trace::{Executed, Tracer};
use crate::container::Descriptor;
use crate::container::launch::{Signature, StartUp};
use crate::error::{Error, ErrorKind, Result};
use crate::program::Kernel;
use crate::target::Family;

const MOST_WORK_ITEMS: u32 = 1024;
/// On gfx12, the ids along Y and Z share one register.
const MOST_PACKED_GROUPS: u32 = 1 << 16;

/// Some memory at the address that it had in a launch that was recorded.
#[derive(Debug)]
pub struct Mapping<'a> {
    address: u64,
    bytes: &'a mut [u8],
    is_changed: bool,
}

impl<'a> Mapping<'a> {
    /// `bytes` get what the kernel writes, once it has ended.
    pub fn new(address: u64, bytes: &'a mut [u8]) -> Self {
        Self { address, bytes, is_changed: false }
    }

    /// Whether a launch has changed its bytes.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }
}

/// A kernel with the shape of its launch. The [`Limits`](crate::Limits) are those that its file was read with.
#[must_use]
pub struct Launch<'a> {
    kernel: Kernel<'a>,
    geometry: Geometry,
    dynamic_lds: u32,
    tracer: Option<Box<Tracer<'a>>>,
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Launch");
        fields.field("kernel", &self.kernel.name()).field("geometry", &self.geometry);
        fields.finish_non_exhaustive()
    }
}

/// What the code object says of the kernel.
struct Description {
    processor: Processor,
    version: u8,
    start_up: StartUp,
    signature: Option<Signature>,
    fixed_lds: u64,
}

/// What a launch ran, and the address and new contents of each buffer that it wrote to.
struct Finished {
    summary: Summary,
    changes: Vec<(u64, Vec<u8>)>,
}

impl Finished {
    /// Gives a buffer its new contents, and returns whether they are different.
    fn update(&self, address: u64, bytes: &mut [u8]) -> bool {
        for (start, new) in &self.changes {
            if *start == address && new.len() == bytes.len() && new != bytes {
                bytes.copy_from_slice(new);
                return true;
            }
        }
        false
    }
}

impl<'a> Launch<'a> {
    /// `grid` and `group` count work-items along X, Y and Z. The last groups along an axis may be partial.
    pub fn new(kernel: Kernel<'a>, grid: [u32; 3], group: [u32; 3]) -> Self {
        Self { kernel, geometry: Geometry { grid, group }, dynamic_lds: 0, tracer: None }
    }

    /// Gives each work-group this many bytes of LDS after those that the kernel asks for.
    pub fn lds(self, bytes: u32) -> Self {
        Self { dynamic_lds: bytes, ..self }
    }

    /// Has `tracer` called after each instruction. The work-groups then run on this thread alone.
    pub fn trace(self, tracer: impl FnMut(&Executed<'_>) + 'a) -> Self {
        Self { tracer: Some(Box::new(tracer)), ..self }
    }

    /// Runs the kernel with these explicit arguments. The hidden ones come from its metadata.
    pub fn run(mut self, arguments: &mut [Argument<'_>]) -> Result<Summary, RunError> {
        let described = self.describe()?;
        let signature = match &described.signature {
            Some(signature) => signature.clone(),
            // Only version 2 has hidden arguments that may all be 0.
            None => natural_signature(
                arguments,
                described.start_up.kernarg_bytes,
                described.version < 3,
            )
            .map_err(|mismatch| self.refuse_arguments(&described, &mismatch))?,
        };
        let kernarg = Kernarg::of(&signature, arguments, self.lds_bytes(&described))
            .map_err(|mismatch| self.refuse_arguments(&described, &mismatch))?;
        let mut buffers = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            if let Some(bytes) = argument.contents() {
                let name = format!("argument {}", index + 1);
                buffers.push(writable(address_of_buffer(index), bytes, name));
            }
        }
        let finished = self.execute(described, kernarg, buffers)?;
        for (index, argument) in arguments.iter_mut().enumerate() {
            if let Argument::Buffer(bytes) = argument {
                finished.update(address_of_buffer(index), bytes);
            }
        }
        Ok(finished.summary)
    }

    /// Runs a launch that was recorded: `kernarg` has the arguments as they were laid out, and `memory` what
    /// their pointers lead to. If the kernel has metadata, its hidden arguments are filled in.
    pub fn replay(
        mut self,
        kernarg: &[u8],
        memory: &mut [Mapping<'_>],
    ) -> Result<Summary, RunError> {
        let described = self.describe()?;
        let signature = described.signature.clone().unwrap_or_default();
        let kernarg = Kernarg::recorded(&signature, kernarg, self.lds_bytes(&described))
            .map_err(|mismatch| self.refuse_arguments(&described, &mismatch))?;
        let mut buffers = Vec::new();
        for Mapping { address, bytes, .. } in memory.iter() {
            let last = address.saturating_add(bytes.len() as u64);
            if Scratch::has_address(*address) || Scratch::has_address(last) || last >> 48 != 0 {
                let message = format!("memory cannot lie at {address:#x}; move it");
                return Err(self.refuse(message).into());
            }
            buffers.push(writable(*address, bytes, format!("the memory at {address:#x}")));
        }
        let finished = self.execute(described, kernarg, buffers)?;
        for mapping in memory {
            mapping.is_changed |= finished.update(mapping.address, mapping.bytes);
        }
        Ok(finished.summary)
    }

    /// The LDS of a work-group, before the arguments add to it.
    fn lds_bytes(&self, described: &Description) -> u64 {
        described.fixed_lds + u64::from(self.dynamic_lds)
    }

    fn describe(&self) -> Result<Description> {
        let object = self.kernel.object;
        let target = object.known_target()?;
        let Some(processor) =
            self.kernel.machine()?.and_then(|machine| Processor::new(machine, Some(target)))
        else {
            let message = format!("it is for {target}, and the emulator runs gfx801 to gfx1201");
            return Err(self.error(ErrorKind::Unsupported, message));
        };
        if self.kernel.is_helper() {
            return Err(self.refuse("it is a helper function; launch a kernel that calls it"));
        }
        let (Some(version), Some(descriptor)) =
            (object.code_object_version(), self.kernel.function.descriptor)
        else {
            let message = "only the kernels of HSA code objects can be launched";
            return Err(self.error(ErrorKind::Unsupported, message));
        };
        let start_up = StartUp::read(&object.buffer()[descriptor..], version, target.gpu());
        let signature = Signature::find(
            object.buffer(),
            &object.layout()?.metadata,
            self.kernel.name().as_bytes(),
        )
        .map_err(|error| object.locate(error))?;
        self.check_geometry(&signature.clone().unwrap_or_default(), processor)?;
        let fixed_lds = start_up.resources.lds_bytes.unwrap_or(0).into();
        Ok(Description { processor, version, start_up, signature, fixed_lds })
    }

    fn check_geometry(&self, signature: &Signature, processor: Processor) -> Result<()> {
        let Geometry { grid, group } = self.geometry;
        if grid.contains(&0) || group.contains(&0) {
            return Err(self.refuse("each side of the grid and of a work-group must be at least 1"));
        }
        if let Some(required) = signature.required_work_group
            && required != group
        {
            return Err(
                self.refuse(format!("its work-group must be {required:?}, and not {group:?}"))
            );
        }
        let most = signature.largest_work_group.unwrap_or(MOST_WORK_ITEMS).min(MOST_WORK_ITEMS);
        let items = volume(group);
        if items > most.into() {
            return Err(
                self.refuse(format!("its work-group may have {most} work-items, and not {items}"))
            );
        }
        let [_, along_y, along_z] = self.geometry.groups();
        if processor.machine.family >= Family::Gfx12 && along_y.max(along_z) > MOST_PACKED_GROUPS {
            let gpu = processor.machine.gpu;
            return Err(self.refuse(format!(
                "{gpu} has at most {MOST_PACKED_GROUPS} work-groups along Y and along Z"
            )));
        }
        Ok(())
    }

    fn execute(
        &mut self,
        described: Description,
        mut kernarg: Kernarg,
        buffers: Vec<Buffer<'_>>,
    ) -> Result<Finished, RunError> {
        let object = self.kernel.object;
        let limits = object.limits();
        let image = Image::load(object).map_err(|error| object.locate(error))?;
        if let Some(signature) = &described.signature {
            kernarg.add_hidden(signature, self.geometry, described.fixed_lds);
        }
        let dispatch = self.dispatch(described, &image, &kernarg)?;

        let mut buffers = Vec::from_iter(buffers.into_iter().chain(image.buffers()));
        buffers.push(read_only(KERNARG, kernarg.bytes, "the arguments"));
        buffers.push(read_only(PACKET, dispatch.packet(), "the dispatch packet"));
        buffers.push(read_only(QUEUE, Dispatch::queue(), "the queue"));
        let buffer_bytes: u64 = buffers.iter().map(|buffer| buffer.bytes.len() as u64).sum();
        limits.check_memory(buffer_bytes + dispatch.scratch_of_group())?;
        limits.check_waves(self.geometry.group_count().max(volume(self.geometry.grid) / 64))?;
        let mut space = AddressSpace::new(buffers)?;

        let code = Code::new(&image, dispatch.processor, dispatch.allowance);
        let Some(first) = code.at(dispatch.entry) else { return Err(self.has_no_code().into()) };
        let schedule = Schedule { code: &code, dispatch: &dispatch, first, limits };
        let summary = schedule.run(&mut space, self.tracer.as_deref_mut())?;
        Ok(Finished { summary, changes: space.into_changes() })
    }

    fn dispatch(
        &self,
        described: Description,
        image: &Image<'_>,
        kernarg: &Kernarg,
    ) -> Result<Dispatch> {
        let Description { processor, start_up, .. } = described;
        let gpu = processor.machine.gpu;
        if kernarg.lds_bytes > gpu.lds_bytes().into() {
            let needed = kernarg.lds_bytes;
            let most = gpu.lds_bytes();
            return Err(
                self.refuse(format!("it would have {needed} bytes of LDS, and {gpu} has {most}"))
            );
        }
        let mut entry = image
            .address_of_code(self.kernel.function.code.start)
            .ok_or_else(|| self.has_no_code())?;
        if !start_up.preloaded_words.is_empty() && self.kernel.has_preloaded_entry() {
            entry += Descriptor::PRELOADED_ENTRY as u64;
        }
        let mut dispatch =
            Dispatch::new(processor, start_up, self.geometry, entry, kernarg.lds_bytes as u32);
        if dispatch.scratch_of_group() > u32::MAX.into() {
            return Err(self.refuse("its work-group would have more than 4 GiB of scratch memory"));
        }
        dispatch.set_user_registers(&kernarg.bytes);
        Ok(dispatch)
    }

    fn has_no_code(&self) -> Error {
        self.error(ErrorKind::Malformed, "it starts outside the code that is loaded")
    }

    fn refuse_arguments(&self, described: &Description, mismatch: &Mismatch) -> Error {
        match &described.signature {
            Some(signature) => self
                .refuse(format!("{mismatch}; its signature is {}{signature}", self.kernel.name())),
            None => {
                self.refuse(format!("{mismatch}; it has no metadata that would give its signature"))
            }
        }
    }

    fn refuse(&self, message: impl Display) -> Error {
        self.error(ErrorKind::InvalidArgument, message)
    }

    fn error(&self, kind: ErrorKind, message: impl Display) -> Error {
        Error::new(kind, message).within(format_args!("kernel `{}`", self.kernel.name()))
    }
}

fn writable(address: u64, bytes: &[u8], name: String) -> Buffer<'_> {
    Buffer { address, bytes: Cow::Borrowed(bytes), is_writable: true, name }
}

fn read_only(address: u64, bytes: Vec<u8>, name: &str) -> Buffer<'static> {
    Buffer { address, bytes: Cow::Owned(bytes), is_writable: false, name: name.to_owned() }
}

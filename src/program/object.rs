//! The code of one translation unit for one target.

use std::fmt::{self, Debug};

use super::Kernel;
use crate::container::ObjectSpan;
use crate::error::{Error, ErrorKind, Result};
use crate::position::FileOffset;
use crate::selection::Selection;
use crate::target::Target;
use crate::text::Text;

/// The code of one translation unit for one target.
#[derive(Clone)]
pub struct Object<'a> {
    buffer: &'a [u8],
    span: ObjectSpan,
}

impl<'a> Object<'a> {
    pub(super) fn new(buffer: &'a [u8], span: ObjectSpan) -> Self {
        Self { buffer, span }
    }

    /// The GPU that it is for, or `None` if the file does not say and none was assumed.
    pub fn target(&self) -> Option<Target> {
        self.span.target
    }

    /// The whole object, as a file of its own would have it.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.span.range.clone()]
    }

    /// The driver or compiler that made it, in that tool's own words.
    pub fn producer(&self) -> Result<Option<Text<'_>>> {
        Ok(self.span.layout.producer.clone().map(|range| Text::new(&self.buffer[range])))
    }

    /// Its kernels, in file order.
    pub fn kernels(&self) -> Result<impl Iterator<Item = Kernel<'_>>> {
        Ok(self.functions()?.filter(|function| !function.is_helper()))
    }

    /// The functions that its kernels call, in file order.
    pub fn helpers(&self) -> Result<impl Iterator<Item = Kernel<'_>>> {
        Ok(self.functions()?.filter(Kernel::is_helper))
    }

    /// The selected kernels and helpers, in file order. Code that has several names comes once.
    pub fn select<'s>(&'s self, selection: &Selection) -> Result<impl Iterator<Item = Kernel<'s>>> {
        let mut all = selection.has_target(self.target()).then(|| self.functions()).transpose()?;
        let mut previous = None;
        Ok(std::iter::from_fn(move || {
            all.as_mut()?.find(|kernel| {
                let code = Some(&kernel.function.code);
                selection.has_kernel(kernel.name())
                    && std::mem::replace(&mut previous, code) != code
            })
        }))
    }

    fn functions(&self) -> Result<impl Iterator<Item = Kernel<'_>>> {
        Ok(self.span.layout.functions.iter().map(|function| Kernel::new(self, function)))
    }

    /// The bytes that the offsets in its tables refer to.
    pub(crate) fn buffer(&self) -> &[u8] {
        self.buffer
    }

    pub(crate) fn file_offset(&self, in_buffer: usize) -> Option<FileOffset> {
        Some(FileOffset(in_buffer as u64))
    }

    pub(crate) fn known_target(&self) -> Result<Target> {
        self.target().ok_or_else(|| {
            let message = "the file does not say which GPU it is for; name the GPU with `--assume`";
            Error::new(ErrorKind::UnknownTarget, message).at(self.span.range.start)
        })
    }
}

impl Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Object").field("target", &self.target()).finish_non_exhaustive()
    }
}

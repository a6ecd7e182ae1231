//! Listing the functions of an object.

use super::kernel::Kernel;
use super::object::Object;
use crate::container::Function;
use crate::error::Result;
use crate::selection::Selection;

impl Object<'_> {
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
        // The tables of an object for another target stay unread.
        let functions: &[Function] =
            if selection.has_target(self.target()) { &self.layout()?.functions } else { &[] };
        let mut rest = functions.iter();
        let mut previous_code = None;
        Ok(std::iter::from_fn(move || {
            for function in rest.by_ref() {
                let kernel = Kernel::new(self, function);
                if selection.has_kernel(kernel.name()) && previous_code != Some(&function.code) {
                    previous_code = Some(&function.code);
                    return Some(kernel);
                }
            }
            None
        }))
    }

    /// Its kernels and helpers, in file order. Names for the same code are next to each other.
    pub(crate) fn functions(&self) -> Result<impl Iterator<Item = Kernel<'_>>> {
        Ok(self.layout()?.functions.iter().map(|function| Kernel::new(self, function)))
    }
}

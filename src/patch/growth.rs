//! The account of what grew.

use crate::position::Address;
use crate::program::Kernel;
use crate::rewrite::{Occupancy, PlacedFunction, RaisedKernel};
use crate::target::Target;
use crate::text::Text;

/// A kernel or helper that has become longer, or has got more registers.
#[derive(Clone, Debug)]
pub struct Growth {
    pub(super) object: usize,
    target: Target,
    name: Box<[u8]>,
    address: Address,
    new_address: Address,
    size: usize,
    new_size: usize,
    added_vgprs: u32,
    added_agprs: u32,
    added_sgprs: u32,
    occupancy: Option<Occupancy>,
}

impl Growth {
    /// That of each function of one object that grew, in file order.
    pub(super) fn all(
        target: Target,
        placed: &[PlacedFunction<'_>],
        raised: &[RaisedKernel<'_>],
    ) -> Vec<Self> {
        let mut all = Vec::new();
        let mut raised = raised.iter().peekable();
        for function in placed {
            let first = all.len();
            let code = &function.kernel.function.code;
            while let Some(kernel) = raised.next_if(|one| one.kernel.function.code == *code) {
                all.push(Self {
                    added_vgprs: kernel.added.vgprs,
                    added_agprs: kernel.added.agprs,
                    added_sgprs: kernel.added.sgprs,
                    occupancy: Some(kernel.occupancy),
                    ..Self::in_bytes(target, kernel.kernel, function)
                });
            }
            if all.len() == first && function.size != code.len() {
                all.push(Self::in_bytes(target, function.kernel, function));
            }
        }
        all
    }

    /// `kernel` is one name of `function`.
    fn in_bytes(target: Target, kernel: Kernel<'_>, function: &PlacedFunction<'_>) -> Self {
        Self {
            object: 0,
            target,
            name: kernel.name().as_bytes().into(),
            address: kernel.address(),
            new_address: function.address,
            size: kernel.code().len(),
            new_size: function.size,
            added_vgprs: 0,
            added_agprs: 0,
            added_sgprs: 0,
            occupancy: None,
        }
    }

    /// The index of the object, in file order.
    pub fn object(&self) -> usize {
        self.object
    }

    /// The object's target.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The name of the kernel or helper.
    pub fn kernel(&self) -> Text<'_> {
        Text::new(&self.name)
    }

    /// Where it started.
    pub fn address(&self) -> Address {
        self.address
    }

    /// Where it starts now.
    pub fn new_address(&self) -> Address {
        self.new_address
    }

    /// How many bytes of code it had.
    pub fn size(&self) -> usize {
        self.size
    }

    /// How many it has gained, with its far jumps and the padding of its loops.
    pub fn added_bytes(&self) -> i64 {
        self.new_size as i64 - self.size as i64
    }

    /// How many vector registers it has gained.
    pub fn added_vgprs(&self) -> u32 {
        self.added_vgprs
    }

    /// How many accumulation registers it has gained.
    pub fn added_agprs(&self) -> u32 {
        self.added_agprs
    }

    /// How many scalar registers it has gained.
    pub fn added_sgprs(&self) -> u32 {
        self.added_sgprs
    }

    /// What its registers allowed and allow, if it has gained any. Its use of LDS may allow less.
    pub fn occupancy(&self) -> Option<Occupancy> {
        self.occupancy
    }
}

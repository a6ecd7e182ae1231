//! A kernel's descriptor as the values of directives.

use crate::container::{Descriptor, Directive};
use crate::error::Result;
use crate::graph::Function;
use crate::isa::{Flow, RegisterFile, Use};
use crate::program::Kernel;
use crate::rewrite::Usage;
use crate::target::{Family, Target, Trait};

/// A descriptor gives scalar registers in blocks of this many.
const SGPR_BLOCK: u32 = 8;
/// `.amdhsa_accum_offset` is a multiple of this.
pub(super) const ACCUM_BLOCK: u32 = 4;

/// The first version in which a kernel has a descriptor of its own.
const FIRST_VERSION: u8 = 3;

/// A value for each directive that the GPU has, in the order in which they are printed.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Settings {
    pub target: Target,
    pub values: Vec<(Directive, u32)>,
}

/// The descriptor of a kernel, unless it has the older header instead.
pub(super) fn descriptor_of(kernel: Kernel<'_>) -> Option<Descriptor> {
    if kernel.object.code_object_version() < Some(FIRST_VERSION) {
        return None;
    }
    kernel.descriptor()
}

impl Settings {
    /// A descriptor has its registers in blocks. Of the counts that give the same blocks, these are the ones
    /// that the metadata has.
    pub fn of(kernel: Kernel<'_>, descriptor: &Descriptor, function: &Function) -> Result<Self> {
        let target = kernel.object.known_target()?;
        let mut settings = Self { target, values: Vec::new() };
        for directive in Directive::all_of(target.gpu()) {
            settings.values.push((directive, descriptor.get(directive).unwrap_or_default()));
        }
        let count = settings.get(Directive::USER_SGPR_COUNT);
        let implied = descriptor.implied_user_sgprs(target.gpu());
        settings.set(Directive::USER_SGPR_COUNT, count.max(implied));
        if target.gpu().has(Trait::Vgprs1024) {
            // It has no other size, and older compilers leave the bit clear.
            settings.set(Directive::WAVE32, 1);
        }
        settings.choose_vgprs(kernel, descriptor)?;
        settings.choose_sgprs(kernel, function)?;
        Ok(settings)
    }

    fn choose_vgprs(&mut self, kernel: Kernel<'_>, descriptor: &Descriptor) -> Result<()> {
        let gpu = self.target.gpu();
        let given = kernel.function.resources;
        let vgprs = given.vgprs.unwrap_or(0);
        let mut most = vgprs;
        let mut least = 1;
        if gpu.has(Trait::UnifiedVgprs) {
            most += given.agprs.unwrap_or(0);
            least = vgprs.saturating_sub(ACCUM_BLOCK - 1);
            self.set(Directive::ACCUM_OFFSET, vgprs);
        }
        least = least.max(most.saturating_sub(descriptor.vgpr_block(gpu) - 1));
        let noted = kernel.resources()?.vgprs.filter(|count| (least..=most).contains(count));
        self.set(Directive::NEXT_FREE_VGPR, noted.unwrap_or(most));
        Ok(())
    }

    fn choose_sgprs(&mut self, kernel: Kernel<'_>, function: &Function) -> Result<()> {
        let usage = own_usage(function);
        let calls = makes_calls(function);
        self.set(Directive::RESERVE_VCC, (usage.has_vcc || calls).into());
        self.set(Directive::RESERVE_FLAT_SCRATCH, usage.has_flat_scratch.into());
        let addressable = u32::from(function.body.machine.addressable(RegisterFile::Scalar));
        let given = kernel.function.resources.sgprs;
        let least_total = given.map_or(0, |given| given.saturating_sub(SGPR_BLOCK - 1));
        if least_total > addressable + self.reserved_sgprs() {
            self.set(Directive::RESERVE_VCC, 1);
            self.set(Directive::RESERVE_FLAT_SCRATCH, 1);
        }
        let reserved = self.reserved_sgprs();
        let noted = kernel.resources()?.sgprs.unwrap_or(0);
        let total = noted.max(u32::from(usage.scalars) + reserved).max(least_total);
        let total = total.min(given.unwrap_or(u32::MAX));
        self.set(Directive::NEXT_FREE_SGPR, total.saturating_sub(reserved).min(addressable));
        Ok(())
    }

    /// 0 if the GPU has no such directive.
    pub fn get(&self, directive: Directive) -> u32 {
        let found = self.values.iter().find(|(own, _)| *own == directive);
        found.map_or(0, |&(_, value)| value)
    }

    /// It does nothing if the GPU has no such directive.
    pub fn set(&mut self, directive: Directive, value: u32) {
        if let Some((_, old)) = self.values.iter_mut().find(|(own, _)| *own == directive) {
            *old = value;
        }
    }

    /// The scalar registers that an assembler adds to `.amdhsa_next_free_sgpr`.
    pub fn reserved_sgprs(&self) -> u32 {
        /// gfx6 has no directive that gives up the room for `flat_scratch`.
        const RESERVED_ON_GFX6: u32 = 4;
        if self.target.gpu().family() == Some(Family::Gfx6) {
            return RESERVED_ON_GFX6;
        }
        let usage = Usage {
            has_vcc: self.get(Directive::RESERVE_VCC) != 0,
            has_flat_scratch: self.get(Directive::RESERVE_FLAT_SCRATCH) != 0,
            ..Usage::default()
        };
        usage.scalars_with_reserved(self.target, false).into()
    }

    /// With those that are reserved.
    pub fn sgprs(&self) -> u32 {
        self.get(Directive::NEXT_FREE_SGPR).saturating_add(self.reserved_sgprs())
    }

    /// The `v` registers.
    pub fn vgprs(&self) -> u32 {
        let total = self.get(Directive::NEXT_FREE_VGPR);
        if self.target.gpu().has(Trait::UnifiedVgprs) {
            total.min(self.get(Directive::ACCUM_OFFSET))
        } else {
            total
        }
    }

    pub fn agprs(&self) -> u32 {
        let gpu = self.target.gpu();
        let total = self.get(Directive::NEXT_FREE_VGPR);
        if gpu.has(Trait::UnifiedVgprs) {
            total.saturating_sub(self.get(Directive::ACCUM_OFFSET))
        } else if gpu.has(Trait::SeparateAgprs) {
            total
        } else {
            0
        }
    }
}

/// The registers that a function names, and VCC if it uses that without naming it.
pub(super) fn own_usage(function: &Function) -> Usage {
    let insts = &function.body.insts;
    let mut usage = Usage::of(insts);
    if !usage.has_vcc {
        usage.has_vcc = insts.iter().any(|inst| {
            let is_vcc = |used: &Use| used.register.file == RegisterFile::Vcc;
            inst.is_valid() && inst.effects().uses.iter().any(is_vcc)
        });
    }
    usage
}

pub(super) fn makes_calls(function: &Function) -> bool {
    function.body.insts.iter().any(|inst| inst.flow() == Flow::Call)
}

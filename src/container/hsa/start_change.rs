//! Changing how a kernel's waves start, for a GPU that cannot start them as its descriptor asks.

use std::mem::offset_of;

use super::descriptor::{Descriptor, ENABLE_SGPR_FLAT_SCRATCH_INIT, KernelDescriptor};
use super::program_resources::{rsrc1, rsrc2};
use super::start_up::{StartUp, UserSgpr};
use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::target::Gpu;

/// With UserSGPRInit16Bug, a wave32 kernel must ask for at least this many initial scalar registers.
pub(crate) const FEWEST_INITIAL_SGPRS: u32 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct StartChange {
    /// Each work-group runs on one compute unit.
    pub leaves_wgp_mode: bool,
    /// Its waves get scratch memory, and what they need to point FLAT_SCRATCH at it.
    pub adds_flat_scratch: bool,
    /// Unused registers come before the work-group's ids, as UserSGPRInit16Bug needs.
    pub pads_initial_sgprs: bool,
}

/// What a scalar register holds when a wave starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InitialSgpr {
    User {
        value: UserSgpr,
        word: usize,
    },
    /// A preloaded argument, or padding.
    Unnamed,
    GroupId {
        axis: usize,
    },
    GroupInfo,
    /// Where the wave's scratch memory starts in that of its queue.
    WaveOffset,
}

impl Descriptor {
    pub fn start_up(&self, gpu: Gpu) -> StartUp {
        StartUp::of(&self.fields, gpu)
    }

    pub fn has_private_segment(&self) -> bool {
        rsrc2::ENABLE_PRIVATE_SEGMENT.is_set(self.fields.compute_pgm_rsrc2)
    }

    /// Whether a GPU with UserSGPRInit16Bug would start it wrongly.
    pub fn has_too_few_initial_sgprs(&self) -> bool {
        self.fields.is_wave32() && self.initial_sgprs() < FEWEST_INITIAL_SGPRS
    }

    /// What each of the first scalar registers holds when `gpu` starts a wave.
    pub fn initial_registers(&self, gpu: Gpu) -> Vec<InitialSgpr> {
        let start_up = self.start_up(gpu);
        let mut registers = named_user_sgprs(&start_up);
        registers.resize(start_up.user_sgpr_count, InitialSgpr::Unnamed);
        for (axis, &has_id) in start_up.has_group_id.iter().enumerate() {
            if has_id {
                registers.push(InitialSgpr::GroupId { axis });
            }
        }
        if start_up.has_group_info {
            registers.push(InitialSgpr::GroupInfo);
        }
        if start_up.has_private_segment && !gpu.sets_flat_scratch() {
            registers.push(InitialSgpr::WaveOffset);
        }
        registers
    }

    /// The descriptor with a change for `gpu`. No initial register gets a lower number.
    pub fn changed(mut self, change: StartChange, gpu: Gpu) -> Self {
        if change.leaves_wgp_mode {
            rsrc1::WGP_MODE.set(&mut self.fields.compute_pgm_rsrc1, 0);
        }
        if change.adds_flat_scratch {
            rsrc2::ENABLE_PRIVATE_SEGMENT.set(&mut self.fields.compute_pgm_rsrc2, 1);
        }
        if change.adds_flat_scratch && !gpu.sets_flat_scratch() {
            self.fields.kernel_code_properties |= ENABLE_SGPR_FLAT_SCRATCH_INIT;
            // A wave must run the code that sets FLAT_SCRATCH, and so not start at a second entry.
            self.fields.kernarg_preload = 0;
            self.raise_user_sgprs(named_user_sgprs(&self.start_up(gpu)).len() as u32);
        }
        if change.pads_initial_sgprs && self.has_too_few_initial_sgprs() {
            let of_group = rsrc2::ENABLE_SGPR_WORKGROUP.get(self.fields.compute_pgm_rsrc2);
            self.raise_user_sgprs(FEWEST_INITIAL_SGPRS - of_group.count_ones());
        }
        self
    }

    fn raise_user_sgprs(&mut self, least: u32) {
        let count = rsrc2::USER_SGPR_COUNT.get(self.fields.compute_pgm_rsrc2).max(least);
        rsrc2::USER_SGPR_COUNT.set(&mut self.fields.compute_pgm_rsrc2, count);
    }

    /// Adds the edits that make the descriptor in `buffer` equal to this one, in all that a move to
    /// another GPU can change.
    pub fn write_settings(&self, buffer: &[u8], edits: &mut Edits) {
        let settings = offset_of!(KernelDescriptor, compute_pgm_rsrc3)
            ..offset_of!(KernelDescriptor, reserved3);
        let new = &self.fields.to_bytes()[settings.clone()];
        let start = self.start + settings.start;
        if *new != buffer[start..start + new.len()] {
            edits.overwrite(start, new);
        }
    }
}

fn named_user_sgprs(start_up: &StartUp) -> Vec<InitialSgpr> {
    let mut registers = Vec::new();
    for &value in &start_up.user_sgprs {
        registers.extend((0..value.count()).map(|word| InitialSgpr::User { value, word }));
    }
    registers
}

//! A launch's geometry, and the state in which each of its waves starts. The spec is "Initial Kernel
//! Execution State" in LLVM's AMDGPUUsage.

use super::fault::WaveId;
use super::float::Mode;
use super::junk;
use super::memory::{KERNARG, PACKET, PRIVATE_APERTURE, QUEUE, SCRATCH, SHARED_APERTURE, Scratch};
use super::ops::Processor;
use super::registers::{Allowance, EXEC, FLAT_SCRATCH, Registers, TTMP, VCC};
use super::wave::Wave;
use crate::container::launch::{StartUp, UserSgpr};
use crate::target::{Family, GpuSet};

/// What the runtime adds to the scratch memory of a kernel whose stack has no known size. It is what LLVM
/// assumes for a call that it cannot follow.
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;

/// The sides of the grid and of a work-group, in work-items. None is 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub grid: [u32; 3],
    pub group: [u32; 3],
}

impl Geometry {
    /// How many work-groups lie along each axis. The last may be partial.
    pub fn groups(self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.group[axis]))
    }

    pub fn group_count(self) -> u64 {
        volume(self.groups())
    }

    pub fn dimensions(self) -> u16 {
        self.grid.iter().rposition(|&side| side > 1).map_or(1, |axis| axis as u16 + 1)
    }

    /// The sides of the work-group that has these ids.
    fn sides_of(self, ids: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.group[axis].min(self.grid[axis] - ids[axis] * self.group[axis]))
    }
}

pub(crate) fn volume(sides: [u32; 3]) -> u64 {
    sides.iter().fold(1, |volume, &side| volume.saturating_mul(side.into()))
}

/// The ids of the thing with this number in a box that is counted along X first.
fn ids_in(sides: [u32; 3], number: u64) -> [u32; 3] {
    let [x, y, _] = sides.map(u64::from);
    [number % x, number / x % y, number / x / y].map(|id| id as u32)
}

/// A work-item's ids in one word, with ten bits for each and X lowest.
fn packed_ids(ids: &[u32]) -> u32 {
    let mut packed = 0;
    for (axis, id) in ids.iter().enumerate() {
        packed |= id << (10 * axis);
    }
    packed
}

/// The MODE register of a kernel's waves when they start.
pub(crate) fn mode_of(start_up: &StartUp) -> Mode {
    let mut mode = Mode(start_up.float_mode);
    mode.set(Mode::DX10_CLAMP, start_up.has_dx10_clamp);
    mode.set(Mode::IEEE, start_up.has_ieee_mode);
    mode.set(Mode::FP16_OVFL, start_up.saturates_f16);
    mode
}

#[derive(Debug)]
pub(crate) struct Dispatch {
    pub processor: Processor,
    pub geometry: Geometry,
    pub allowance: Allowance,
    pub lds_bytes: u32,
    /// For each lane. A wave's is a whole number of kibibytes, as on a GPU.
    pub scratch_bytes: u32,
    pub entry: u64,
    start_up: StartUp,
    /// The registers of any wave, before it is told which one it is.
    template: Registers,
}

impl Dispatch {
    pub fn new(
        processor: Processor,
        start_up: StartUp,
        geometry: Geometry,
        entry: u64,
        lds_bytes: u32,
    ) -> Self {
        let resources = start_up.resources;
        let allowance = Allowance {
            vgprs: resources.vgprs.unwrap_or(0).min(Allowance::ALL.vgprs),
            agprs: resources.agprs.unwrap_or(0).min(Allowance::ALL.agprs),
            sgprs: resources.sgprs.unwrap_or(u32::MAX).min(Allowance::ALL.sgprs),
        };
        let mut scratch_bytes = 0;
        if start_up.has_private_segment {
            let stack = if start_up.has_dynamic_stack { DYNAMIC_STACK_BYTES } else { 0 };
            let needed = resources.scratch_bytes.unwrap_or(0).saturating_add(stack);
            let granule = 1024 / processor.lanes() as u32;
            scratch_bytes = needed.checked_next_multiple_of(granule).unwrap_or(u32::MAX);
        }
        let template = junk::registers(processor.lanes(), allowance);
        Self { processor, geometry, allowance, lds_bytes, scratch_bytes, entry, start_up, template }
    }

    /// Whether its waves have LdsMisalignedBug.
    pub fn aligns_lds(&self) -> bool {
        self.start_up.is_in_wgp_mode && self.processor.is_in(GpuSet::Gfx10_1)
    }

    pub fn most_waves_in_group(&self) -> u64 {
        volume(self.geometry.group).div_ceil(self.processor.lanes() as u64)
    }

    pub fn scratch_of_group(&self) -> u64 {
        self.most_waves_in_group() * self.processor.lanes() as u64 * u64::from(self.scratch_bytes)
    }

    /// `hsa_kernel_dispatch_packet_t`.
    pub fn packet(&self) -> Vec<u8> {
        const KERNEL_DISPATCH: u16 = 2;
        let mut packet = Vec::new();
        packet.extend(KERNEL_DISPATCH.to_le_bytes());
        packet.extend(self.geometry.dimensions().to_le_bytes());
        for side in self.geometry.group {
            packet.extend((side as u16).to_le_bytes());
        }
        packet.extend([0; 2]);
        for word in self.geometry.grid.into_iter().chain([self.scratch_bytes, self.lds_bytes]) {
            packet.extend(word.to_le_bytes());
        }
        // The kernel's descriptor, its arguments, a reserved word and the completion signal.
        for pointer in [0, KERNARG, 0, 0] {
            packet.extend(pointer.to_le_bytes());
        }
        packet
    }

    /// `amd_queue_t`, in which gfx8 finds its apertures.
    pub fn queue() -> Vec<u8> {
        const APERTURES: usize = 0x40;
        let mut queue = vec![0; APERTURES];
        for aperture in [SHARED_APERTURE, PRIVATE_APERTURE] {
            queue.extend(((aperture >> 32) as u32).to_le_bytes());
        }
        queue.resize(256, 0);
        queue
    }

    /// Sets what is the same in all waves.
    pub fn set_user_registers(&mut self, kernarg: &[u8]) {
        let mut words = Vec::new();
        for &user_sgpr in &self.start_up.user_sgprs {
            words.extend(self.value_of(user_sgpr));
        }
        let (argument_words, _) = kernarg.as_chunks();
        for index in self.start_up.preloaded_words.clone() {
            words.push(argument_words.get(index).map_or(0, |&word| u32::from_le_bytes(word)));
        }
        words.truncate(self.start_up.user_sgpr_count);
        self.template.scalars[..words.len()].copy_from_slice(&words);
        self.template.mode = mode_of(&self.start_up);
    }

    fn value_of(&self, user_sgpr: UserSgpr) -> Vec<u32> {
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        match user_sgpr {
            UserSgpr::PrivateSegmentBuffer => self.scratch_descriptor().to_vec(),
            UserSgpr::DispatchPtr => pair(PACKET),
            UserSgpr::QueuePtr => pair(QUEUE),
            UserSgpr::KernargSegmentPtr => pair(KERNARG),
            UserSgpr::DispatchId => pair(0),
            UserSgpr::FlatScratchInit if self.processor.machine.family == Family::Gfx8 => {
                vec![0, self.scratch_bytes]
            }
            UserSgpr::FlatScratchInit => pair(SCRATCH),
            UserSgpr::PrivateSegmentSize => vec![self.scratch_bytes],
        }
    }

    /// A buffer in which each lane's words are interleaved with those of the others.
    fn scratch_descriptor(&self) -> [u32; 4] {
        const SWIZZLE: u32 = 1 << 31;
        const ELEMENTS_OF_4_BYTES: u32 = 1 << 19;
        const ADD_LANE: u32 = 1 << 23;
        const NO_RANGE_CHECK: u32 = 2 << 28;
        let index_stride = (self.processor.lanes().ilog2() - 3) << 21;
        let own = if self.processor.machine.family == Family::Gfx8 {
            ELEMENTS_OF_4_BYTES
        } else {
            NO_RANGE_CHECK
        };
        [SCRATCH as u32, (SCRATCH >> 32) as u32 | SWIZZLE, u32::MAX, index_stride | ADD_LANE | own]
    }

    /// The waves of the work-group with this number.
    pub fn waves_of(&self, group: u64) -> Vec<Wave> {
        let ids = ids_in(self.geometry.groups(), group);
        let sides = self.geometry.sides_of(ids);
        let lanes = self.processor.lanes();
        let count = volume(sides).div_ceil(lanes as u64) as u32;
        let mut waves = Vec::new();
        for index in 0..count {
            let id = WaveId { group: ids, index };
            let scratch = Scratch::new(index, self.scratch_bytes, lanes);
            let mut registers = self.template.clone();
            self.set_system_registers(&mut registers, id, count, &scratch);
            self.set_work_items(&mut registers, index, sides);
            waves.push(Wave::new(id, self.entry, registers, scratch));
        }
        waves
    }

    fn set_system_registers(
        &self,
        registers: &mut Registers,
        id: WaveId,
        waves: u32,
        scratch: &Scratch,
    ) {
        let mut words = Vec::new();
        for axis in 0..3 {
            if self.start_up.has_group_id[axis] {
                words.push(id.group[axis]);
            }
        }
        if self.start_up.has_group_info {
            words.push(u32::from(id.index == 0) << 31 | waves);
        }
        if self.processor.machine.gpu.sets_flat_scratch() {
            registers.set_pair(FLAT_SCRATCH, scratch.address);
        } else if self.start_up.has_private_segment {
            words.push((scratch.address - SCRATCH) as u32);
        }
        let first = self.start_up.user_sgpr_count;
        registers.scalars[first..VCC][..words.len()].copy_from_slice(&words);

        // Source: LLVM's `getPreloadedValue` and `lowerWaveID`.
        if self.processor.machine.family >= Family::Gfx12 {
            let [x, y, z] = id.group;
            registers.scalars[TTMP + 7] = z << 16 | y & 0xffff;
            registers.scalars[TTMP + 8] = id.index << 25;
            registers.scalars[TTMP + 9] = x;
        }
    }

    fn set_work_items(&self, registers: &mut Registers, wave: u32, sides: [u32; 3]) {
        let is_packed =
            self.processor.is_in(GpuSet::Cdna2On) || self.processor.is_in(GpuSet::Gfx11On);
        let first = u64::from(wave) * registers.lanes as u64;
        let items = (volume(sides) - first).min(registers.lanes as u64) as usize;
        registers.set_pair(EXEC, u64::MAX >> (64 - items));
        for lane in 0..items {
            let ids = &ids_in(sides, first + lane as u64)[..self.start_up.item_ids];
            if is_packed {
                registers.rows[0][lane] = packed_ids(ids);
                continue;
            }
            for (row, &id) in registers.rows.iter_mut().zip(ids) {
                row[lane] = id;
            }
        }
    }
}

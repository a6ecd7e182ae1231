//! How many waves of a kernel one SIMD can hold at once. The figures and the arithmetic are those of
//! LLVM 22's `AMDGPUBaseInfo.cpp` and `AMDGPUSubtarget.cpp`.

use std::fmt::{self, Display};

use super::kernel::Kernel;
use crate::container::{Descriptor, Resources};
use crate::error::Result;
use crate::target::{Family, Gpu, GpuSet, Trait, WaveSize};

const LARGEST_WORK_GROUP: u32 = 1024;

/// The most scalar registers with which a SIMD holds ten waves, then nine, and so on.
const SGPR_STEPS_OF_GFX6: &[u32] = &[48, 56, 64, 72, 80];
const SGPR_STEPS_OF_GFX8: &[u32] = &[80, 88, 100];
const WAVE_SLOTS_OF_GCN: u32 = 10;
/// A descriptor counts scalar registers in blocks of this many.
const SGPR_BLOCK: u32 = 8;

/// How many waves of a kernel one SIMD can hold at once, and why it cannot hold more.
///
/// ```
/// # let bytes = std::fs::read("fixtures/hsa/mix-gfx1030.co")?;
/// let object = amdpatch::Program::parse(&bytes)?.objects().next().unwrap()?;
/// let kernel = object.kernels()?.next().unwrap();
/// let occupancy = kernel.occupancy(amdpatch::LaunchShape::default())?.unwrap();
/// assert_eq!((occupancy.waves(), occupancy.wave_slots()), (16, 16));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelOccupancy {
    wave_slots: u32,
    by_vgprs: u32,
    by_sgprs: u32,
    /// With the kernel's LDS, in work-groups of its size.
    by_lds: u32,
    /// In work-groups of its size that have no LDS.
    by_work_group: u32,
}

/// Something that can keep a SIMD from holding more waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum OccupancyLimit {
    /// Vector registers, with the accumulation registers.
    Vgprs,
    /// Scalar registers, before gfx10.
    Sgprs,
    /// The LDS that each work-group takes.
    Lds,
    /// The size of a work-group. Only whole ones fit, and each of several waves takes a barrier.
    WorkGroup,
}

/// What a launch decides, where the file says only what is allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchShape {
    /// The work-items of a work-group. With none, the best size that the kernel allows counts.
    pub work_group: Option<u32>,
    /// Bytes of LDS that the launch adds to the kernel's own.
    pub dynamic_lds_bytes: u32,
}

impl OccupancyLimit {
    /// Every limit.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Vgprs, Self::Sgprs, Self::Lds, Self::WorkGroup].into_iter()
    }
}

impl Display for OccupancyLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Vgprs => "vgprs",
            Self::Sgprs => "sgprs",
            Self::Lds => "lds",
            Self::WorkGroup => "work_group",
        })
    }
}

impl KernelOccupancy {
    /// The waves that one SIMD holds. It is 0 if the kernel cannot be launched in this shape.
    pub fn waves(&self) -> u32 {
        self.by_vgprs.min(self.by_sgprs).min(self.by_lds).min(self.by_work_group)
    }

    /// The most waves that a SIMD of this GPU holds of any kernel.
    pub fn wave_slots(&self) -> u32 {
        self.wave_slots
    }

    /// The waves that one limit alone would allow, up to [`wave_slots`](Self::wave_slots).
    pub fn allowed_by(&self, limit: OccupancyLimit) -> u32 {
        match limit {
            OccupancyLimit::Vgprs => self.by_vgprs,
            OccupancyLimit::Sgprs => self.by_sgprs,
            OccupancyLimit::Lds if self.by_lds < self.by_work_group => self.by_lds,
            OccupancyLimit::Lds => self.wave_slots,
            OccupancyLimit::WorkGroup => self.by_work_group,
        }
    }

    /// Each limit that allows no more than [`waves`](Self::waves). There is none if every slot is taken.
    pub fn limits(&self) -> impl Iterator<Item = OccupancyLimit> + use<> {
        let own = *self;
        let has_free_slot = own.waves() < own.wave_slots;
        OccupancyLimit::all()
            .filter(move |&limit| has_free_slot && own.allowed_by(limit) == own.waves())
    }
}

impl Kernel<'_> {
    /// Its occupancy, as LLVM reckons it. It is `None` for a helper, on TeraScale, and where the file
    /// does not say how many registers it has.
    pub fn occupancy(&self, shape: LaunchShape) -> Result<Option<KernelOccupancy>> {
        let Some(machine) = self.machine()? else { return Ok(None) };
        let gpu = machine.gpu;
        let wave = machine.wave;
        let described = self.resources()?;
        let registers = self.given_registers(described);
        if self.is_helper() || registers.vgprs.is_none() {
            return Ok(None);
        }

        let required = self.described()?.and_then(|metadata| metadata.required_work_group);
        let largest = required.or(described.largest_work_group).unwrap_or(LARGEST_WORK_GROUP);
        let allowed = Sizes { least: required.unwrap_or(1), most: largest.max(1) };
        let lds_bytes = described.lds_bytes.unwrap_or(0).saturating_add(shape.dynamic_lds_bytes);
        let unit = Unit::of(gpu, self.descriptor());

        let wave_slots = wave_slots(gpu);
        let mut occupancy = KernelOccupancy {
            wave_slots,
            by_vgprs: waves_by_vectors(registers, gpu, wave).min(wave_slots),
            by_sgprs: waves_by_scalars(registers, gpu).min(wave_slots),
            by_lds: 0,
            by_work_group: 0,
        };
        if let Some(sizes) = allowed.narrowed_to(shape.work_group) {
            occupancy.by_work_group = unit.waves_per_simd(sizes, wave, 0);
            if lds_bytes <= gpu.lds_bytes() {
                occupancy.by_lds = unit.waves_per_simd(sizes, wave, lds_bytes);
            }
        }
        if let Some(work_items) = shape.work_group
            && work_items > unit.largest_work_group(registers, gpu, wave)
        {
            occupancy.by_vgprs = 0;
        }
        Ok(Some(occupancy))
    }

    /// The registers that the GPU sets aside. The descriptor decides that, and may ask for more than
    /// the metadata's exact counts, so as to lower the occupancy on purpose.
    fn given_registers(&self, described: Resources) -> Resources {
        if self.descriptor().is_none() {
            return described;
        }
        let mut given = self.function.resources;
        // A descriptor's blocks of scalar registers are coarser than the steps of occupancy.
        if let Some(exact) = described.sgprs
            && exact.checked_next_multiple_of(SGPR_BLOCK) == given.sgprs
        {
            given.sgprs = Some(exact);
        }
        given
    }
}

/// The sizes that a work-group may have, in work-items. Neither is 0.
#[derive(Clone, Copy, Debug)]
struct Sizes {
    least: u32,
    most: u32,
}

impl Sizes {
    /// `None` if the chosen size is not among them.
    fn narrowed_to(self, chosen: Option<u32>) -> Option<Self> {
        match chosen {
            None => Some(self),
            Some(size) if (self.least..=self.most).contains(&size) => {
                Some(Self { least: size, most: size })
            }
            Some(_) => None,
        }
    }
}

/// What the waves of a work-group share: a compute unit or, in WGP mode, a pair of them.
#[derive(Clone, Copy, Debug)]
struct Unit {
    simds: u32,
    /// Those of all its SIMDs.
    wave_slots: u32,
    lds_bytes: u32,
    barriers: u32,
}

impl Unit {
    /// A kernel with no descriptor is taken to be in WGP mode, as LLVM's are by default.
    fn of(gpu: Gpu, descriptor: Option<Descriptor>) -> Self {
        const BARRIERS_OF_COMPUTE_UNIT: u32 = 16;
        // gfx1250 has no WGP mode, and its compute unit has four SIMDs again.
        let has_wgp_mode = gpu.family() >= Some(Family::Gfx10) && !gpu.has(Trait::Vgprs1024);
        let is_pair = has_wgp_mode && descriptor.is_none_or(|own| own.is_in_wgp_mode());
        let compute_units = if is_pair { 2 } else { 1 };
        let simds = compute_units * if has_wgp_mode { 2 } else { 4 };
        Self {
            simds,
            wave_slots: simds * wave_slots(gpu),
            lds_bytes: compute_units * gpu.lds_bytes(),
            barriers: compute_units * BARRIERS_OF_COMPUTE_UNIT,
        }
    }

    /// How many work-groups of so many waves it holds at once.
    fn work_groups(&self, waves: u32, lds_bytes: u32) -> u32 {
        let groups = (self.wave_slots / waves).min(self.lds_bytes / lds_bytes.max(1));
        // A single wave needs no barrier.
        if waves == 1 { groups } else { groups.min(self.barriers) }
    }

    /// The waves on its fullest SIMD. Like LLVM, this tries the largest size, and then the smallest,
    /// widened for as long as the same number of work-groups fit.
    fn waves_per_simd(&self, sizes: Sizes, wave: WaveSize, lds_bytes: u32) -> u32 {
        let fewest_waves = sizes.least.div_ceil(wave.lanes());
        let most_waves = sizes.most.div_ceil(wave.lanes());
        let small_groups = self.work_groups(fewest_waves, lds_bytes);
        let mut waves = most_waves * self.work_groups(most_waves, lds_bytes);
        if waves < fewest_waves * small_groups {
            waves = small_groups * most_waves.min(self.wave_slots / small_groups);
        }
        waves.div_ceil(self.simds)
    }

    fn largest_work_group(&self, resources: Resources, gpu: Gpu, wave: WaveSize) -> u32 {
        let waves = waves_by_vectors(resources, gpu, wave) * self.simds;
        (waves * wave.lanes()).min(LARGEST_WORK_GROUP)
    }
}

/// The most work-items whose registers one work-group can hold on `gpu`.
pub(crate) fn largest_work_group(
    descriptor: Descriptor,
    resources: Resources,
    gpu: Gpu,
    wave: WaveSize,
) -> u32 {
    Unit::of(gpu, Some(descriptor)).largest_work_group(resources, gpu, wave)
}

/// How many waves with these registers one SIMD can run at once.
pub(crate) fn waves_per_simd(resources: Resources, gpu: Gpu, wave: WaveSize) -> u32 {
    let by_vectors = waves_by_vectors(resources, gpu, wave);
    wave_slots(gpu).min(by_vectors).min(waves_by_scalars(resources, gpu))
}

fn wave_slots(gpu: Gpu) -> u32 {
    if gpu.has(Trait::UnifiedVgprs) {
        8
    } else if gpu.family() < Some(Family::Gfx10) {
        WAVE_SLOTS_OF_GCN
    } else if GpuSet::Gfx10_1.contains(gpu) {
        20
    } else {
        16
    }
}

fn waves_by_vectors(resources: Resources, gpu: Gpu, wave: WaveSize) -> u32 {
    let vgprs = resources.vgprs.unwrap_or(0);
    let agprs = resources.agprs.unwrap_or(0);
    let registers = if gpu.has(Trait::UnifiedVgprs) { vgprs + agprs } else { vgprs.max(agprs) };
    gpu.waves_per_simd(registers, wave)
}

/// From gfx10 on, every wave has all the scalar registers.
fn waves_by_scalars(resources: Resources, gpu: Gpu) -> u32 {
    let steps = match gpu.family() {
        Some(Family::Gfx6 | Family::Gfx7) => SGPR_STEPS_OF_GFX6,
        Some(Family::Gfx8 | Family::Gfx9) => SGPR_STEPS_OF_GFX8,
        _ => return u32::MAX,
    };
    let sgprs = resources.sgprs.unwrap_or(0);
    WAVE_SLOTS_OF_GCN - steps.partition_point(|&most| most < sgprs) as u32
}

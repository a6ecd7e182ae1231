//! The `.amdhsa_*` directives, with which assembly writes a kernel descriptor. The spec is "AMDHSA Kernel
//! Assembler Directives" in LLVM's AMDGPUUsage.

use super::descriptor::{Descriptor, KernelDescriptor};
use super::program_resources::{SGPR_BLOCK, VGPR_BLOCK, rsrc1, rsrc3};
use super::start_up::StartUp;
use crate::container::bytes::bits::BitField;
use crate::container::bytes::record::Record;
use crate::target::{Family, Gpu, Trait};

/// One setting of a descriptor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Directive {
    /// Without its prefix, `.amdhsa_`.
    pub name: &'static str,
    /// What a block that leaves it out means.
    pub default: u32,
    /// `None` for one that only goes into a count of registers.
    field: Option<(Word, BitField)>,
    gpus: Gpus,
}

#[derive(Clone, Copy, Debug)]
enum Word {
    GroupSegmentFixedSize,
    PrivateSegmentFixedSize,
    KernargSize,
    Rsrc1,
    Rsrc2,
    Rsrc3,
    Properties,
    Preload,
}

/// The GPUs that have a directive.
#[derive(Clone, Copy, Debug)]
enum Gpus {
    All,
    From(Family),
    Before(Family),
    Gfx10And11,
    Gfx11,
    /// From gfx10 on, but for gfx125x.
    WithWgp,
    With(Trait),
    Without(Trait),
    /// Those whose hardware sets up scratch memory, or else the others.
    SettingUpScratch(bool),
    /// From gfx7 on, where the kernel sets up `flat_scratch` itself.
    WithFlatScratchSgprs,
    WithPreload,
}

impl Gpus {
    fn contains(self, gpu: Gpu) -> bool {
        let family = gpu.family();
        match self {
            Self::All => true,
            Self::From(first) => family >= Some(first),
            Self::Before(end) => family < Some(end),
            Self::Gfx10And11 => matches!(family, Some(Family::Gfx10 | Family::Gfx11)),
            Self::Gfx11 => family == Some(Family::Gfx11),
            Self::WithWgp => family >= Some(Family::Gfx10) && !gpu.has(Trait::Vgprs1024),
            Self::With(wanted) => gpu.has(wanted),
            Self::Without(unwanted) => !gpu.has(unwanted),
            Self::SettingUpScratch(does) => gpu.sets_flat_scratch() == does,
            Self::WithFlatScratchSgprs => family >= Some(Family::Gfx7) && !gpu.sets_flat_scratch(),
            Self::WithPreload => gpu.has(Trait::UnifiedVgprs) || gpu.has(Trait::Vgprs1024),
        }
    }
}

const fn field(name: &'static str, word: Word, shift: u32, width: u32) -> Directive {
    let field = Some((word, BitField::new(shift, width)));
    Directive { name, default: 0, field, gpus: Gpus::All }
}

const fn flag(name: &'static str, word: Word, shift: u32) -> Directive {
    field(name, word, shift, 1)
}

const fn count(name: &'static str) -> Directive {
    Directive { name, default: 0, field: None, gpus: Gpus::All }
}

const WITHOUT_ARCHITECTED_SCRATCH: Gpus = Gpus::SettingUpScratch(false);
const GFX125X: Gpus = Gpus::With(Trait::Vgprs1024);

/// In the order in which LLVM prints them.
#[rustfmt::skip]
const ALL: &[Directive] = &[
    Directive::LDS_BYTES,
    Directive::SCRATCH_BYTES,
    Directive::KERNARG_SIZE,
    Directive::USER_SGPR_COUNT.on(Gpus::Without(Trait::Vgprs1024)),
    field(Directive::USER_SGPR_COUNT.name, Word::Rsrc2, 1, 6).on(GFX125X),
    flag("user_sgpr_private_segment_buffer", Word::Properties, 0).on(WITHOUT_ARCHITECTED_SCRATCH),
    flag("user_sgpr_dispatch_ptr", Word::Properties, 1),
    flag("user_sgpr_queue_ptr", Word::Properties, 2),
    flag("user_sgpr_kernarg_segment_ptr", Word::Properties, 3),
    flag("user_sgpr_dispatch_id", Word::Properties, 4),
    flag("user_sgpr_flat_scratch_init", Word::Properties, 5).on(WITHOUT_ARCHITECTED_SCRATCH),
    Directive::PRELOAD_LENGTH,
    field("user_sgpr_kernarg_preload_offset", Word::Preload, 7, 9).on(Gpus::WithPreload),
    flag("user_sgpr_private_segment_size", Word::Properties, 6),
    Directive::WAVE32,
    Directive::DYNAMIC_STACK,
    flag("system_sgpr_private_segment_wavefront_offset", Word::Rsrc2, 0).on(WITHOUT_ARCHITECTED_SCRATCH),
    flag("enable_private_segment", Word::Rsrc2, 0).on(Gpus::SettingUpScratch(true)),
    flag("system_sgpr_workgroup_id_x", Word::Rsrc2, 7).by_default(1),
    flag("system_sgpr_workgroup_id_y", Word::Rsrc2, 8),
    flag("system_sgpr_workgroup_id_z", Word::Rsrc2, 9),
    flag("system_sgpr_workgroup_info", Word::Rsrc2, 10),
    field("system_vgpr_workitem_id", Word::Rsrc2, 11, 2),
    Directive::NEXT_FREE_VGPR,
    Directive::NEXT_FREE_SGPR,
    Directive::ACCUM_OFFSET,
    field("named_barrier_count", Word::Rsrc3, 14, 3).on(GFX125X),
    Directive::RESERVE_VCC,
    Directive::RESERVE_FLAT_SCRATCH,
    field("float_round_mode_32", Word::Rsrc1, 12, 2),
    field("float_round_mode_16_64", Word::Rsrc1, 14, 2),
    field("float_denorm_mode_32", Word::Rsrc1, 16, 2),
    field("float_denorm_mode_16_64", Word::Rsrc1, 18, 2).by_default(3),
    flag("dx10_clamp", Word::Rsrc1, 21).on(Gpus::Before(Family::Gfx12)).by_default(1),
    flag("ieee_mode", Word::Rsrc1, 23).on(Gpus::Before(Family::Gfx12)).by_default(1),
    flag("fp16_overflow", Word::Rsrc1, 26).on(Gpus::From(Family::Gfx9)),
    flag("tg_split", Word::Rsrc3, 16).on(Gpus::With(Trait::UnifiedVgprs)),
    Directive::WGP_MODE,
    flag("memory_ordered", Word::Rsrc1, 30).on(Gpus::From(Family::Gfx10)).by_default(1),
    flag("forward_progress", Word::Rsrc1, 31).on(Gpus::From(Family::Gfx10)).by_default(1),
    Directive::SHARED_VGPR_COUNT,
    field("inst_pref_size", Word::Rsrc3, 4, 6).on(Gpus::Gfx11),
    field("inst_pref_size", Word::Rsrc3, 4, 8).on(Gpus::From(Family::Gfx12)),
    flag("round_robin_scheduling", Word::Rsrc1, 21).on(Gpus::From(Family::Gfx12)),
    flag("exception_fp_ieee_invalid_op", Word::Rsrc2, 24),
    flag("exception_fp_denorm_src", Word::Rsrc2, 25),
    flag("exception_fp_ieee_div_zero", Word::Rsrc2, 26),
    flag("exception_fp_ieee_overflow", Word::Rsrc2, 27),
    flag("exception_fp_ieee_underflow", Word::Rsrc2, 28),
    flag("exception_fp_ieee_inexact", Word::Rsrc2, 29),
    flag("exception_int_div_zero", Word::Rsrc2, 30),
];

impl Directive {
    pub const PREFIX: &str = ".amdhsa_";

    pub const LDS_BYTES: Self =
        field("group_segment_fixed_size", Word::GroupSegmentFixedSize, 0, 32);
    pub const SCRATCH_BYTES: Self =
        field("private_segment_fixed_size", Word::PrivateSegmentFixedSize, 0, 32);
    pub const KERNARG_SIZE: Self = field("kernarg_size", Word::KernargSize, 0, 32);
    pub const USER_SGPR_COUNT: Self = field("user_sgpr_count", Word::Rsrc2, 1, 5);
    pub const PRELOAD_LENGTH: Self =
        field("user_sgpr_kernarg_preload_length", Word::Preload, 0, 7).on(Gpus::WithPreload);
    pub const WAVE32: Self =
        flag("wavefront_size32", Word::Properties, 10).on(Gpus::From(Family::Gfx10)).by_default(1);
    pub const DYNAMIC_STACK: Self = flag("uses_dynamic_stack", Word::Properties, 11);
    pub const WGP_MODE: Self =
        flag("workgroup_processor_mode", Word::Rsrc1, 29).on(Gpus::WithWgp).by_default(1);
    pub const SHARED_VGPR_COUNT: Self =
        field("shared_vgpr_count", Word::Rsrc3, 0, 4).on(Gpus::Gfx10And11);
    pub const NEXT_FREE_VGPR: Self = count("next_free_vgpr");
    pub const NEXT_FREE_SGPR: Self = count("next_free_sgpr");
    pub const ACCUM_OFFSET: Self = count("accum_offset").on(Gpus::With(Trait::UnifiedVgprs));
    pub const RESERVE_VCC: Self = count("reserve_vcc").by_default(1);
    pub const RESERVE_FLAT_SCRATCH: Self =
        count("reserve_flat_scratch").on(Gpus::WithFlatScratchSgprs).by_default(1);

    const fn on(self, gpus: Gpus) -> Self {
        Self { gpus, ..self }
    }

    const fn by_default(self, default: u32) -> Self {
        Self { default, ..self }
    }

    pub fn all_of(gpu: Gpu) -> impl Iterator<Item = Self> {
        ALL.iter().copied().filter(move |directive| directive.gpus.contains(gpu))
    }

    /// The largest value that its field holds, if it has a field of its own.
    pub fn most(self) -> Option<u32> {
        let (_, bits) = self.field?;
        Some(bits.get(u32::MAX))
    }
}

/// Two rows have one name where a field's width differs between GPUs.
impl PartialEq for Directive {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl KernelDescriptor {
    fn word(&self, word: Word) -> u32 {
        match word {
            Word::GroupSegmentFixedSize => self.group_segment_fixed_size,
            Word::PrivateSegmentFixedSize => self.private_segment_fixed_size,
            Word::KernargSize => self.kernarg_size,
            Word::Rsrc1 => self.compute_pgm_rsrc1,
            Word::Rsrc2 => self.compute_pgm_rsrc2,
            Word::Rsrc3 => self.compute_pgm_rsrc3,
            Word::Properties => self.kernel_code_properties.into(),
            Word::Preload => self.kernarg_preload.into(),
        }
    }

    fn set_word(&mut self, word: Word, value: u32) {
        match word {
            Word::GroupSegmentFixedSize => self.group_segment_fixed_size = value,
            Word::PrivateSegmentFixedSize => self.private_segment_fixed_size = value,
            Word::KernargSize => self.kernarg_size = value,
            Word::Rsrc1 => self.compute_pgm_rsrc1 = value,
            Word::Rsrc2 => self.compute_pgm_rsrc2 = value,
            Word::Rsrc3 => self.compute_pgm_rsrc3 = value,
            Word::Properties => self.kernel_code_properties = value as u16,
            Word::Preload => self.kernarg_preload = value as u16,
        }
    }
}

impl Descriptor {
    /// `None` for a directive that has no field of its own.
    pub fn get(&self, directive: Directive) -> Option<u32> {
        let (word, bits) = directive.field?;
        Some(bits.get(self.fields.word(word)))
    }

    /// It does nothing for a directive that has no field of its own.
    pub fn set(&mut self, directive: Directive, value: u32) {
        let Some((word, bits)) = directive.field else { return };
        let mut changed = self.fields.word(word);
        bits.set(&mut changed, value);
        self.fields.set_word(word, changed);
    }

    /// The registers that the `user_sgpr` directives ask for.
    pub fn implied_user_sgprs(&self, gpu: Gpu) -> u32 {
        let start_up = StartUp::of(&self.fields, gpu);
        let asked: usize = start_up.user_sgprs.iter().map(|user_sgpr| user_sgpr.count()).sum();
        (asked + start_up.preloaded_words.len()) as u32
    }

    /// How many scalar registers have a value when the kernel starts.
    pub fn starting_sgprs(&self, gpu: Gpu) -> u32 {
        let has_wave_offset = self.has_private_segment() && !gpu.sets_flat_scratch();
        self.initial_sgprs() + u32::from(has_wave_offset)
    }

    /// How many vector registers are given at a time.
    pub fn vgpr_block(&self, gpu: Gpu) -> u32 {
        self.fields.vgpr_block(gpu)
    }

    /// `total` has both kinds where they share a file, and `accum_offset` counts only there.
    pub fn set_vgprs(&mut self, gpu: Gpu, total: u32, accum_offset: u32) {
        let block = self.vgpr_block(gpu);
        let KernelDescriptor { compute_pgm_rsrc1, compute_pgm_rsrc3, .. } = &mut self.fields;
        rsrc1::GRANULATED_WORKITEM_VGPR_COUNT.set(compute_pgm_rsrc1, total.max(1), block);
        if gpu.has(Trait::UnifiedVgprs) {
            rsrc3::ACCUM_OFFSET.set(compute_pgm_rsrc3, accum_offset.max(1), VGPR_BLOCK);
        }
    }

    /// `total` has those that the GPU reserves. From gfx10 on there is no such field.
    pub fn set_sgprs(&mut self, gpu: Gpu, total: u32) {
        if gpu.family() < Some(Family::Gfx10) {
            let total = gpu.fixed_sgprs().unwrap_or(total).max(1);
            let word = &mut self.fields.compute_pgm_rsrc1;
            rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT.set(word, total, SGPR_BLOCK);
        }
    }

    /// Whether both say the same, wherever their code is.
    pub fn has_settings_of(&self, other: &Self) -> bool {
        self.fields.without_entry() == other.fields.without_entry()
    }

    /// Whether it has a bit set that no directive can set.
    pub fn has_unnamed_bits(&self, gpu: Gpu) -> bool {
        let mut named = Self { fields: KernelDescriptor::from_bytes(&[0; 64]), ..*self };
        for directive in Directive::all_of(gpu) {
            named.set(directive, self.get(directive).unwrap_or_default());
        }
        let given = self.fields.resources(Some(gpu));
        let vgprs = given.vgprs.unwrap_or(0);
        let agprs = if gpu.has(Trait::UnifiedVgprs) { given.agprs.unwrap_or(0) } else { 0 };
        named.set_vgprs(gpu, vgprs + agprs, vgprs);
        named.set_sgprs(gpu, given.sgprs.unwrap_or(0));
        !named.has_settings_of(self)
    }
}

impl KernelDescriptor {
    fn without_entry(self) -> Vec<u8> {
        Self { kernel_code_entry_byte_offset: 0, ..self }.to_bytes()
    }
}

//! What an `.amdhsa_kernel` block changes in a descriptor.
//!
//! Only a value that differs from the printed one is written, so every other bit stays.

use std::collections::HashMap;

use super::expression::Expression;
use super::outline::{Block, Outline};
use crate::assembly::draft::EditedDirectives;
use crate::assembly::settings::{ACCUM_BLOCK, Settings};
use crate::assembly::source::{Source, Span};
use crate::container::{Descriptor, Directive, EntryChange, EntryKey};
use crate::error::{Error, Result};
use crate::isa::RegisterFile;
use crate::isa::gcn::Machine;
use crate::program::{Kernel, occupancy};
use crate::target::{Family, Trait, WaveSize};
use crate::text::{Text, suggestion};

const VECTOR_COUNTS: [Directive; 2] = [Directive::NEXT_FREE_VGPR, Directive::ACCUM_OFFSET];
const SCALAR_COUNTS: [Directive; 3] =
    [Directive::NEXT_FREE_SGPR, Directive::RESERVE_VCC, Directive::RESERVE_FLAT_SCRATCH];

/// What the host, the other functions or the firmware count on, and why.
const FIXED: [(Directive, &str); 3] = [
    (Directive::KERNARG_SIZE, "the host lays out the arguments as the metadata says"),
    (Directive::WAVE32, "the kernel shares its wave size with its metadata and its helpers"),
    (Directive::PRELOAD_LENGTH, "that decides where the kernel is entered"),
];

/// The settings that the metadata repeats as they are.
const REPEATED: [(Directive, EntryKey); 4] = [
    (Directive::LDS_BYTES, EntryKey::LdsBytes),
    (Directive::SCRATCH_BYTES, EntryKey::ScratchBytes),
    (Directive::DYNAMIC_STACK, EntryKey::DynamicStack),
    (Directive::WGP_MODE, EntryKey::WgpMode),
];

pub(super) struct EditedDescriptor {
    pub descriptor: Descriptor,
    pub entry: EntryChange,
    pub directives: EditedDirectives,
}

/// `printed` are the settings of `old`, which is the descriptor of `kernel`. It gives `None` if the block
/// has them too.
pub(super) fn edit(
    outline: &Outline<'_>,
    block: &Block,
    kernel: Kernel<'_>,
    machine: Machine,
    old: Descriptor,
    printed: &Settings,
) -> Result<Option<EditedDescriptor>> {
    let mut edit = Edit {
        source: outline.source,
        block,
        machine,
        printed,
        settings: printed.clone(),
        spans: HashMap::new(),
        descriptor: old,
    };
    edit.read(outline)?;
    edit.write_fields()?;
    if edit.settings == *printed {
        return Ok(None);
    }
    edit.check_memory()?;
    let vectors = edit.first_changed(&VECTOR_COUNTS);
    let scalars = edit.first_changed(&SCALAR_COUNTS);
    if vectors.is_some() {
        edit.write_vector_counts()?;
    }
    if scalars.is_some() {
        edit.write_scalar_count()?;
    }
    edit.check_shared_vgprs()?;
    edit.check_work_group(kernel, old)?;
    let entry = edit.entry_change(vectors.is_some(), scalars.is_some());
    let Edit { settings, descriptor, .. } = edit;
    let directives = EditedDirectives { settings, vectors, scalars, block: block.opening.clone() };
    Ok(Some(EditedDescriptor { descriptor, entry, directives }))
}

struct Edit<'a> {
    source: &'a Source,
    block: &'a Block,
    machine: Machine,
    printed: &'a Settings,
    settings: Settings,
    /// The line of each directive that the block has, by its name.
    spans: HashMap<&'static str, Span>,
    descriptor: Descriptor,
}

impl Edit<'_> {
    fn read(&mut self, outline: &Outline<'_>) -> Result<()> {
        for (directive, value) in &mut self.settings.values {
            if !FIXED.iter().any(|(fixed, _)| fixed == directive) {
                *value = directive.default;
            }
        }
        for line in &self.block.lines {
            let (word, operand) = self.source.split_word(line);
            let directive = self.directive_named(&word)?;
            if self.spans.insert(directive.name, line.clone()).is_some() {
                return Err(self.source.mistake(&word, "the block has this directive twice"));
            }
            let is_flag =
                [Directive::RESERVE_VCC, Directive::RESERVE_FLAT_SCRATCH].contains(&directive);
            let most = if is_flag { 1 } else { directive.most().unwrap_or(u16::MAX.into()) };
            let value =
                Expression::number(self.source, &operand, &outline.definitions, 0..=most.into())?;
            self.settings.set(directive, value as u32);
        }
        for required in
            [Directive::NEXT_FREE_VGPR, Directive::NEXT_FREE_SGPR, Directive::ACCUM_OFFSET]
        {
            let is_on_gpu = Directive::all_of(self.machine.gpu).any(|own| own == required);
            if is_on_gpu && !self.spans.contains_key(required.name) {
                let message = format!("this block lacks `{}{}`", Directive::PREFIX, required.name);
                return Err(self.source.mistake(&self.block.opening, message));
            }
        }
        Ok(())
    }

    fn directive_named(&self, word: &Span) -> Result<Directive> {
        let gpu = self.machine.gpu;
        let text = self.source.code_in(word).to_ascii_lowercase();
        let name = text.strip_prefix(Directive::PREFIX).unwrap_or_default();
        Directive::all_of(gpu).find(|directive| directive.name == name).ok_or_else(|| {
            let all: Vec<String> = Directive::all_of(gpu)
                .map(|own| format!("{}{}", Directive::PREFIX, own.name))
                .collect();
            let nearest = suggestion(&text, all.iter().map(String::as_str));
            let text = Text::new(text.as_bytes());
            self.source.mistake(word, format!("a descriptor of {gpu} has no `{text}`{nearest}"))
        })
    }

    fn is_changed(&self, directive: Directive) -> bool {
        self.settings.get(directive) != self.printed.get(directive)
    }

    fn span_of(&self, directive: Directive) -> &Span {
        self.spans.get(directive.name).unwrap_or(&self.block.opening)
    }

    fn first_changed(&self, directives: &[Directive]) -> Option<Span> {
        let changed = directives.iter().find(|&&directive| self.is_changed(directive))?;
        Some(self.span_of(*changed).clone())
    }

    fn refusal(&self, directive: Directive, message: impl std::fmt::Display) -> Error {
        self.source.refusal(self.span_of(directive), message)
    }

    fn write_fields(&mut self) -> Result<()> {
        for (directive, reason) in FIXED {
            if self.is_changed(directive) {
                let was = self.printed.get(directive);
                let message =
                    format!("this must stay {was}, since {reason}; replace the whole object");
                return Err(self.refusal(directive, message));
            }
        }
        for &(directive, value) in &self.settings.values {
            if self.is_changed(directive) {
                self.descriptor.set(directive, value);
            }
        }

        let count = Directive::USER_SGPR_COUNT;
        let implied = self.descriptor.implied_user_sgprs(self.machine.gpu);
        if !self.spans.contains_key(count.name) {
            self.settings.set(count, implied);
            let own = Directive::all_of(self.machine.gpu).find(|&own| own == count);
            self.descriptor.set(own.unwrap_or(count), implied);
        }
        if self.settings.get(count) < implied {
            let message =
                format!("the `.amdhsa_user_sgpr_*` directives ask for {implied} registers");
            return Err(self.source.mistake(self.span_of(count), message));
        }
        Ok(())
    }

    fn check_memory(&self) -> Result<()> {
        let gpu = self.machine.gpu;
        let lds = Directive::LDS_BYTES;
        if self.is_changed(lds) && self.settings.get(lds) > gpu.lds_bytes() {
            let message =
                format!("a work-group of {gpu} has at most {} bytes of LDS", gpu.lds_bytes());
            return Err(self.refusal(lds, message));
        }
        let scratch = Directive::SCRATCH_BYTES;
        let is_enabled = self.descriptor.has_private_segment();
        if self.is_changed(scratch) && self.settings.get(scratch) > 0 && !is_enabled {
            let switch = if gpu.sets_flat_scratch() {
                ".amdhsa_enable_private_segment"
            } else {
                ".amdhsa_system_sgpr_private_segment_wavefront_offset"
            };
            return Err(self
                .refusal(scratch, format!("a kernel gets scratch memory only with `{switch} 1`")));
        }
        Ok(())
    }

    fn write_vector_counts(&mut self) -> Result<()> {
        let gpu = self.machine.gpu;
        let total = self.settings.get(Directive::NEXT_FREE_VGPR);
        let accum_offset = self.settings.get(Directive::ACCUM_OFFSET);
        let of_one_kind = Descriptor::most_vgprs(gpu);
        let is_unified = gpu.has(Trait::UnifiedVgprs);
        let most = if is_unified { 2 * of_one_kind } else { of_one_kind };
        if total > most {
            let message = format!("a wave of {gpu} has at most {most} vector registers");
            return Err(self.refusal(Directive::NEXT_FREE_VGPR, message));
        }
        let highest = total.max(1).next_multiple_of(ACCUM_BLOCK).min(of_one_kind);
        let is_valid = accum_offset.is_multiple_of(ACCUM_BLOCK)
            && (ACCUM_BLOCK..=highest).contains(&accum_offset);
        if is_unified && !is_valid {
            let message = format!(
                "with `.amdhsa_next_free_vgpr {total}`, this must be a multiple of {ACCUM_BLOCK} from {ACCUM_BLOCK} to {highest}"
            );
            return Err(self.source.mistake(self.span_of(Directive::ACCUM_OFFSET), message));
        }
        self.descriptor.set_vgprs(gpu, total, accum_offset);
        Ok(())
    }

    fn write_scalar_count(&mut self) -> Result<()> {
        let gpu = self.machine.gpu;
        let mut most = u32::from(self.machine.addressable(RegisterFile::Scalar));
        // On these, the limit takes in the registers that are reserved.
        if self.machine.family < Family::Gfx8 || gpu.fixed_sgprs().is_some() {
            most = gpu.fixed_sgprs().unwrap_or(most) - self.settings.reserved_sgprs();
        }
        if self.settings.get(Directive::NEXT_FREE_SGPR) > most {
            let message = format!("this kernel can have at most {most} scalar registers on {gpu}");
            return Err(self.refusal(Directive::NEXT_FREE_SGPR, message));
        }
        self.descriptor.set_sgprs(gpu, self.settings.sgprs());
        Ok(())
    }

    fn check_shared_vgprs(&self) -> Result<()> {
        /// Shared registers come in blocks of this many, and follow the wave's own.
        const SHARED_BLOCK: u32 = 8;
        let shared = self.settings.get(Directive::SHARED_VGPR_COUNT);
        let total = self.settings.vgprs().next_multiple_of(ACCUM_BLOCK) + SHARED_BLOCK * shared;
        let is_wave32 = self.machine.wave == WaveSize::Wave32;
        let is_edited = self.is_changed(Directive::SHARED_VGPR_COUNT)
            || self.is_changed(Directive::NEXT_FREE_VGPR);
        if is_edited
            && shared > 0
            && (is_wave32 || total > Descriptor::most_vgprs(self.machine.gpu))
        {
            let message =
                "only a wave of 64 has shared registers, and with them at most 256 in all";
            return Err(self.refusal(Directive::SHARED_VGPR_COUNT, message));
        }
        Ok(())
    }

    /// Every work-group that could be launched must still fit.
    fn check_work_group(&self, kernel: Kernel<'_>, old: Descriptor) -> Result<()> {
        let Machine { gpu, wave, .. } = self.machine;
        let largest = |descriptor: Descriptor| {
            occupancy::largest_work_group(descriptor, descriptor.resources(gpu), gpu, wave)
        };
        let work_items = kernel.allowed_work_group().unwrap_or(u32::MAX).min(largest(old));
        let fits = largest(self.descriptor);
        if work_items <= fits {
            return Ok(());
        }
        let cause = self.first_changed(&[Directive::NEXT_FREE_VGPR, Directive::WGP_MODE]);
        let message = format!(
            "the kernel may be launched with a work-group of {work_items}, which would no longer fit; the largest that fits is {fits}"
        );
        Err(self.source.refusal(cause.as_ref().unwrap_or(&self.block.opening), message))
    }

    fn entry_change(&self, has_new_vectors: bool, has_new_scalars: bool) -> EntryChange {
        let mut values = Vec::new();
        for (directive, key) in REPEATED {
            if self.is_changed(directive) {
                values.push((key, self.settings.get(directive)));
            }
        }
        if has_new_vectors {
            values.push((EntryKey::VgprCount, self.settings.get(Directive::NEXT_FREE_VGPR)));
            if self.machine.gpu.has(Trait::UnifiedVgprs) {
                values.push((EntryKey::AgprCount, self.settings.agprs()));
            }
        }
        if has_new_scalars {
            values.push((EntryKey::SgprCount, self.settings.sgprs()));
        }
        EntryChange::Values(values)
    }
}

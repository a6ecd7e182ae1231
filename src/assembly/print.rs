//! Functions as text that llvm-mc assembles to the same bytes.

use std::collections::HashMap;

use super::inventory::Inventory;
use super::labels::{self, Labels, Role};
use super::links::{Link, Links, Target, literal_place, takes_wide_label};
use super::names::spelled;
use super::settings::{Settings, descriptor_of};
use crate::container::{Descriptor, Directive, PADDING, S_NOP_0};
use crate::error::Result;
use crate::graph::{Body, Function};
use crate::isa::gcn::Inst;
use crate::program::Kernel;
use crate::rewrite::DistanceField;
use crate::target::{self, Family, Feature, WaveSize};

const WORD: usize = 4;
/// So many words of padding in a row become one `.fill`.
const SHORTEST_FILL: usize = 8;
/// The oldest version of code object that LLVM 22 writes.
const OLDEST_VERSION: u8 = 4;

/// What the first line of a text starts with. `.amdgcn_target` would make llvm-mc insist on its `-mattr`.
pub(super) const TARGET_COMMENT: &str = "; Target:";

/// The lines before the first function, which is `kernel`.
pub(super) fn heading(kernel: Kernel<'_>) -> Result<String> {
    let target = kernel.object.known_target()?;
    let mut text = format!("{TARGET_COMMENT} {target}\n; llvm-mc -triple amdgcn-amd-amdhsa");
    text += &format!(" -mcpu={}", target.gpu());
    let features = features(target, kernel.machine()?.map(|machine| machine.wave));
    if !features.is_empty() {
        text += &format!(" -mattr={}", features.join(","));
    }
    text += " -filetype=obj\n";
    if let Some(version) = kernel.object.code_object_version()
        && version >= OLDEST_VERSION
    {
        text += &format!("\t.amdhsa_code_object_version {version}\n");
    }
    Ok(text)
}

fn features(target: target::Target, wave: Option<WaveSize>) -> Vec<String> {
    let mut features = Vec::new();
    for (name, feature) in [("sramecc", target.sramecc()), ("xnack", target.xnack())] {
        match feature {
            Feature::Any => {}
            Feature::Off => features.push(format!("-{name}")),
            Feature::On => features.push(format!("+{name}")),
        }
    }
    if target.gpu().family() >= Some(Family::Gfx10) && wave == Some(WaveSize::Wave64) {
        features.push("+wavefrontsize64".into());
    }
    features
}

/// Prints the functions of one text.
#[derive(Debug, Default)]
pub(super) struct AssemblyPrinter {
    /// How many it has printed.
    count: usize,
    /// Whether the text of each instruction so far gives its bits again, by its key.
    faithful: HashMap<[u64; 2], bool>,
}

impl AssemblyPrinter {
    pub fn function(&mut self, kernel: Kernel<'_>, inventory: &Inventory<'_>) -> Result<String> {
        let function = Function::lift(kernel)?;
        let links = Links::of(kernel, &function, &inventory.names);
        let mut listing = FunctionText {
            kernel,
            inventory,
            body: &function.body,
            labels: Labels::of(kernel, &links, inventory),
            links: &links,
            prefix: labels::prefix(self.count),
            faithful: &mut self.faithful,
            text: String::new(),
        };
        self.count += 1;
        let name = spelled(inventory.name_of(kernel));
        listing.open(&name);
        listing.instructions();
        let mut text = listing.text;
        text += &format!("\t.size {name}, .-{name}\n");
        if let Some(descriptor) = descriptor_of(kernel) {
            let settings = Settings::of(kernel, &descriptor, &function)?;
            print_descriptor(&name, &descriptor, &settings, &mut text);
        }
        Ok(text)
    }
}

fn print_descriptor(name: &str, descriptor: &Descriptor, settings: &Settings, text: &mut String) {
    *text += "\n\t.section .rodata,\"a\",@progbits\n\t.p2align 6\n";
    if descriptor.has_unnamed_bits(settings.target.gpu()) {
        *text += "\t; Some bits of this descriptor have no directive. They are kept when it is put back.\n";
    }
    *text += &format!("\t.amdhsa_kernel {name}\n");
    for (directive, value) in &settings.values {
        *text += &format!("\t\t{}{} {value}\n", Directive::PREFIX, directive.name);
    }
    *text += "\t.end_amdhsa_kernel\n";
}

struct FunctionText<'a> {
    kernel: Kernel<'a>,
    inventory: &'a Inventory<'a>,
    body: &'a Body,
    links: &'a Links,
    labels: Labels,
    prefix: String,
    faithful: &'a mut HashMap<[u64; 2], bool>,
    text: String,
}

impl FunctionText<'_> {
    fn open(&mut self, name: &str) {
        self.text += "\n\t.text\n";
        if self.kernel.function.is_global {
            self.text += &format!("\t.protected {name}\n\t.globl {name}\n");
        }
        let alignment = if self.kernel.is_helper() { 2 } else { 8 };
        self.text += &format!("\t.p2align {alignment}\n\t.type {name},@function\n{name}:\n");
    }

    fn instructions(&mut self) {
        let mut index = 0;
        while index < self.body.len() {
            self.labels_at(self.body.offset_of(index));
            let padding = self.padding_at(index);
            if self.pads_to_second_entry(index, padding) {
                self.text += &format!("\t.p2align {}\n", Descriptor::PRELOADED_ENTRY.ilog2());
                index += padding;
            } else if padding >= SHORTEST_FILL {
                let inst = &self.body.insts[index];
                self.text += &format!("\t.fill {padding}, {WORD}, {:#010x}", inst.words()[0]);
                self.end_with_comment(inst);
                index += padding;
            } else {
                self.instruction(index);
                index += 1;
            }
        }
    }

    fn labels_at(&mut self, offset: usize) {
        for label in self.labels.places.get(&offset).into_iter().flatten() {
            let remark = match label.role {
                Role::Own => "",
                Role::Entrance => " ; entered from outside this function",
                Role::Preloaded => " ; entered once the arguments are preloaded",
            };
            self.text += &format!("{}{}:{remark}\n", self.prefix, label.name);
        }
    }

    /// How many instructions from `index` on are the same word of padding, with no label between them.
    fn padding_at(&self, index: usize) -> usize {
        let first = self.body.insts[index].words();
        if !matches!(first, [word] if PADDING.contains(word)) {
            return 0;
        }
        let continues = |&next: &usize| {
            self.body.insts[next].size() == WORD
                && self.body.insts[next].words() == first
                && (next == index || !self.labels.places.contains_key(&self.body.offset_of(next)))
        };
        (index..self.body.len()).take_while(continues).count()
    }

    fn pads_to_second_entry(&self, index: usize, padding: usize) -> bool {
        padding > 0
            && index > 0
            && self.body.offset_of(index + padding) == Descriptor::PRELOADED_ENTRY
            && self.body.insts[index].words() == [S_NOP_0]
            && self.kernel.has_preloaded_entry()
    }

    fn instruction(&mut self, index: usize) {
        let inst = &self.body.insts[index];
        let offset = self.body.offset_of(index);
        if let Some(name) = self.labels.readers.get(&offset) {
            // On a line of its own, something could come between it and its instruction.
            self.text += &format!("{}{name}:", self.prefix);
        }
        let is_divided =
            self.labels.places.range(offset + 1..offset + inst.size()).next().is_some();
        if is_divided {
            return self.divided(offset, inst);
        }
        if self.links.is_data(index) && inst.is_valid() {
            self.text.push('\t');
            self.words(inst.words());
            self.text.push('\n');
            return;
        }
        let line_start = self.text.len();
        self.text.push('\t');
        let start = self.text.len();
        if inst.print(&mut self.text) && !self.is_faithful(inst, start) {
            self.text.truncate(start);
            self.words(inst.words());
            return self.end_with_comment(inst);
        }
        self.text.push('\n');
        if let Some(link) = self.links.by_index.get(&index)
            && let Some(lines) = self.linked(inst, link)
        {
            self.text.replace_range(line_start.., &lines);
        }
    }

    /// An instruction with a label among its words.
    fn divided(&mut self, offset: usize, inst: &Inst) {
        for (position, &word) in inst.words().iter().enumerate() {
            if position > 0 {
                self.labels_at(offset + WORD * position);
            }
            self.text.push('\t');
            self.words(&[word]);
            self.text.push('\n');
        }
    }

    fn words(&mut self, words: &[u32]) {
        let texts: Vec<String> = words.iter().map(|word| format!("{word:#010x}")).collect();
        self.text += &format!(".long {}", texts.join(", "));
    }

    fn end_with_comment(&mut self, inst: &Inst) {
        if inst.is_valid() {
            self.text += " ; ";
            inst.print(&mut self.text);
        }
        self.text.push('\n');
    }

    /// Whether llvm-mc makes the bits of `inst` of its text, which starts at `start`.
    fn is_faithful(&mut self, inst: &Inst, start: usize) -> bool {
        let text = &self.text[start..];
        match inst.key() {
            Some(key) => *self.faithful.entry(key).or_insert_with(|| is_faithful(inst, text)),
            None => is_faithful(inst, text),
        }
    }

    /// The lines of an instruction with its link, or `None` if the link's target has no name.
    fn linked(&mut self, inst: &Inst, link: &Link) -> Option<String> {
        if link.field != DistanceField::Branch {
            let operand = self.distance(inst, link)?;
            return Some(format!("\t{}\n", with_operand(inst, literal_place(inst)?, &operand)));
        }
        let target = self.target(link, "")?;
        if let Target::Inside(_) = link.target {
            let last = inst.explicit_operands().count() - 1;
            return Some(format!("\t{}\n", with_operand(inst, last, &target)));
        }
        // llvm-mc takes only a label of the same text for a branch.
        let label = format!("{}{}", self.prefix, self.labels.unused("out".into()));
        Some(format!("{label}:\t{}\n\t.reloc {label}, R_AMDGPU_REL16, {target}\n", inst.text()))
    }

    /// What a link leads to, and its addend. A symbol outside the function gets `suffix`.
    fn target(&self, link: &Link, suffix: &str) -> Option<String> {
        let names = &self.inventory.names;
        let addend = if link.is_negated { -link.addend } else { link.addend };
        let (symbol, offset) = match link.target {
            Target::Inside(offset) => {
                let (name, bytes) = self.labels.at(offset)?;
                (format!("{}{name}", self.prefix), addend.wrapping_add(bytes as i64))
            }
            Target::Relocated(variant, anchor) => {
                let named = names.of_anchor(anchor, addend);
                (format!("{}{}", spelled(named.name), variant.suffix), named.offset)
            }
            Target::Outside(address) => match names.of_table_entry(address) {
                Some(name) if !suffix.is_empty() => {
                    (format!("{}{}", spelled(name), through_table(suffix)), addend)
                }
                _ => {
                    let named = names.of_address(self.kernel, address)?;
                    (format!("{}{suffix}", spelled(named.name)), named.offset.wrapping_add(addend))
                }
            },
        };
        match offset {
            0 => Some(symbol),
            offset => Some(format!("{symbol}{offset:+}")),
        }
    }

    /// The operand that gives a literal the link's value.
    fn distance(&self, inst: &Inst, link: &Link) -> Option<String> {
        let is_high_half = link.field == DistanceField::HighHalf;
        let suffix = if is_high_half {
            "@rel32@hi"
        } else if takes_wide_label(inst) {
            "@rel64"
        } else {
            "@rel32@lo"
        };
        let target = self.target(link, suffix)?;
        let Some(reader) = &link.reader else { return Some(target) };
        let label = self.labels.readers.get(&reader.start)?;
        let counter = format!("({}{label}+{})", self.prefix, reader.len());
        let distance = if link.is_negated {
            format!("{counter}-({target})")
        } else {
            format!("{target}-{counter}")
        };
        if is_high_half && matches!(link.target, Target::Inside(_)) {
            return Some(format!("({distance})>>32"));
        }
        Some(distance)
    }
}

/// The suffix that leads to a symbol's entry in the global offset table as `suffix` does to the symbol.
fn through_table(suffix: &str) -> String {
    suffix.replace("@rel64", "@gotpcrel").replace("@rel32", "@gotpcrel32")
}

fn is_faithful(inst: &Inst, text: &str) -> bool {
    !inst.is_beyond_llvm_mc()
        && inst.constant_bus_values() <= inst.constant_bus_limit()
        && Inst::parse(text, inst.machine).is_ok_and(|again| again.has_bits_of(inst))
}

/// The text of a scalar instruction, with another operand at this place.
fn with_operand(inst: &Inst, place: usize, operand: &str) -> String {
    let text = inst.text();
    let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
    let mut operands: Vec<&str> = operands.split(", ").collect();
    if let Some(old) = operands.get_mut(place) {
        *old = operand;
    }
    format!("{mnemonic} {}", operands.join(", "))
}

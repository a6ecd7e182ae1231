//! `amdpatch disasm`

use std::io::Write;

use amdpatch::{Address, Instruction, Instructions, Kernel, Labels, Object, Program, Role};
use anyhow::Result;
use clap::Args;
use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};

use crate::args::{self, Input, Select};
use crate::output::console::{self, Stdout, Styles, counted};
use crate::output::effects::EffectsJson;
use crate::output::in_order::Workers;
use crate::output::json;
use crate::output::lines::Look;
use crate::output::listing::Listing;
use crate::output::names::OwnedText;

/// Print the instructions of each kernel
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Disasm {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    select: Select,
    /// Print only the instructions, one a line, exactly as llvm-objdump does
    #[arg(long, conflicts_with = "json")]
    plain: bool,
    /// Show the registers that each instruction reads and writes, its flow and its wait counters
    #[arg(long)]
    effects: bool,
    /// Print source that llvm-mc assembles and `replace --kernel` takes back
    #[arg(long, conflicts_with_all = ["json", "plain", "effects"])]
    asm: bool,
    /// With --asm, only the object with this index, counted from 0 as `inspect` does
    #[arg(long, value_name = "N", requires = "asm")]
    object: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch disasm kernel.bin --kernel search
  amdpatch disasm librocrand.so --target gfx906 --plain
  amdpatch disasm kernel.co --kernel search --asm > search.s
  amdpatch disasm kernel.co --effects --json";

impl Disasm {
    pub fn run(&self) -> Result<()> {
        self.input.with_program(|program| {
            console::list(|out| {
                if self.asm {
                    let workbench = self.select.workbench(self.object);
                    workbench.print(program, |text| Ok(out.write_all(text.as_bytes())?))
                } else if self.json {
                    self.print_json(out, program)
                } else {
                    self.print_text(out, program)
                }
            })
        })
    }

    fn print_json(&self, out: &mut Stdout, program: &Program<'_>) -> Result<()> {
        let list = json::List { key: "kernels" };
        let mut workers = Workers::new(|| ());
        let mut printed = 0;
        self.for_each_object(program, |object_index, object, kernels| {
            workers.print(out, kernels.iter().enumerate(), |(), (index, &kernel), draft| {
                let json = self.kernel_json(object_index, object, kernel)?;
                Ok(list.print_item(draft, printed + index, &json)?)
            })?;
            printed += kernels.len();
            Ok(())
        })?;
        Ok(list.print_end(out, printed)?)
    }

    fn kernel_json<'k>(
        &self,
        object_index: usize,
        object: &Object<'_>,
        kernel: Kernel<'k>,
    ) -> Result<KernelJson<'k>> {
        Ok(KernelJson {
            object: object_index,
            target: object.target().map(|target| target.to_string()),
            name: OwnedText::new(kernel.name()),
            instructions: InstructionList {
                instructions: kernel.instructions()?,
                labels: Labels::of(kernel)?,
                shows_effects: self.effects,
            },
        })
    }

    fn print_text(&self, out: &mut Stdout, program: &Program<'_>) -> Result<()> {
        let mut listing = Listing::new(Look {
            is_plain: self.plain,
            styles: if self.plain { Styles::default() } else { Styles::for_stdout() },
            shows_effects: self.effects,
        });
        self.for_each_object(program, |object_index, object, kernels| {
            listing.print(out, object_index, object, kernels)
        })?;
        // The warning belongs after the listing, on a terminal that shows both.
        out.flush()?;
        self.warn_of_unknown(listing.unknown());
        Ok(())
    }

    fn warn_of_unknown(&self, count: usize) {
        if count == 0 {
            return;
        }
        let words = counted(count, "word");
        if self.plain && !self.effects {
            log::warn!("{words} printed as .long, as llvm-objdump does");
        } else {
            log::warn!("{words} printed as .long: no instruction of this GPU");
        }
    }

    /// Calls `visit` with the index, the object and the selected kernels of each object that has any.
    fn for_each_object(
        &self,
        program: &Program<'_>,
        mut visit: impl FnMut(usize, &Object<'_>, &[Kernel<'_>]) -> Result<()>,
    ) -> Result<()> {
        let selection = self.select.selection();
        let mut found_any = false;
        let mut skipped_objects = 0;
        for (object_index, object) in program.objects().enumerate() {
            let object = object?;
            // A library's other objects are still worth reading.
            let is_in_bundle = object.entry_id().is_some();
            if is_in_bundle && object.has_unknown_instructions() {
                if selection.has_target(object.target()) {
                    skipped_objects += 1;
                }
                continue;
            }
            let kernels: Vec<Kernel<'_>> = object.select(&selection)?.collect();
            if !kernels.is_empty() {
                found_any = true;
                visit(object_index, &object, &kernels)?;
            }
        }
        args::warn_of_skipped(&self.input.file, skipped_objects);
        self.select.check_found(found_any)
    }
}

#[derive(Debug, Serialize)]
struct KernelJson<'k> {
    object: usize,
    target: Option<String>,
    name: OwnedText,
    instructions: InstructionList<'k>,
}

/// Each instruction is decoded only as it is printed.
#[derive(Debug)]
struct InstructionList<'k> {
    instructions: Instructions<'k>,
    labels: Labels,
    shows_effects: bool,
}

impl Serialize for InstructionList<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for instruction in self.instructions.clone() {
            let mut json = instruction_json(&instruction);
            if let Some(target) = self.labels.far_target(instruction.address()) {
                json.branch_target = Some(target.get());
            }
            if self.shows_effects {
                json.effects = instruction.effects().as_ref().map(EffectsJson::new);
            }
            list.serialize_element(&json)?;
        }
        list.end()
    }
}

#[derive(Debug, Serialize)]
struct InstructionJson {
    address: u64,
    words: Vec<u32>,
    mnemonic: Option<&'static str>,
    text: String,
    #[serde(flatten)]
    alu: Option<AluJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch_target: Option<u64>,
    #[serde(flatten)]
    effects: Option<EffectsJson>,
}

/// The place of a TeraScale ALU instruction in its group.
#[derive(Debug, Serialize)]
struct AluJson {
    slot: String,
    ends_group: bool,
}

fn instruction_json(instruction: &Instruction) -> InstructionJson {
    let alu = match instruction.role() {
        Role::Alu { slot, ends_group, .. } => Some(AluJson { slot: slot.to_string(), ends_group }),
        _ => None,
    };
    InstructionJson {
        address: instruction.address().get(),
        words: instruction.words().collect(),
        mnemonic: instruction.mnemonic(),
        text: instruction.to_string(),
        alu,
        branch_target: instruction.branch_target().map(Address::get),
        effects: None,
    }
}

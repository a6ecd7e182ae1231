//! `amdpatch disasm`

use std::io::Write;

use amdpatch::{Instruction, Kernel, Object, Program, Role};
use anyhow::Result;
use clap::Args;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::args::{self, Input, Select};
use crate::output::console::{self, Stdout, counted};
use crate::output::json;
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
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch disasm kernel.bin --kernel search
  amdpatch disasm librocrand.so --target gfx906 --plain";

impl Disasm {
    pub fn run(&self) -> Result<()> {
        self.input.with_program(|program| {
            console::list(|out| {
                if self.json {
                    self.print_json(out, program)
                } else {
                    self.print_text(out, program)
                }
            })
        })
    }

    fn print_json(&self, out: &mut Stdout, program: &Program<'_>) -> Result<()> {
        json::print_list(out, "kernels", |push| {
            self.for_each_kernel(program, |index, object, kernel| {
                push(&kernel_json(index, object, kernel)?)
            })
        })
    }

    fn print_text(&self, out: &mut Stdout, program: &Program<'_>) -> Result<()> {
        let mut listing = Listing::new();
        self.for_each_kernel(program, |index, object, kernel| {
            if self.plain {
                listing.print_plain(out, kernel)
            } else {
                listing.print(out, index, object, kernel)
            }
        })?;
        out.flush()?;
        let unknown = listing.unknown();
        if unknown > 0 {
            let why =
                if self.plain { ", as llvm-objdump does" } else { ": no instruction of this GPU" };
            log::warn!("{} printed as .long{why}", counted(unknown, "word"));
        }
        Ok(())
    }

    fn for_each_kernel(
        &self,
        program: &Program<'_>,
        mut visit: impl FnMut(usize, &Object<'_>, Kernel<'_>) -> Result<()>,
    ) -> Result<()> {
        let selection = self.select.selection();
        let mut found_any = false;
        let mut skipped = 0;
        for (index, object) in program.objects().enumerate() {
            let object = object?;
            // A library's other objects are still worth reading.
            if object.has_unknown_instructions() && object.entry_id().is_some() {
                skipped += usize::from(selection.has_target(object.target()));
                continue;
            }
            for kernel in object.select(&selection)? {
                found_any = true;
                visit(index, &object, kernel)?;
            }
        }
        args::warn_of_skipped(&self.input.file, skipped);
        self.select.check_found(found_any)
    }
}

#[derive(Debug, Serialize)]
struct KernelJson {
    object: usize,
    target: Option<String>,
    name: OwnedText,
    #[serde(serialize_with = "list_instructions")]
    instructions: Vec<Instruction>,
}

fn kernel_json(index: usize, object: &Object<'_>, kernel: Kernel<'_>) -> Result<KernelJson> {
    Ok(KernelJson {
        object: index,
        target: object.target().map(|target| target.to_string()),
        name: OwnedText::new(kernel.name()),
        instructions: kernel.instructions()?.collect(),
    })
}

fn list_instructions<S: Serializer>(all: &[Instruction], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(all.iter().map(instruction_json))
}

fn instruction_json(instruction: &Instruction) -> Value {
    let mut value = json!({
        "address": instruction.address().get(),
        "words": instruction.words().collect::<Vec<_>>(),
        "mnemonic": instruction.mnemonic(),
        "text": instruction.to_string(),
    });
    if let Role::Alu { slot, ends_group, .. } = instruction.role() {
        value["slot"] = slot.to_string().into();
        value["ends_group"] = ends_group.into();
    }
    if let Some(target) = instruction.branch_target() {
        value["branch_target"] = target.get().into();
    }
    value
}

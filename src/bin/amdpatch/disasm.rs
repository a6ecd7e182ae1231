//! `amdpatch disasm`

use std::io::Write;

use amdpatch::{Instruction, Kernel, Object, Program, Role};
use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::args::{Input, Select};
use crate::console::{self, Stdout, counted};

/// Print the instructions of each kernel
#[derive(Debug, Args)]
pub struct Disasm {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    select: Select,
    /// Print only the instructions, one a line
    #[arg(long, conflicts_with = "json")]
    plain: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Disasm {
    pub fn run(&self) -> Result<()> {
        self.input.with_program(|program| {
            if self.json {
                let mut kernels = Vec::new();
                self.for_each_kernel(program, |index, object, kernel| {
                    kernels.push(kernel_json(index, object, kernel)?);
                    Ok(())
                })?;
                return console::print_json(&json!({ "kernels": kernels }));
            }
            let mut unknown = 0;
            console::print(|out| {
                self.for_each_kernel(program, |index, object, kernel| {
                    let instructions = kernel
                        .instructions()?
                        .inspect(|i| unknown += usize::from(i.mnemonic().is_none()));
                    if self.plain {
                        return Ok({ instructions }
                            .try_for_each(|instruction| writeln!(out, "{instruction}"))?);
                    }
                    let target =
                        object.target().map(|target| target.to_string()).unwrap_or_default();
                    writeln!(out, "; object {index}, {target}\n{}:", kernel.name())?;
                    print_terascale(out, instructions)?;
                    Ok(writeln!(out)?)
                })
            })?;
            if unknown > 0 {
                log::warn!(
                    "{} printed as .long: no instruction of this GPU",
                    counted(unknown, "word")
                );
            }
            Ok(())
        })
    }

    fn for_each_kernel(
        &self,
        program: &Program<'_>,
        mut visit: impl FnMut(usize, &Object<'_>, Kernel<'_>) -> Result<()>,
    ) -> Result<()> {
        let selection = self.select.selection();
        let mut found_any = false;
        for (index, object) in program.objects().enumerate() {
            let object = object?;
            for kernel in object.select(&selection)? {
                found_any = true;
                visit(index, &object, kernel)?;
            }
        }
        self.select.check_found(found_any)
    }
}

/// As AMD's listings have it: control flow is numbered by word, and groups and fetches in turn.
fn print_terascale(
    out: &mut Stdout,
    instructions: impl Iterator<Item = Instruction>,
) -> Result<()> {
    let (mut control, mut group, mut starts_group) = (0, 0, true);
    for instruction in instructions {
        write!(out, "{:06x}  ", instruction.address())?;
        match instruction.role() {
            Role::Control => {
                writeln!(out, "{control:02} {instruction}")?;
                control += 1;
            }
            Role::Alu { slot, ends_group, .. } => {
                let number = if starts_group { group.to_string() } else { String::new() };
                let text = instruction.to_string();
                let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
                writeln!(out, "{number:>7}  {slot}: {mnemonic:<15} {operands}")?;
                group += usize::from(ends_group);
                starts_group = ends_group;
            }
            _ => {
                writeln!(out, "{group:>7}  {instruction}")?;
                group += 1;
            }
        }
    }
    Ok(())
}

fn kernel_json(index: usize, object: &Object<'_>, kernel: Kernel<'_>) -> Result<Value> {
    let instruction_json = |instruction: Instruction| {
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
        value
    };
    Ok(json!({
        "object": index,
        "target": object.target().map(|target| target.to_string()),
        "name": kernel.name().to_string_lossy(),
        "instructions": kernel.instructions()?.map(instruction_json).collect::<Vec<_>>(),
    }))
}

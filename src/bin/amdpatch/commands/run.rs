//! `amdpatch run`

use std::io::Write;
use std::path::{Path, PathBuf};

use amdpatch::emulate::{Argument, Fault, Launch, Mapping, RunError, Summary};
use amdpatch::{Kernel, Limits, Object, Program, Selection, TargetFilter};
use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::json;

use crate::args::{Input, KernelArgument, MemoryFile, parse_sides};
use crate::files::{self, OutputFile, SharedFile};
use crate::output::console::{self, counted, shown};
use crate::output::{json, names};

/// Run a kernel on the CPU, and stop at anything that a GPU would get silently wrong
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Run {
    #[command(flatten)]
    input: Input,
    /// The kernel's name, mangled or not, with * and ?; it must match just one
    #[arg(long, value_name = "K")]
    kernel: String,
    /// Look only in the objects for this GPU or family
    #[arg(long, value_name = "T")]
    target: Option<TargetFilter>,
    /// Look only in this object, counted from 0 as `inspect` and `extract` do
    #[arg(long, value_name = "N")]
    object: Option<usize>,
    /// The work-items of the whole launch
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_sides)]
    grid: [u32; 3],
    /// The work-items of a work-group
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_sides)]
    group: [u32; 3],
    /// Bytes of LDS beyond those that the kernel asks for
    #[arg(long, value_name = "N", default_value_t = 0)]
    lds: u32,
    /// The kernel's arguments: in:FILE, out:FILE:BYTES (zeroed first), io:FILE:SAVED, lds:BYTES,
    /// hex:BYTES, or a number such as u32:7, i64:-1 or f32:0.5
    #[arg(value_name = "ARG", value_parser = KernelArgument::parse)]
    arguments: Vec<KernelArgument>,
    /// In place of ARGs, the arguments of a recorded launch, as they were laid out
    #[arg(long, value_name = "FILE", conflicts_with = "arguments")]
    kernarg: Option<PathBuf>,
    /// Memory of that launch, which is updated in place; may be repeated
    #[arg(long, value_name = "ADDRESS=FILE", value_parser = MemoryFile::parse)]
    #[arg(requires = "kernarg", conflicts_with = "arguments")]
    memory: Vec<MemoryFile>,
    /// Print each instruction that runs, with the registers that it wrote
    #[arg(long, conflicts_with = "json")]
    trace: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch run k.co --kernel saxpy --grid 1000 --group 64 f32:2 in:x.bin io:y.bin:y.new.bin
  amdpatch run libk.so --target gfx906 --kernel 'fill*' --grid 64 --group 64 out:a.bin:256 --trace
  amdpatch run k.co --kernel gemm --grid 256,4 --group 256 --kernarg args --memory 0x10000=a.bin

A fault, such as a missing wait or an access outside the buffers, is exit status 1. No file is then written.";

impl Run {
    pub fn run(&self) -> Result<()> {
        let limits = self.input.reading.options().limits;
        match &self.kernarg {
            Some(kernarg) => self.replay(kernarg, &limits),
            None => self.run_with_arguments(&limits),
        }
    }

    fn run_with_arguments(&self, limits: &Limits) -> Result<()> {
        let outputs = self.outputs()?;
        let mut contents = Vec::new();
        let mut total = 0_u64;
        for argument in &self.arguments {
            let bytes = match argument {
                KernelArgument::In(file) | KernelArgument::InOut { file, .. } => {
                    files::read_data(file, limits)?
                }
                &KernelArgument::Out { bytes, .. } => {
                    limits.check_memory(total.saturating_add(bytes))?;
                    zeros(bytes)?
                }
                KernelArgument::Lds(_) | KernelArgument::Value(_) => Vec::new(),
            };
            total += bytes.len() as u64;
            limits.check_memory(total)?;
            contents.push(bytes);
        }
        let mut arguments = Vec::new();
        for (argument, bytes) in self.arguments.iter().zip(&mut contents) {
            arguments.push(match argument {
                KernelArgument::In(_) => Argument::Input(bytes),
                KernelArgument::Out { .. } | KernelArgument::InOut { .. } => {
                    Argument::Buffer(bytes)
                }
                KernelArgument::Lds(size) => Argument::Lds(*size),
                KernelArgument::Value(value) => Argument::Value(value),
            });
        }
        let summary = self.launch(|launch| launch.run(&mut arguments))?;

        let mut results = Vec::new();
        for (output, bytes) in outputs.into_iter().zip(&contents) {
            results.extend(output.map(|output| (output, &bytes[..])));
        }
        files::write_all(results)?;
        self.report(
            &summary,
            &Vec::from_iter(self.arguments.iter().filter_map(KernelArgument::output)),
        );
        Ok(())
    }

    /// The file that each argument is saved in, if it is. It may be that argument's own input, but no other.
    fn outputs(&self) -> Result<Vec<Option<OutputFile>>> {
        let mut outputs = Vec::new();
        for (index, argument) in self.arguments.iter().enumerate() {
            let Some(name) = argument.output() else {
                outputs.push(None);
                continue;
            };
            let mut inputs = vec![self.input.file.as_path()];
            for (other_index, other) in self.arguments.iter().enumerate() {
                if other_index != index {
                    ensure!(
                        other.output() != Some(name),
                        "two arguments are saved in {}; name another file",
                        shown(name)
                    );
                    inputs.extend(other.input());
                }
            }
            outputs.push(Some(OutputFile::new(name, None, &inputs)?));
        }
        Ok(outputs)
    }

    fn replay(&self, kernarg: &Path, limits: &Limits) -> Result<()> {
        let memory_files = self.memory.iter().map(|memory| memory.file.as_path());
        files::check_distinct_files([&self.input.file, kernarg].into_iter().chain(memory_files))?;
        let kernarg = files::read_data(kernarg, limits)?;
        let mut contents = Vec::new();
        let mut total = 0;
        for memory in &self.memory {
            let bytes = files::read_data(&memory.file, limits)?;
            total += bytes.len() as u64;
            limits.check_memory(total)?;
            contents.push(bytes);
        }
        let mut mappings = Vec::new();
        for (memory, bytes) in self.memory.iter().zip(&mut contents) {
            mappings.push(Mapping::new(memory.address, bytes));
        }
        let summary = self.launch(|launch| launch.replay(&kernarg, &mut mappings))?;

        let mut changed = Vec::new();
        let mut names = Vec::new();
        for (index, mapping) in mappings.iter().enumerate() {
            if mapping.is_changed() {
                changed.push((index, SharedFile::open(&self.memory[index].file)?));
                names.push(self.memory[index].file.as_path());
            }
        }
        for (index, file) in changed {
            file.overwrite(&contents[index])?;
        }
        self.report(&summary, &names);
        Ok(())
    }

    /// Finds the kernel, and has `start` run it.
    fn launch(
        &self,
        start: impl FnOnce(Launch<'_>) -> Result<Summary, RunError>,
    ) -> Result<Summary> {
        self.input.with_program(|program| {
            let object = self.find_object(program)?;
            let kernel = self.kernels_in(&object)?[0];
            let launch = Launch::new(kernel, self.grid, self.group).lds(self.lds);
            let outcome = if self.trace { traced(launch, start) } else { start(launch) };
            match outcome {
                Ok(summary) => Ok(summary),
                Err(RunError::Launch(error)) => Err(error.into()),
                Err(RunError::Fault(fault)) => {
                    if self.json {
                        console::report(|out| json::print(out, &fault_as_json(&fault)));
                    }
                    Err(fault.into())
                }
                Err(other) => Err(other.into()),
            }
        })
    }

    /// The object that has the one kernel which the arguments name.
    fn find_object<'a>(&self, program: &Program<'a>) -> Result<Object<'a>> {
        let mut found = None;
        let mut candidates = Vec::new();
        for (index, object) in program.objects().enumerate() {
            let object = object?;
            if self.object.is_some_and(|wanted| wanted != index) {
                continue;
            }
            let target = match object.target() {
                Some(target) => target.to_string(),
                None => "an unknown GPU".to_owned(),
            };
            for kernel in self.kernels_in(&object)? {
                candidates.push(format!("`{}` in object {index}, for {target}", kernel.name()));
            }
            if found.is_none() && !candidates.is_empty() {
                found = Some(object);
            }
        }
        match found {
            Some(object) if candidates.len() == 1 => Ok(object),
            Some(_) => bail!(
                "{} match, such as {} and {}; choose one with --kernel, --target or --object",
                counted(candidates.len(), "kernel"),
                candidates[0],
                candidates[1]
            ),
            None => bail!("there are no {}; `inspect` lists what there is", self.selection()),
        }
    }

    /// Those that match. A kernel that has just that name hides the others.
    fn kernels_in<'o>(&self, object: &'o Object<'_>) -> Result<Vec<Kernel<'o>>> {
        let selection = self.selection();
        if !selection.has_target(object.target()) {
            return Ok(Vec::new());
        }
        if let Some(exact) =
            object.kernels()?.find(|one| one.name().as_bytes() == self.kernel.as_bytes())
        {
            return Ok(vec![exact]);
        }
        Ok(object.select(&selection)?.filter(|kernel| !kernel.is_helper()).collect())
    }

    fn selection(&self) -> Selection {
        let selection = Selection::all().with_alias(names::demangle).kernel(&self.kernel);
        match self.target {
            Some(target) => selection.target(target),
            None => selection,
        }
    }

    fn report(&self, summary: &Summary, written: &[&Path]) {
        console::report(|out| {
            if self.json {
                let value = json!({
                    "instructions": summary.instructions(),
                    "operations": Vec::from_iter(summary.ops().iter().map(|op| op.name())),
                    "written": Vec::from_iter(written.iter().map(|path| path.to_string_lossy())),
                });
                return json::print(out, &value);
            }
            // A replay is one of many, and its caller knows the files.
            if self.kernarg.is_some() {
                log::debug!("ran {} instructions", summary.instructions());
                return Ok(());
            }
            writeln!(out, "ran {}", counted(summary.instructions() as usize, "instruction"))?;
            for path in written {
                console::print_written(out, Some(path))?;
            }
            Ok(())
        });
    }
}

/// The kernel runs to its end even if nobody reads the trace any more.
fn traced(
    launch: Launch<'_>,
    start: impl FnOnce(Launch<'_>) -> Result<Summary, RunError>,
) -> Result<Summary, RunError> {
    let mut out = console::open();
    let mut is_read = true;
    start(launch.trace(move |executed| {
        is_read = is_read && writeln!(out, "{executed}").is_ok();
    }))
}

fn fault_as_json(fault: &Fault) -> serde_json::Value {
    json!({"fault": {
        "kind": fault.kind().to_string(),
        "group": fault.wave().group,
        "wave": fault.wave().index,
        "address": fault.instruction().address().get(),
        "instruction": fault.instruction().to_string(),
        "message": fault.to_string(),
    }})
}

fn zeros(count: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(count.try_into()?)?;
    bytes.resize(count as usize, 0);
    Ok(bytes)
}

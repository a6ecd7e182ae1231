//! `amdpatch stats`

mod figures;
mod json;
mod text;

use amdpatch::LaunchShape;
use anyhow::Result;
use clap::Args;

use self::figures::Request;
use crate::args::{self, Input, Select};
use crate::output::console;

/// Count instructions by class and mnemonic, and show each kernel's registers, memory and occupancy
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Stats {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    select: Select,
    /// Also count the classes and mnemonics of each kernel, as --json always does
    #[arg(long)]
    per_kernel: bool,
    /// Reckon occupancy for work-groups of N work-items, instead of each kernel's best size
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    group: Option<u32>,
    /// Reckon occupancy with this much dynamic LDS for each work-group
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    lds: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch stats kernel.co
  amdpatch stats librocrand.so --target gfx1030 --kernel '*philox*' --group 256

Occupancy is the waves that one SIMD holds at once, out of the most that it could.";

impl Stats {
    pub fn run(&self) -> Result<()> {
        let mut shape = LaunchShape::default();
        shape.work_group = self.group;
        shape.dynamic_lds_bytes = self.lds;
        let request = Request {
            selection: self.select.selection(),
            shape,
            keeps_each_count: self.per_kernel || self.json,
        };
        self.input.with_program(|program| {
            let file = request.gather(program)?;
            args::warn_of_skipped(&self.input.file, file.skipped_objects);
            self.select.check_found(!file.objects.is_empty() || file.skipped_objects > 0)?;
            console::list(|out| {
                if self.json {
                    json::print(out, &file)?;
                } else {
                    text::print(out, &file)?;
                }
                Ok(())
            })
        })
    }
}

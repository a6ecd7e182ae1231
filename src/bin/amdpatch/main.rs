//! The `amdpatch` command: arguments, files and printing, over the library's public API.
//!
//! ```text
//! commands   one file for each command
//! args       the arguments that several commands share
//! files      reading files and folders, and the one way in which every command writes
//! status     the last message and the exit status
//! output     listings, reports, JSON, messages and the progress bar
//! ```
//!
//! Each of these uses only those below it.

mod args;
mod commands;
mod files;
mod output;
mod status;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    build, builtins, check, devices, diff, disasm, extract, generate, grep, inspect, lint, patch,
    prune, replace, retarget, run, stats,
};
use crate::output::console::{self, Verbosity};

/// Find, read and rewrite AMD GPU machine code.
#[derive(Debug, Parser)]
#[command(version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log each step to standard error
    #[arg(short, long, global = true, help_heading = GLOBAL_HEADING)]
    verbose: bool,
    /// Threads to use; the default is one for each core
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    #[arg(help_heading = GLOBAL_HEADING)]
    threads: Option<u16>,
}

const GLOBAL_HEADING: &str = "For every command";

const AFTER_HELP: &str = "\
Examples:
  amdpatch inspect librocrand.so
  amdpatch patch kernel.bin --builtin bfi-int -o patched.bin
  amdpatch check /opt/rocm --to 'RX 6700 XT'
  amdpatch prune .venv --keep gfx1030 --in-place --backup saved

Exit status: 0 done; 1 a clean \"no\" (no match, a wrong count, a refused site, a fault); 2 an error.
After 1 or 2, nothing has been written, except by `lint --fix` after 1.";

#[derive(Debug, Subcommand)]
enum Command {
    Inspect(inspect::Inspect),
    Disasm(disasm::Disasm),
    Grep(grep::Grep),
    Patch(patch::Patch),
    Lint(lint::Lint),
    Run(run::Run),
    Builtins(builtins::Builtins),
    Diff(diff::Diff),
    Stats(stats::Stats),
    Extract(extract::Extract),
    Replace(replace::Replace),
    Check(check::Check),
    Retarget(retarget::Retarget),
    Prune(prune::Prune),
    Devices(devices::Devices),
    Build(build::Build),
    Generate(generate::Generate),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let verbosity = if cli.verbose { Verbosity::Verbose } else { Verbosity::Normal };
    console::start_log(verbosity);
    status::finish(run(cli, verbosity))
}

fn run(cli: Cli, verbosity: Verbosity) -> anyhow::Result<()> {
    if let Some(threads) = cli.threads {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads.into())
            .use_current_thread()
            .build_global()?;
    }
    match cli.command {
        Command::Inspect(command) => command.run(verbosity),
        Command::Disasm(command) => command.run(),
        Command::Grep(command) => command.run(),
        Command::Builtins(command) => command.run(),
        Command::Diff(command) => command.run(),
        Command::Stats(command) => command.run(),
        Command::Patch(command) => command.run(),
        Command::Lint(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Extract(command) => command.run(),
        Command::Replace(command) => command.run(),
        Command::Check(command) => command.run(verbosity),
        Command::Retarget(command) => command.run(verbosity),
        Command::Prune(command) => command.run(verbosity),
        Command::Devices(command) => command.run(verbosity),
        Command::Build(command) => command.run(),
        Command::Generate(command) => command.run(Cli::command()),
    }
}

//! `amdpatch generate`

use std::io::Write;

use anyhow::Result;
use clap::builder::StyledStr;
use clap::{Args, Command, ValueEnum};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::output::console;

/// Print the man page, or a shell's completions
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Generate {
    /// What to print
    what: What,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch generate man > ~/.local/share/man/man1/amdpatch.1
  amdpatch generate bash > ~/.local/share/bash-completion/completions/amdpatch";

/// The help fits in 80 columns with the indent that `man` gives it.
const MANUAL_COLUMNS: usize = 72;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum What {
    Man,
    Bash,
    Zsh,
    Fish,
    Powershell,
}

impl Generate {
    pub fn run(&self, cli: Command) -> Result<()> {
        let text = match self.what {
            What::Man => manual(cli)?,
            What::Bash => completions(cli, Shell::Bash),
            What::Zsh => completions(cli, Shell::Zsh),
            What::Fish => completions(cli, Shell::Fish),
            What::Powershell => completions(cli, Shell::PowerShell),
        };
        console::list(|out| Ok(out.write_all(&text)?))
    }
}

/// The script is made in memory, because clap would panic on a closed pipe.
fn completions(mut cli: Command, shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "amdpatch", &mut script);
    script
}

/// One page, with a section for each command.
fn manual(cli: Command) -> Result<Vec<u8>> {
    let mut cli = cli.disable_help_subcommand(true);
    cli.build();
    let man = Man::new(cli.clone());
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    write_verbatim(&mut page, "DESCRIPTION", cli.get_after_help().unwrap_or_default())?;
    for command in cli.get_subcommands_mut() {
        let heading = format!("AMDPATCH {}", command.get_name().to_uppercase());
        write_verbatim(
            &mut page,
            &heading,
            &command.clone().term_width(MANUAL_COLUMNS).render_help(),
        )?;
    }
    Ok(page)
}

/// Adds a section whose lines the formatter leaves as they are.
fn write_verbatim(page: &mut Vec<u8>, heading: &str, text: &StyledStr) -> Result<()> {
    const SECTION_HEADING: &str = "SH";
    const STOP_FILLING_LINES: &str = "nf";
    const FILL_LINES: &str = "fi";
    let mut roff = Roff::new();
    roff.control(SECTION_HEADING, [heading]);
    roff.control(STOP_FILLING_LINES, []);
    roff.text([roman(text.to_string())]);
    roff.control(FILL_LINES, []);
    Ok(roff.to_writer(page)?)
}

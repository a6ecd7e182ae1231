//! `amdpatch generate`

use std::io::Write;

use anyhow::Result;
use clap::{Args, Command, ValueEnum};
use clap_complete::Shell;
use clap_mangen::Man;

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

#[derive(Clone, Copy, Debug, ValueEnum)]
enum What {
    Man,
    Bash,
    Zsh,
    Fish,
    Powershell,
}

impl Generate {
    pub fn run(&self, mut cli: Command) -> Result<()> {
        let shell = match self.what {
            What::Man => return console::list(|out| Ok(out.write_all(&manual(cli)?)?)),
            What::Bash => Shell::Bash,
            What::Zsh => Shell::Zsh,
            What::Fish => Shell::Fish,
            What::Powershell => Shell::PowerShell,
        };
        // It would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut cli, "amdpatch", &mut script);
        console::list(|out| Ok(out.write_all(&script)?))
    }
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
        write_verbatim(&mut page, &heading, &command.clone().term_width(72).render_help())?;
    }
    Ok(page)
}

fn write_verbatim(
    page: &mut Vec<u8>,
    heading: &str,
    text: &clap::builder::StyledStr,
) -> Result<()> {
    let mut roff = clap_mangen::roff::Roff::new();
    roff.control("SH", [heading]).control("nf", []);
    roff.text([clap_mangen::roff::roman(text.to_string())]).control("fi", []);
    Ok(roff.to_writer(page)?)
}

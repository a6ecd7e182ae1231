//! Standard output, messages and the log.
//!
//! A *listing*, such as that of `disasm`, is a command's whole job. A *report* tells of what a command
//! found or wrote, and the exit status does not depend on whether it could be printed.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use amdpatch::Text;

use crate::output::progress;

pub type Stdout = BufWriter<Box<dyn Write + Send>>;

const BUFFER_BYTES: usize = 64 << 10;

/// Printing a report has failed once, so no more of it is printed.
static IS_REPORT_LOST: AtomicBool = AtomicBool::new(false);
/// `-o` names standard output.
static IS_OUTPUT_TAKEN: AtomicBool = AtomicBool::new(false);

/// Leaves standard output to the file that is written there.
pub fn report_on_standard_error() {
    IS_OUTPUT_TAKEN.store(true, Ordering::Relaxed);
}

pub fn open() -> Stdout {
    if IS_OUTPUT_TAKEN.load(Ordering::Relaxed) {
        progress::hide();
        return BufWriter::new(Box::new(io::stderr()));
    }
    if io::stdout().is_terminal() {
        progress::hide();
    }
    BufWriter::with_capacity(BUFFER_BYTES, Box::new(io::stdout()))
}

fn print_and_flush<E: From<io::Error>>(
    print: impl FnOnce(&mut Stdout) -> Result<(), E>,
) -> Result<(), E> {
    let mut out = open();
    print(&mut out)?;
    out.flush()?;
    Ok(())
}

/// Prints a listing. A reader that has seen enough, such as `head`, is no failure.
pub fn list(print: impl FnOnce(&mut Stdout) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let Err(error) = print_and_flush(print) else { return Ok(()) };
    if error.is::<amdpatch::Error>() {
        return Err(error);
    }
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::BrokenPipe) => Ok(()),
        Some(_) => Err(error.context("cannot write to standard output")),
        None => Err(error),
    }
}

/// Prints a report, or the next part of one.
pub fn report(print: impl FnOnce(&mut Stdout) -> io::Result<()>) {
    if is_report_lost() {
        return;
    }
    if let Err(error) = print_and_flush(print) {
        IS_REPORT_LOST.store(true, Ordering::Relaxed);
        if error.kind() != io::ErrorKind::BrokenPipe {
            log::warn!("the report could not be printed: {error}");
        }
    }
}

/// Whether printing the report has failed, so that no more of it need be made.
pub fn is_report_lost() -> bool {
    IS_REPORT_LOST.load(Ordering::Relaxed)
}

/// The last line of a command that writes a file.
pub fn print_written(out: &mut Stdout, path: Option<&Path>) -> io::Result<()> {
    match path {
        Some(path) => writeln!(out, "wrote {}", shown(path)),
        None => writeln!(out, "wrote nothing"),
    }
}

/// A line on standard error. There is nowhere to report a failure to write it.
pub fn say(message: impl Display) {
    progress::hide();
    let _ = writeln!(io::stderr(), "amdpatch: {message}");
}

/// A path as a message shows it, safe on a terminal.
pub fn shown(path: &Path) -> Text<'_> {
    Text::new(path.as_os_str().as_encoded_bytes())
}

/// "1 site", "2 sites".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Whether `--verbose` was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbosity {
    Normal,
    Verbose,
}

pub fn start_log(verbosity: Verbosity) {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(match verbosity {
            Verbosity::Normal => log::LevelFilter::Warn,
            Verbosity::Verbose => log::LevelFilter::Trace,
        });
    }
}

/// Says what the command and the library log, but not what their dependencies do.
struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with("amdpatch")
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            say(record.args());
        }
    }

    fn flush(&self) {}
}

/// What starts each colour. All are empty unless standard output is a terminal that wants colour.
#[derive(Clone, Copy, Debug, Default)]
pub struct Styles {
    pub name: &'static str,
    pub faint: &'static str,
    pub mnemonic: &'static str,
    pub plain: &'static str,
}

impl Styles {
    pub fn for_stdout() -> Self {
        match anstream::AutoStream::auto(io::stdout()).current_choice() {
            anstream::ColorChoice::AlwaysAnsi => Self {
                name: "\x1b[1;32m",
                faint: "\x1b[2m",
                mnemonic: "\x1b[0;36m",
                plain: "\x1b[0m",
            },
            _ => Self::default(),
        }
    }

    pub fn has_colour(&self) -> bool {
        !self.plain.is_empty()
    }
}

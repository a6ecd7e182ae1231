//! Standard output, messages and the log.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::path::Path;

use amdpatch::Text;
use serde::Serialize;

use crate::progress;

pub type Stdout = BufWriter<StdoutLock<'static>>;

/// Runs `print` on buffered standard output.
pub fn print(print: impl FnOnce(&mut Stdout) -> anyhow::Result<()>) -> anyhow::Result<()> {
    if io::stdout().is_terminal() {
        progress::hide();
    }
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    print(&mut out)?;
    Ok(out.flush()?)
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    print(|out| {
        serde_json::to_writer_pretty(EscapeControls(&mut *out), value).map_err(io::Error::from)?;
        Ok(writeln!(out)?)
    })
}

/// Prints an object with one key, whose list is too long to hold. `fill` pushes its items, each of
/// which takes one line. Nothing is printed if it fails before the first.
pub fn print_json_list<T: Serialize>(
    key: &str,
    fill: impl FnOnce(&mut dyn FnMut(&T) -> anyhow::Result<()>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    print(|out| {
        let mut opening = Some(format!("{{\"{key}\": ["));
        fill(&mut |item| {
            writeln!(out, "{}", opening.take().as_deref().unwrap_or(","))?;
            Ok(serde_json::to_writer(EscapeControls(&mut *out), item).map_err(io::Error::from)?)
        })?;
        Ok(writeln!(out, "{}\n]}}", opening.unwrap_or_default())?)
    })
}

/// JSON may hold DEL and the C1 controls as they are, but a terminal would act on them.
struct EscapeControls<W>(W);

impl<W: Write> Write for EscapeControls<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        let mut rest = json;
        while let Some(at) = memchr::memchr2(0x7f, 0xc2, rest) {
            self.0.write_all(&rest[..at])?;
            rest = match &rest[at..] {
                [code @ 0x7f, after @ ..] | [0xc2, code @ 0x80..=0x9f, after @ ..] => {
                    write!(self.0, "\\u{code:04x}")?;
                    after
                }
                other => {
                    self.0.write_all(&other[..1])?;
                    &other[1..]
                }
            };
        }
        self.0.write_all(rest).map(|()| json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The last line of a command that writes a file.
pub fn print_written(out: &mut Stdout, path: Option<&Path>) -> anyhow::Result<()> {
    Ok(writeln!(out, "wrote {}", path.map_or(Text::new(b"nothing"), shown))?)
}

/// A line on standard error. There is nowhere to report a failure to write it.
pub fn say(message: impl Display) {
    progress::hide();
    let _ = writeln!(io::stderr(), "amdpatch: {message}");
}

pub fn shown(path: &Path) -> Text<'_> {
    Text::new(path.as_os_str().as_encoded_bytes())
}

/// "1 site", "2 sites".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn start_log(verbose: bool) {
    struct Log;
    impl log::Log for Log {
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
    if log::set_logger(&Log).is_ok() {
        log::set_max_level(if verbose { log::LevelFilter::Trace } else { log::LevelFilter::Warn });
    }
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
}

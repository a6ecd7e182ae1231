//! Printing JSON as it is made, so that a long list is never held whole.

use std::cell::RefCell;
use std::io::{self, Write};

use serde::{Serialize, Serializer};

use crate::output::console::Stdout;

/// A list whose items are made one at a time, while it is printed. It can be printed once.
pub struct Stream<'a, T>(RefCell<Box<dyn Iterator<Item = T> + 'a>>);

impl<'a, T> Stream<'a, T> {
    pub fn new(items: impl Iterator<Item = T> + 'a) -> Self {
        Self(RefCell::new(Box::new(items)))
    }
}

impl<T: Serialize> Serialize for Stream<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&mut *self.0.borrow_mut())
    }
}

pub fn print(out: &mut Stdout, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(EscapeControls(&mut *out), value)?;
    writeln!(out)
}

/// An object with one key, whose list is printed an item at a time, by work that can fail. Each item takes one line.
/// Nothing is printed before the first.
#[derive(Clone, Copy, Debug)]
pub struct List {
    pub key: &'static str,
}

impl List {
    pub fn print_item(
        self,
        out: &mut impl Write,
        index: usize,
        item: &impl Serialize,
    ) -> io::Result<()> {
        if index == 0 {
            self.print_opening(out)?;
            writeln!(out)?;
        } else {
            writeln!(out, ",")?;
        }
        Ok(serde_json::to_writer(EscapeControls(out), item)?)
    }

    pub fn print_end(self, out: &mut Stdout, items: usize) -> io::Result<()> {
        if items == 0 {
            self.print_opening(out)?;
        }
        writeln!(out, "\n]}}")
    }

    fn print_opening(self, out: &mut impl Write) -> io::Result<()> {
        write!(out, "{{\"{}\": [", self.key)
    }
}

const DELETE: u8 = 0x7f;
/// In UTF-8, the C1 controls U+0080 to U+009F are this byte followed by their own code.
const C1_LEAD: u8 = 0xc2;

/// JSON may hold DEL and the C1 controls as they are, but a terminal would act on them.
struct EscapeControls<W>(W);

impl<W: Write> Write for EscapeControls<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        let Self(out) = self;
        let mut rest = json;
        // The pieces are too short for memchr to pay.
        while let Some(at) = rest.iter().position(|&byte| matches!(byte, DELETE | C1_LEAD)) {
            out.write_all(&rest[..at])?;
            match &rest[at..] {
                [code @ DELETE, after @ ..] | [C1_LEAD, code @ 0x80..=0x9f, after @ ..] => {
                    write!(out, "\\u{code:04x}")?;
                    rest = after;
                }
                printable => {
                    out.write_all(&printable[..1])?;
                    rest = &printable[1..];
                }
            }
        }
        out.write_all(rest)?;
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

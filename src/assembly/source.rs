//! A text of assembly, and errors that point into it.

use std::fmt::Display;
use std::ops::Range;

use crate::error::{Error, ErrorKind};
use crate::text::{Text, pointing_at};

/// Some bytes of a [`Source`], within one line.
pub(super) type Span = Range<usize>;

#[derive(Debug)]
pub(super) struct Source {
    /// What errors call it, ready to print.
    pub name: String,
    /// With one kind of line end.
    pub text: String,
    /// The same bytes, with blanks in the place of comments.
    pub code: String,
    line_starts: Vec<usize>,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
        let mut line_starts = vec![0];
        line_starts.extend(text.match_indices('\n').map(|(end, _)| end + 1));
        let name = Text::new(name.as_bytes()).to_string();
        Self { name, code: without_comments(&text), text, line_starts }
    }

    /// What each line has, but for comments and the blanks around it.
    pub fn lines(&self) -> impl Iterator<Item = Span> {
        (0..self.line_starts.len()).map(|index| self.trimmed(self.line(index)))
    }

    fn line(&self, index: usize) -> Span {
        let end = self.line_starts.get(index + 1).map_or(self.text.len(), |next| next - 1);
        self.line_starts[index]..end
    }

    pub fn code_in(&self, span: &Span) -> &str {
        &self.code[span.clone()]
    }

    pub fn trimmed(&self, span: Span) -> Span {
        let rest = self.code_in(&span).trim_start();
        let start = span.end - rest.len();
        start..start + rest.trim_end().len()
    }

    /// The parts of a span between its commas. Brackets and quotes keep their contents together.
    pub fn split(&self, span: &Span) -> Vec<Span> {
        let mut parts = Vec::new();
        let mut start = span.start;
        let mut depth = 0_i64;
        let mut is_quoted = false;
        for (offset, byte) in (span.start..).zip(self.code_in(span).bytes()) {
            match byte {
                b'"' => is_quoted = !is_quoted,
                _ if is_quoted => {}
                b'(' | b'[' => depth += 1,
                b')' | b']' => depth -= 1,
                b',' if depth == 0 => {
                    parts.push(self.trimmed(start..offset));
                    start = offset + 1;
                }
                _ => {}
            }
        }
        parts.push(self.trimmed(start..span.end));
        parts
    }

    /// The first word of a span, and the rest.
    pub fn split_word(&self, span: &Span) -> (Span, Span) {
        let length = self.code_in(span).find(char::is_whitespace).unwrap_or(span.len());
        let end = span.start + length;
        (span.start..end, self.trimmed(end..span.end))
    }

    fn index_of_line(&self, span: &Span) -> usize {
        self.line_starts.partition_point(|&start| start <= span.start) - 1
    }

    /// Such as `k.s:12`.
    pub fn place_of(&self, span: &Span) -> String {
        format!("{}:{}", self.name, self.index_of_line(span) + 1)
    }

    /// The text is not valid.
    pub fn mistake(&self, span: &Span, message: impl Display) -> Error {
        self.error(ErrorKind::InvalidArgument, span, message)
    }

    /// The text is valid, but cannot go into this object.
    pub fn refusal(&self, span: &Span, message: impl Display) -> Error {
        self.error(ErrorKind::Refused, span, message)
    }

    pub fn error(&self, kind: ErrorKind, span: &Span, message: impl Display) -> Error {
        let line = self.line(self.index_of_line(span));
        let text = &self.text[line.clone()];
        let start = text.floor_char_boundary(span.start - line.start);
        let end = text.floor_char_boundary(span.end - line.start);
        let column = text[..start].chars().count() + 1;
        let excerpt = pointing_at(text, start..end);
        Error::new(kind, format!("{}:{column}: {message}\n{excerpt}", self.place_of(span)))
    }
}

/// A comment runs from `;` or `//` to the end of its line, or from `/*` to `*/`. So does one from a `#`
/// that starts a line.
fn without_comments(text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    let mut rest = text;
    let mut starts_line = true;
    while let Some(first) = rest.chars().next() {
        let line_end = || rest.find('\n').unwrap_or(rest.len());
        let mut length = first.len_utf8();
        let mut is_comment = true;
        if first == ';' || (first == '#' && starts_line) || rest.starts_with("//") {
            length = line_end();
        } else if let Some(inside) = rest.strip_prefix("/*") {
            length = inside.find("*/").map_or(rest.len(), |end| end + "/**/".len());
        } else {
            is_comment = false;
            if first == '"' {
                length += rest[1..].find(['"', '\n']).map_or(rest.len() - 1, |end| end + 1);
            }
        }
        let piece;
        (piece, rest) = rest.split_at(length);
        if is_comment {
            code.extend(piece.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        } else {
            code.push_str(piece);
        }
        starts_line = piece.ends_with('\n') || (starts_line && first.is_whitespace());
    }
    code
}

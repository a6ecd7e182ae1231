//! Text that came from a file or a user.

use std::borrow::Cow;
use std::fmt::{self, Debug, Display, Write};
use std::ops::Range;

/// Text from a file, such as a kernel's name. It may hold any bytes.
///
/// Displaying it escapes control characters and invalid UTF-8, so it is safe on a terminal.
///
/// ```
/// assert_eq!(amdpatch::Text::new(b"a\x1b[2J\xff").to_string(), r"a\u{1b}[2J\xff");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text<'a>(&'a [u8]);

impl<'a> Text<'a> {
    /// Wraps bytes for safe display.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The bytes as the file has them.
    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    /// The text unescaped, with U+FFFD for invalid UTF-8.
    pub fn to_string_lossy(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.0)
    }
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // C++ names run to kilobytes, and nearly all need no escape.
        if self.0.iter().fold(true, |all, byte| all & matches!(byte, b' '..=b'~')) {
            return f.write_str(&self.to_string_lossy());
        }
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                let reorders =
                    matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
                if character.is_control() || reorders {
                    write!(f, "{}", character.escape_default())?;
                } else {
                    f.write_char(character)?;
                }
            }
            write!(f, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

impl Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

/// "1 site", "2 sites".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Two indented lines: `line`, and carets under the bytes of `span`. Of a long line, only what is
/// around the start of `span` is shown.
pub(crate) fn pointing_at(line: &str, span: Range<usize>) -> String {
    const REACH: usize = 120;
    let start = line.floor_char_boundary(span.start.saturating_sub(REACH));
    let end = line.floor_char_boundary(span.start + REACH);
    let shown = |part: &str| Text::new(part.replace('\t', " ").as_bytes()).to_string();
    let opening = if start > 0 { "..." } else { "" };
    let closing = if end < line.len() { "..." } else { "" };
    let indent = opening.len() + shown(&line[start..span.start]).chars().count();
    let marked = shown(&line[span.start..span.end.min(end)]).chars().count();
    format!(
        "  {opening}{}{closing}\n  {}{}",
        shown(line[start..end].trim_end()),
        " ".repeat(indent),
        "^".repeat(marked.max(1))
    )
}

/// "; did you mean a or b?" with the names nearest to `wrong`, or nothing if none is near.
pub(crate) fn suggestion<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let furthest = (wrong.len() / 3).clamp(2, 8);
    let mut near: Vec<(usize, &str)> = names
        .into_iter()
        .filter(|name| name.len().abs_diff(wrong.len()) <= furthest)
        .map(|name| (edit_distance(wrong.as_bytes(), name.as_bytes()), name))
        .filter(|&(distance, _)| distance <= furthest)
        .collect();
    near.sort_unstable();
    near.dedup();
    let Some(&(best, _)) = near.first() else { return String::new() };
    let names: Vec<&str> = near.iter().filter(|n| n.0 == best).take(4).map(|n| n.1).collect();
    format!("; did you mean {}?", names.join(" or "))
}

fn edit_distance(left: &[u8], right: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=right.len()).collect();
    for (i, a) in left.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, b) in right.iter().enumerate() {
            let replaced = diagonal + usize::from(!a.eq_ignore_ascii_case(b));
            diagonal = row[j + 1];
            row[j + 1] = replaced.min(diagonal + 1).min(row[j] + 1);
        }
    }
    row[right.len()]
}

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
        if is_printable_ascii(self.0) {
            return f.write_str(&self.to_string_lossy());
        }
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                if character.is_control() || changes_layout(character) {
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

/// It does not stop at the first other byte, so that the compiler can vectorise the loop.
fn is_printable_ascii(bytes: &[u8]) -> bool {
    let mut is_printable = true;
    for byte in bytes {
        is_printable &= matches!(byte, b' '..=b'~');
    }
    is_printable
}

/// Whether it is a line or paragraph separator, or changes the direction of the text after it.
fn changes_layout(character: char) -> bool {
    matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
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
    /// How many bytes are shown on each side of the start of `span`.
    const REACH: usize = 120;
    let start = line.floor_char_boundary(span.start.saturating_sub(REACH));
    let end = line.floor_char_boundary(span.start + REACH);
    let opening = if start > 0 { "..." } else { "" };
    let closing = if end < line.len() { "..." } else { "" };
    let shown = escaped_line(line[start..end].trim_end());

    // Escapes are wider than what they stand for, so the columns are counted after escaping.
    let before_span = escaped_line(&line[start..span.start]);
    let in_span = escaped_line(&line[span.start..span.end.min(end)]);
    let indent = " ".repeat(opening.len() + before_span.chars().count());
    let carets = "^".repeat(in_span.chars().count().max(1));
    format!("  {opening}{shown}{closing}\n  {indent}{carets}")
}

/// A tab becomes one blank, so that it takes a known number of columns.
fn escaped_line(text: &str) -> String {
    Text::new(text.replace('\t', " ").as_bytes()).to_string()
}

/// "; did you mean a or b?" with the names nearest to `wrong`, or nothing if none is near.
pub(crate) fn suggestion<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_SUGGESTIONS: usize = 4;
    let mut nearest = nearest_names(wrong, names);
    if nearest.is_empty() {
        return String::new();
    }
    nearest.sort_unstable();
    nearest.dedup();
    nearest.truncate(MOST_SUGGESTIONS);
    format!("; did you mean {}?", nearest.join(" or "))
}

/// The names that the fewest edits make of `wrong`, if those are few enough for a slip.
fn nearest_names<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    // A slip may change a third of the name: at least two characters, and at most eight.
    let mut fewest_edits = (wrong.len() / 3).clamp(2, 8);
    let mut nearest = Vec::new();
    for name in names {
        if name.len().abs_diff(wrong.len()) > fewest_edits {
            continue;
        }
        let edits = edit_distance(wrong.as_bytes(), name.as_bytes());
        if edits < fewest_edits {
            fewest_edits = edits;
            nearest.clear();
        }
        if edits == fewest_edits {
            nearest.push(name);
        }
    }
    nearest
}

/// The Levenshtein distance, with case ignored. After each byte of `left`, `row[n]` is the distance
/// from what has been read of `left` to the first `n` bytes of `right`.
fn edit_distance(left: &[u8], right: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=right.len()).collect();
    for (left_index, left_byte) in left.iter().enumerate() {
        let mut diagonal = row[0];
        row[0] = left_index + 1;
        for (right_index, right_byte) in right.iter().enumerate() {
            let above = row[right_index + 1];
            let by_replacing = diagonal + usize::from(!left_byte.eq_ignore_ascii_case(right_byte));
            let by_deleting = above + 1;
            let by_inserting = row[right_index] + 1;
            row[right_index + 1] = by_replacing.min(by_deleting).min(by_inserting);
            diagonal = above;
        }
    }
    row[right.len()]
}

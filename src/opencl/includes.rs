//! Whether a build reads files other than its source.
//!
//! The source goes through the first phases of C's translation: trigraphs, line splices and
//! comments. Conditionals are not evaluated, so an `#include` under `#if 0` counts too. That is the
//! safe side, since it only keeps a build out of the cache.

/// The directives that read a file, and the operators that look for one.
const DIRECTIVES: [&str; 4] = ["include", "include_next", "import", "embed"];
const OPERATORS: [&str; 3] = ["__has_include", "__has_include_next", "__has_embed"];

pub(super) fn in_options(options: &str) -> bool {
    options.contains("-include") || options.contains("-imacros")
}

pub(super) fn in_source(source: &[u8]) -> bool {
    let source = String::from_utf8_lossy(source).replace("\r\n", "\n").replace('\r', "\n");
    // Whether trigraphs count depends on the compiler and its options.
    let translated = source.replace("??=", "#").replace("??/", "\\");
    reads_files(&source) || reads_files(&translated)
}

fn reads_files(source: &str) -> bool {
    let code = without_comments(&spliced(source));
    code.lines().any(is_including_directive)
        || code.split(is_separator).any(|word| OPERATORS.contains(&word))
}

/// With each line that ends in a backslash joined to the next. clang allows blanks after it.
fn spliced(source: &str) -> String {
    let mut text = String::with_capacity(source.len());
    for line in source.split_inclusive('\n') {
        text.push_str(line.trim_ascii_end().strip_suffix('\\').unwrap_or(line));
    }
    text
}

/// With a blank in the place of each comment, string and character constant.
fn without_comments(source: &str) -> String {
    let mut code = String::with_capacity(source.len());
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        match comment_or_quote_length(rest) {
            Some(length) => {
                code.push(' ');
                rest = &rest[length..];
            }
            None => {
                code.push(first);
                rest = &rest[first.len_utf8()..];
            }
        }
    }
    code
}

/// The length of the comment, string or character constant that `text` starts with.
fn comment_or_quote_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    if let Some(comment) = text.strip_prefix("/*") {
        let (_, after) = comment.split_once("*/").unwrap_or((comment, ""));
        return Some(text.len() - after.len());
    }
    if text.starts_with(['"', '\'']) {
        return Some(quoted_length(text.as_bytes()));
    }
    None
}

/// A quote that is never closed, as in `#error don't`, ends with its line.
fn quoted_length(text: &[u8]) -> usize {
    let quote = text[0];
    let mut is_escaped = false;
    for (index, &byte) in text.iter().enumerate().skip(1) {
        if byte == b'\n' {
            return index;
        }
        if byte == quote && !is_escaped {
            return index + 1;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    text.len()
}

fn is_including_directive(line: &str) -> bool {
    let line = line.trim_start();
    // `%:` is the digraph for `#`.
    let Some(directive) = line.strip_prefix('#').or(line.strip_prefix("%:")) else { return false };
    let name = directive.trim_start().split(is_separator).next().unwrap_or_default();
    DIRECTIVES.contains(&name)
}

/// Whether a character cannot be part of an identifier.
fn is_separator(character: char) -> bool {
    !character.is_ascii_alphanumeric() && character != '_'
}

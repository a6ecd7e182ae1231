//! Whether a build reads files other than its source.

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
    [source, translated].iter().any(|text| has_directive(&without_comments(&spliced(text))))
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
        let skipped = if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").map_or(rest.len(), |end| end + 4)
        } else if first == '"' || first == '\'' {
            quoted_length(rest.as_bytes())
        } else {
            0
        };
        code.push(if skipped > 0 { ' ' } else { first });
        rest = &rest[skipped.max(first.len_utf8())..];
    }
    code
}

/// A quote that is never closed, as in `#error don't`, ends with its line.
fn quoted_length(text: &[u8]) -> usize {
    let mut is_escaped = false;
    for (index, &byte) in text.iter().enumerate().skip(1) {
        if byte == b'\n' {
            return index;
        } else if byte == text[0] && !is_escaped {
            return index + 1;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    text.len()
}

fn has_directive(code: &str) -> bool {
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    let names_directive = |line: &str| {
        let line = line.trim_start();
        let rest = line.strip_prefix('#').or(line.strip_prefix("%:"));
        let name = rest.and_then(|rest| rest.trim_start().split(is_separator).next());
        name.is_some_and(|name| DIRECTIVES.contains(&name))
    };
    code.lines().any(names_directive)
        || code.split(is_separator).any(|word| OPERATORS.contains(&word))
}

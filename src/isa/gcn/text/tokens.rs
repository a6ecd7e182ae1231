//! Splitting a line of assembly into its mnemonic, operands and modifiers.

use std::ops::Range;

use crate::isa::gcn::mnemonic::PAIR_JOIN;
use crate::isa::gcn::number::parse_integer;

/// The token between the halves of a VOPD pair.
pub(crate) const JOIN: &str = "::";

/// One word of a line. Brackets keep their contents together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    /// In lower case, with no spaces.
    pub text: String,
    /// Its bytes in the line.
    pub span: Range<usize>,
}

impl Token {
    /// Whether it goes on across a space, as `offset : 16` does. A pair's `::` is a word of its own.
    fn continues_at(&self, rest: &str) -> bool {
        let awaits_value = self.text.ends_with(':') && self.text != JOIN;
        awaits_value || (rest.starts_with(':') && !rest.starts_with(JOIN))
    }
}

/// Commas only separate, as spaces do. Comments are dropped.
pub(crate) fn split(line: &str) -> Vec<Token> {
    let mut tokens = Vec::<Token>::new();
    let mut depth = 0_i64;
    // Whether the next character belongs to the last token.
    let mut is_open = false;
    let mut comment_end = 0;
    for (at, character) in line.char_indices() {
        let rest = &line[at..];
        if at < comment_end {
            continue;
        }
        if character == ';' || rest.starts_with("//") {
            break;
        }
        if rest.starts_with("/*") {
            comment_end = rest.find("*/").map_or(line.len(), |length| at + length + "*/".len());
            // gfx1250 names a register's bank in a comment, even between bars.
            is_open = depth > 0 || line[comment_end..].starts_with('|');
            continue;
        }
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ => {}
        }
        if character.is_whitespace() || (character == ',' && depth <= 0) {
            is_open &= depth > 0;
            continue;
        }
        let end = at + character.len_utf8();
        let character = character.to_ascii_lowercase();
        match tokens.last_mut() {
            Some(token) if is_open || token.continues_at(rest) => {
                token.text.push(character);
                token.span.end = end;
            }
            _ => tokens.push(Token { text: character.into(), span: at..end }),
        }
        is_open = true;
    }
    tokens
}

/// The mnemonic and the other tokens. A pair's mnemonic is both of them, joined by ` :: `.
pub(crate) fn instruction(line: &str) -> Option<(Token, Vec<Token>)> {
    let mut tokens = split(line);
    if tokens.is_empty() {
        return None;
    }
    let mut mnemonic = tokens.remove(0);
    if let Some(join) = tokens.iter().position(|token| token.text == JOIN)
        && join + 1 < tokens.len()
    {
        let second = tokens.remove(join + 1);
        mnemonic.text.extend([PAIR_JOIN, &second.text]);
    }
    Some((mnemonic, tokens))
}

fn is_separator(character: char) -> bool {
    !character.is_ascii_alphanumeric() && !matches!(character, '_' | '.')
}

/// A token with each of its numbers in decimal, so that `row_mask:0xf` equals `row_mask:15`.
pub(crate) fn canonical(token: &str) -> String {
    let mut text = String::new();
    for piece in token.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        match parse_integer::<i128>(word) {
            Some(value) => text.push_str(&value.to_string()),
            None => text.push_str(word),
        }
        text.push_str(&piece[word.len()..]);
    }
    text
}

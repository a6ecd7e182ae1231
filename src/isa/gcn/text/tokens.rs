//! Splitting a line of assembly into its mnemonic, operands and modifiers.

use std::ops::Range;

use crate::isa::gcn::decode::constant::Number;

/// One word of a line. Brackets keep their contents together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    /// In lower case, with no spaces.
    pub text: String,
    /// Its bytes in the line.
    pub span: Range<usize>,
}

/// Commas only separate, as spaces do. Comments are dropped.
pub(crate) fn split(line: &str) -> Vec<Token> {
    let mut tokens = Vec::<Token>::new();
    let mut depth = 0;
    let mut is_open = false;
    let mut characters = line.char_indices();
    while let Some((at, character)) = characters.next() {
        let rest = &line[at..];
        if character == ';' || rest.starts_with("//") {
            break;
        } else if rest.starts_with("/*") {
            let end = rest.find("*/").map_or(line.len(), |length| at + length + 1);
            characters.find(|&(at, _)| at >= end);
            // gfx1250 names a register's bank in a comment, even between bars.
            is_open = depth > 0 || line[end..].starts_with("/|");
            continue;
        }
        depth +=
            i32::from(matches!(character, '(' | '[')) - i32::from(matches!(character, ')' | ']'));
        match tokens.last_mut() {
            _ if character.is_whitespace() || (character == ',' && depth <= 0) => {
                is_open &= depth > 0
            }
            // `offset : 16` is one word, but a pair's `::` is its own.
            Some(token)
                if is_open
                    || (character == ':' && !rest.starts_with("::"))
                    || (token.text.ends_with(':') && token.text != "::") =>
            {
                token.text.push(character.to_ascii_lowercase());
                (token.span.end, is_open) = (at + character.len_utf8(), true);
            }
            _ => {
                tokens.push(Token {
                    text: character.to_ascii_lowercase().into(),
                    span: at..at + character.len_utf8(),
                });
                is_open = true;
            }
        }
    }
    tokens
}

/// The mnemonic and the other tokens. A pair's mnemonic is both of them, joined by ` :: `.
pub(crate) fn instruction(line: &str) -> Option<(Token, Vec<Token>)> {
    let mut tokens = split(line);
    let mut mnemonic = (!tokens.is_empty()).then(|| tokens.remove(0))?;
    if let Some(join) =
        tokens.iter().position(|token| token.text == "::").filter(|join| join + 1 < tokens.len())
    {
        mnemonic.text = format!("{} :: {}", mnemonic.text, tokens.remove(join + 1).text);
    }
    Some((mnemonic, tokens))
}

pub(crate) fn is_number(text: &str) -> bool {
    Number::parse(text).is_some()
}

/// A token with each of its numbers in decimal, so that `row_mask:0xF` equals `row_mask:15`.
pub(crate) fn canonical(text: &str) -> String {
    let is_separator =
        |character: char| !character.is_ascii_alphanumeric() && !matches!(character, '_' | '.');
    let piece = |piece: &str| {
        let word = piece.trim_end_matches(is_separator).to_ascii_lowercase();
        Number::integer(&word).map_or(word.clone(), |value| value.to_string())
            + piece[word.len()..].trim()
    };
    text.split_inclusive(is_separator).map(piece).collect()
}

/// What comes before a modifier's value.
pub(crate) fn key(modifier: &str) -> &str {
    modifier.split(':').next().unwrap_or_default()
}

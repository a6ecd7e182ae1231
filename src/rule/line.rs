//! The lines of a pattern or a replacement, which are assembly with captures.

use std::ops::Range;

use crate::error::{Error, ErrorKind};
use crate::isa::gcn::tokens::{self, Token};
use crate::isa::gcn::{self, OpcodeSet};
use crate::isa::terascale;
use crate::selection::caseless_glob;
use crate::text::{Text, pointing_at, suggestion};

/// A mistake in a rule, and where it is.
#[derive(Clone, Debug)]
pub(crate) struct Mistake {
    pub line: String,
    pub span: Range<usize>,
    pub message: String,
}

impl From<Mistake> for Error {
    fn from(Mistake { line, span, message }: Mistake) -> Self {
        Error::new(ErrorKind::InvalidRule, format!("{message}\n{}", pointing_at(&line, span)))
    }
}

/// One operand or modifier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Term {
    pub token: Token,
    /// Where `$name` or `_` is in the token's text.
    pub hole: Option<Range<usize>>,
}

impl Term {
    /// The text before the hole, the hole, and the text after it.
    pub fn around(&self) -> Option<(&str, &str, &str)> {
        let text = &self.token.text;
        let hole = self.hole.clone()?;
        Some((&text[..hole.start], &text[hole.clone()], &text[hole.end..]))
    }

    pub fn capture(&self) -> Option<&str> {
        self.around().map(|(_, name, _)| name).filter(|name| *name != "_")
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub source: String,
    /// In lower case. A pair has both, joined by ` :: `.
    pub mnemonic: Token,
    pub terms: Vec<Term>,
    pub gcn: OpcodeSet,
    pub is_terascale: bool,
}

/// In a text of one line `;` separates instructions. In a longer one it starts a comment, as it does
/// in assembly.
pub(super) fn parse_all(text: &str) -> Result<Vec<Line>, Mistake> {
    let text = text.trim_start_matches('\u{feff}');
    let separator = if text.contains('\n') { '\n' } else { ';' };
    let code = |line: &str| {
        line.split('#')
            .next()
            .unwrap_or_default()
            .split("//")
            .next()
            .unwrap_or_default()
            .trim()
            .to_owned()
    };
    let whole = if separator == ';' { code(text) } else { text.into() };
    let lines: Vec<Line> = whole
        .split(separator)
        .filter_map(|line| Line::parse(code(line)).transpose())
        .collect::<Result<_, _>>()?;
    lines.iter().try_for_each(Line::check_comment)?;
    let Some(first) = lines.first() else {
        return Err(Mistake {
            line: text.trim().into(),
            span: 0..0,
            message: "there is no instruction here; to remove one, write `s_nop 0`".into(),
        });
    };
    match lines.iter().find(|line| lines.len() > 1 && (line.gcn.is_empty() || first.gcn.is_empty()))
    {
        Some(line) => {
            Err(line.mistake(&line.mnemonic.span, "sequences are for GCN and later, not TeraScale"))
        }
        None => Ok(lines),
    }
}

impl Line {
    fn parse(source: String) -> Result<Option<Self>, Mistake> {
        let Some((mnemonic, tokens)) = tokens::instruction(&source) else { return Ok(None) };
        let glob = &mnemonic.text;
        let is_terascale = !(glob.starts_with("v_") || glob.starts_with("s_"))
            && terascale::mnemonics().any(caseless_glob(glob));
        let mut line =
            Self { gcn: OpcodeSet::named(glob), is_terascale, source, mnemonic, terms: Vec::new() };
        if line.gcn.is_empty() && !is_terascale {
            let name = &line.source[line.mnemonic.span.clone()];
            let advice = suggestion(name, gcn::mnemonics(name).chain(terascale::mnemonics()));
            return Err(line.mistake(
                &line.mnemonic.span,
                format!("`{}` is no instruction of any GPU{advice}", Text::new(name.as_bytes())),
            ));
        }
        line.terms = tokens
            .into_iter()
            .filter(|token| token.text != "::")
            .map(|token| line.term(token))
            .collect::<Result<_, _>>()?;
        let words: Vec<_> =
            line.terms.iter().map(|term| (term.token.text.as_str(), term.hole.is_some())).collect();
        match if words.is_empty() || is_terascale { Ok(()) } else { line.gcn.check_shape(&words) } {
            Ok(()) => Ok(Some(line)),
            Err(index) => Err(match line.terms.get(index) {
                Some(term) if term.token.text.starts_with('.') => line.mistake(
                    &term.token.span,
                    "labels are only in listings; write `_`, or the branch's offset in words",
                ),
                Some(term) => line.mistake(
                    &term.token.span,
                    "this instruction takes no such operand or modifier",
                ),
                None => line.mistake(
                    &(line.source.len()..line.source.len()),
                    "an operand is missing; write `_` for any, or leave all of them out",
                ),
            }),
        }
    }

    /// An instruction after a `;` may have been meant as the next one.
    fn check_comment(&self) -> Result<(), Mistake> {
        let Some((code, comment)) = self.source.split_once(';') else { return Ok(()) };
        match Self::parse(comment.trim().into()) {
            Ok(Some(line)) if !line.is_terascale && !line.mnemonic.text.starts_with(['*', '?']) => Err(self.mistake(
                &(code.len()..self.source.len()),
                "in a text of several lines `;` starts a comment; give this instruction its own line, or start the comment with `//`",
            )),
            _ => Ok(()),
        }
    }

    fn term(&self, token: Token) -> Result<Term, Mistake> {
        let text = &token.text;
        let is_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let word_end = |start: usize| {
            text[start..]
                .find(|character| !is_word(character))
                .map_or(text.len(), |length| start + length)
        };
        let captures = text.match_indices('$').map(|(at, _)| at..word_end(at + 1));
        let anys = text.match_indices('_').map(|(at, _)| at..word_end(at)).filter(|hole| {
            hole.len() == 1 && !text[..hole.start].ends_with(|c| is_word(c) || c == '$')
        });
        match &captures.chain(anys).collect::<Vec<_>>()[..] {
            [hole] if &text[hole.clone()] == "$" => {
                Err(self.mistake(&token.span, "a capture needs a name, such as `$a`"))
            }
            holes @ ([] | [_]) => Ok(Term { hole: holes.first().cloned(), token }),
            _ => Err(self
                .mistake(&token.span, "an operand can hold only one capture; capture all of it")),
        }
    }

    pub fn mistake(&self, span: &Range<usize>, message: impl Into<String>) -> Mistake {
        Mistake { line: self.source.clone(), span: span.clone(), message: message.into() }
    }

    /// Without its comment and spare blanks, and in the letter case of a listing.
    pub fn plain(&self) -> String {
        let text = self
            .source
            .split(';')
            .next()
            .unwrap_or_default()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        if self.is_terascale { text.to_uppercase() } else { text.to_lowercase() }
    }

    /// Whether it is a mnemonic alone.
    pub fn is_bare(&self) -> bool {
        self.terms.is_empty()
    }
}

//! The lines of a pattern or a replacement, which are assembly with captures.

use std::ops::Range;

use super::mistake::{Mistake, Problem, SourceLine};
use super::term::{Sets, Term};
use crate::isa::gcn::tokens::{self, JOIN, Token};
use crate::isa::gcn::{self, OpcodeSet, RuleWord};
use crate::isa::terascale;
use crate::selection::caseless_glob;
use crate::text::suggestion;

const BYTE_ORDER_MARK: char = '\u{feff}';
const WILDCARDS: [char; 2] = ['*', '?'];
/// In a replacement, the matched instructions.
pub(super) const WHOLE_MATCH: &str = "$&";

#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub(super) source: SourceLine,
    /// In lower case. A pair has both, joined by ` :: `.
    pub mnemonic: Token,
    pub terms: Vec<Term>,
    /// How many terms come before a pair's `::`.
    pub(super) join: Option<usize>,
    pub gcn: OpcodeSet,
    pub is_terascale: bool,
}

/// The statements of one side of a rule. In a text of one line `;` separates them. In a longer one it
/// starts a comment, as it does in assembly.
pub(super) fn statements(text: &str) -> Vec<SourceLine> {
    let body = text.trim_start_matches(BYTE_ORDER_MARK);
    let (code, separator) =
        if body.contains('\n') { (body, '\n') } else { (without_comment(body), ';') };
    let mut statements = Vec::new();
    let mut start = text.len() - body.len();
    for piece in code.split(separator) {
        statements.push(trimmed(without_comment(piece), start));
        start += piece.len() + separator.len_utf8();
    }
    statements
}

/// Checks what must hold of all the lines of one side, whose text is `text`.
pub(super) fn check_side(lines: &[Line], text: &str) -> Result<(), Mistake> {
    for line in lines {
        check_comment(&line.source)?;
    }
    if lines.is_empty() {
        let body = text.trim_start_matches(BYTE_ORDER_MARK);
        return Err(trimmed(body, text.len() - body.len()).mistake(0..0, Problem::Empty));
    }
    if lines.len() > 1
        && let Some(line) = lines.iter().find(|line| line.gcn.is_empty())
    {
        return Err(line.mistake_in_mnemonic(Problem::TeraScaleSequence));
    }
    Ok(())
}

/// An instruction after a `;` may have been meant as the next one.
pub(super) fn check_comment(source: &SourceLine) -> Result<(), Mistake> {
    let Some((code, comment)) = source.text.split_once(';') else { return Ok(()) };
    let is_instruction = match Line::parse(trimmed(comment, 0)) {
        Ok(Some(line)) => !line.is_terascale && !line.mnemonic.text.starts_with(WILDCARDS),
        _ => comment.trim() == WHOLE_MATCH,
    };
    if is_instruction {
        return Err(source.mistake(code.len()..source.text.len(), Problem::InstructionInComment));
    }
    Ok(())
}

impl SourceLine {
    /// Its text, without any comment after a `;`.
    pub(super) fn code(&self) -> &str {
        self.text.split(';').next().unwrap_or_default()
    }

    /// The line that is these bytes of this one.
    pub(super) fn part(&self, range: Range<usize>) -> Self {
        trimmed(&self.text[range.clone()], self.start + range.start)
    }
}

/// Whether a term of one of the lines has a capture of this name.
pub(super) fn any_captures(lines: &[Line], name: &str) -> bool {
    lines.iter().flat_map(|line| &line.terms).any(|term| term.capture() == Some(name))
}

/// What comes before any `#` or `//`.
fn without_comment(text: &str) -> &str {
    let starts = [text.find('#'), text.find("//")];
    &text[..starts.into_iter().flatten().min().unwrap_or(text.len())]
}

/// The line that is `text` without its blanks. `start` is where `text` is in the whole.
fn trimmed(text: &str, start: usize) -> SourceLine {
    let text = text.trim_end();
    let line = text.trim_start();
    SourceLine { text: line.to_owned(), start: start + text.len() - line.len() }
}

fn names_terascale(glob: &str) -> bool {
    // TeraScale's mnemonics never start as GCN's commonest do, which saves a search.
    let is_gcn = glob.starts_with("v_") || glob.starts_with("s_");
    !is_gcn && terascale::mnemonics().any(caseless_glob(glob))
}

impl Line {
    /// `None` if it has no instruction.
    pub(super) fn parse(source: SourceLine) -> Result<Option<Self>, Mistake> {
        let Some((mnemonic, tokens)) = tokens::instruction(&source.text) else { return Ok(None) };
        let mut line = Self {
            gcn: OpcodeSet::named(&mnemonic.text),
            is_terascale: names_terascale(&mnemonic.text),
            source,
            mnemonic,
            terms: Vec::new(),
            join: None,
        };
        if line.gcn.is_empty() && !line.is_terascale {
            let name = &line.source.text[line.mnemonic.span.clone()];
            let advice = suggestion(name, gcn::mnemonics(name).chain(terascale::mnemonics()));
            let problem = Problem::UnknownMnemonic { mnemonic: name.into(), advice };
            return Err(line.mistake_in_mnemonic(problem));
        }
        let sets = if line.is_terascale { Sets::TeraScaleToo } else { Sets::GcnOnly };
        for token in tokens {
            if token.text == JOIN {
                line.join = line.join.or(Some(line.terms.len()));
                continue;
            }
            let span = token.span.clone();
            let term = Term::parse(token, sets).map_err(|problem| line.mistake(span, problem))?;
            line.terms.push(term);
        }
        if !line.is_bare() && !line.is_terascale {
            line.check_shape()?;
        }
        Ok(Some(line))
    }

    /// Checks that some GCN instruction of this name has such operands and modifiers.
    fn check_shape(&self) -> Result<(), Mistake> {
        let mut words = Vec::new();
        for term in &self.terms {
            words.push(RuleWord { text: &term.token.text, has_hole: !term.is_fixed() });
        }
        let Some(index) = self.gcn.first_wrong_word(&words) else { return Ok(()) };
        let Some(term) = self.terms.get(index) else {
            let end = self.source.text.len();
            return Err(self.mistake(end..end, Problem::MissingOperand));
        };
        Err(self.mistake(term.token.span.clone(), Problem::UnexpectedTerm))
    }

    pub(super) fn mistake(&self, span: Range<usize>, problem: Problem) -> Mistake {
        self.source.mistake(span, problem)
    }

    pub(super) fn mistake_in_mnemonic(&self, problem: Problem) -> Mistake {
        self.mistake(self.mnemonic.span.clone(), problem)
    }

    /// Without its comment and spare blanks, and in the letter case of a listing.
    pub(super) fn plain(&self) -> String {
        let text = self.source.code().split_whitespace().collect::<Vec<_>>().join(" ");
        if self.is_terascale { text.to_uppercase() } else { text.to_lowercase() }
    }

    /// Whether it is a mnemonic alone.
    pub fn is_bare(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether it names both halves of a VOPD pair.
    pub(super) fn is_pair(&self) -> bool {
        self.mnemonic.text.contains(JOIN)
    }

    pub(super) fn has_wildcard(&self) -> bool {
        self.mnemonic.text.contains(WILDCARDS)
    }
}

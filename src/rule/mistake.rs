//! What can be wrong with the text of a rule.

use std::ops::Range;

use crate::error::{Error, ErrorKind};
use crate::isa::gcn::SyntaxFault;
use crate::isa::terascale::DifferentOperands;
use crate::text::{Text, pointing_at};

/// One line of a pattern or a replacement, without the blanks around it.
#[derive(Clone, Debug)]
pub(crate) struct SourceLine {
    pub text: String,
    /// Where it starts in the text of its side of the rule.
    pub start: usize,
}

impl SourceLine {
    pub fn mistake(&self, span: Range<usize>, problem: Problem) -> Mistake {
        Mistake { line: self.clone(), span, problem }
    }
}

/// A mistake in a rule, and where it is.
#[derive(Clone, Debug)]
pub(crate) struct Mistake {
    pub line: SourceLine,
    /// The bytes of the line that are at fault.
    pub span: Range<usize>,
    pub problem: Problem,
}

impl From<Mistake> for Error {
    fn from(mistake: Mistake) -> Self {
        let pointer = pointing_at(&mistake.line.text, mistake.span);
        Error::new(ErrorKind::InvalidRule, format!("{}\n{pointer}", mistake.problem))
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("there is no instruction here; to remove one, write `s_nop 0`")]
    Empty,
    #[error("sequences are for GCN and later, not TeraScale")]
    TeraScaleSequence,
    #[error("`{}` is no instruction of any GPU{advice}", Text::new(.mnemonic.as_bytes()))]
    UnknownMnemonic { mnemonic: String, advice: String },
    #[error(
        "labels are only in listings and replacements; write `_`, or the branch's offset in words"
    )]
    Label,
    #[error(
        "a temporary belongs in a replacement; in a pattern, capture the register with `$name`"
    )]
    TemporaryInPattern,
    #[error("this instruction takes no such operand or modifier")]
    UnexpectedTerm,
    #[error("an operand is missing; write `_` for any, or leave all of them out")]
    MissingOperand,
    #[error(
        "in a text of several lines `;` starts a comment; give this instruction its own line, or start the comment with `//`"
    )]
    InstructionInComment,
    #[error("a capture needs a name, such as `$a`")]
    NamelessCapture,
    #[error("an operand can hold only one capture; capture all of it")]
    SeveralCaptures,

    #[error("a condition is `$a == $b`, `$a != $b` or `dead($a)`, and commas separate them")]
    NotACondition,
    #[error("this is no register or number; a capture starts with `$`")]
    NotAnOperand,
    #[error("`dead` is for GCN and later, not TeraScale")]
    TeraScaleLiveness,

    #[error("a temporary is written as `%v0`, `%s0`, `%v[0:1]` or `%s[0:1]`")]
    NotATemporary,
    #[error("`$&` is the whole match, so it stands alone in the place of an instruction")]
    WholeMatchNotAlone,
    #[error(
        "the replacement defines no such label; put it before an instruction, as in `.Lagain:`"
    )]
    UndefinedLabel,
    #[error("the replacement has defined this label already")]
    RepeatedLabel,
    #[error("only a branch takes a label, as its last operand")]
    MisplacedLabel,
    #[error("TeraScale code keeps its size, so `$&`, labels and temporaries are for GCN and later")]
    TeraScaleGrowth,
    #[error("a replacement must name one instruction")]
    WildcardInReplacement,
    #[error("the two sides are for different instruction sets")]
    MixedInstructionSets,
    #[error("the pattern does not capture this")]
    NotCaptured,
    #[error("a replacement cannot have `_`; capture the operand with `$name`")]
    BlankInReplacement,
    #[error("this needs its operands; a mnemonic alone can only replace one instruction")]
    NeedsOperands,
    #[error(transparent)]
    DoesNotAssemble(SyntaxFault),

    #[error("of TeraScale's instructions, only the ALU ones can be rewritten")]
    PatternNotAlu,
    #[error("of TeraScale's instructions, only the ALU ones can be rewritten")]
    ReplacementNotAlu,
    #[error("the two sides need the same operands: {0}")]
    OtherOperands(DifferentOperands),
    #[error(
        "on TeraScale a replacement keeps the destination and modifiers, and can only reorder the sources"
    )]
    NotAReordering,
    #[error("a replacement for an LDS instruction keeps its sources and modifiers")]
    ChangesLdsOperands,
}

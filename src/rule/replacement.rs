//! Replacements, and what is checked of them before any code is seen.

use super::line::{self, Line, WHOLE_MATCH};
use super::mistake::{Mistake, Problem, SourceLine};
use super::pattern::Pattern;
use super::temporaries::{self, Temporaries};
use super::term::{self, Term};
use crate::isa::Register;
use crate::isa::gcn::{Inst, Machine, SyntaxError, tokens};

#[derive(Clone, Debug, Default)]
pub(crate) struct Replacement {
    /// In the place of `$&`, it has the lines of the pattern.
    pub(super) lines: Vec<Line>,
    /// For each line that `$&` stands for, its position in the pattern.
    pub(super) originals: Vec<Option<usize>>,
    labels: Vec<Label>,
    pub temporaries: Temporaries,
    /// Whether it is a mnemonic alone, for a pattern of one instruction.
    pub(super) keeps_operands: bool,
}

#[derive(Clone, Debug)]
struct Label {
    /// In lower case, with its dot.
    name: String,
    /// That of the line after it.
    position: usize,
}

impl Replacement {
    pub(super) fn parse(text: &str, pattern: &Pattern) -> Result<Self, Mistake> {
        let mut replacement = Self::default();
        for statement in line::statements(text) {
            let rest = replacement.take_labels(statement, pattern)?;
            replacement.add_statement(rest, pattern)?;
        }
        line::check_side(&replacement.lines, text)?;
        replacement.keeps_operands = pattern.lines.len() == 1
            && !replacement.has_more_than_lines()
            && matches!(&replacement.lines[..], [line] if lacks_operands(line));
        for line in replacement.own_lines() {
            replacement.check_line(line, pattern)?;
        }
        let terms = replacement.own_lines().flat_map(|line| &line.terms);
        replacement.temporaries = Temporaries::of(terms.flat_map(Term::temporaries));
        Ok(replacement)
    }

    /// Defines the labels that a statement starts with, and gives the rest of it.
    fn take_labels(
        &mut self,
        mut statement: SourceLine,
        pattern: &Pattern,
    ) -> Result<SourceLine, Mistake> {
        while let Some((name, _)) = statement.text.split_once(':')
            && term::is_label(name)
        {
            check_is_for_gcn(&statement, pattern)?;
            let name = name.to_ascii_lowercase();
            if self.position_of_label(&name).is_some() {
                return Err(statement.mistake(0..name.len(), Problem::RepeatedLabel));
            }
            statement = statement.part(name.len() + ':'.len_utf8()..statement.text.len());
            line::check_comment(&statement)?;
            self.labels.push(Label { name, position: self.lines.len() });
        }
        Ok(statement)
    }

    fn add_statement(&mut self, statement: SourceLine, pattern: &Pattern) -> Result<(), Mistake> {
        let words = tokens::split(&statement.text);
        let Some(whole) = words.iter().find(|word| word.text.contains(WHOLE_MATCH)) else {
            self.lines.extend(Line::parse(statement)?);
            self.originals.resize(self.lines.len(), None);
            return Ok(());
        };
        if words.len() > 1 || whole.text != WHOLE_MATCH {
            return Err(statement.mistake(whole.span.clone(), Problem::WholeMatchNotAlone));
        }
        check_is_for_gcn(&statement, pattern)?;
        line::check_comment(&statement)?;
        self.lines.extend_from_slice(&pattern.lines);
        self.originals.extend((0..pattern.lines.len()).map(Some));
        Ok(())
    }

    fn check_line(&self, line: &Line, pattern: &Pattern) -> Result<(), Mistake> {
        check_mnemonic(line, pattern)?;
        check_holes(line, pattern)?;
        self.check_labels(line)?;
        if lacks_operands(line) && !self.keeps_operands {
            return Err(line.mistake_in_mnemonic(Problem::NeedsOperands));
        }
        let has_no_capture = !line.is_bare() && line.terms.iter().all(|term| term.hole.is_none());
        if has_no_capture && !line.is_terascale {
            check_assembles(line)?;
        }
        Ok(())
    }

    fn check_labels(&self, line: &Line) -> Result<(), Mistake> {
        for (index, term) in line.terms.iter().enumerate() {
            if !term.is_label() {
                continue;
            }
            let span = term.token.span.clone();
            if index + 1 != line.terms.len() {
                return Err(line.mistake(span, Problem::MisplacedLabel));
            }
            if self.position_of_label(&term.token.text).is_none() {
                return Err(line.mistake(span, Problem::UndefinedLabel));
            }
        }
        Ok(())
    }

    /// The lines that `$&` does not stand for.
    fn own_lines(&self) -> impl Iterator<Item = &Line> {
        let all = self.lines.iter().zip(&self.originals);
        all.filter(|(_, original)| original.is_none()).map(|(line, _)| line)
    }

    /// Whether it has `$&`.
    pub fn keeps_match(&self) -> bool {
        self.originals.iter().any(Option::is_some)
    }

    /// Whether it has `$&` or a label.
    pub(super) fn has_more_than_lines(&self) -> bool {
        self.keeps_match() || !self.labels.is_empty()
    }

    pub(super) fn position_of_label(&self, name: &str) -> Option<usize> {
        Some(self.labels.iter().find(|label| label.name == name)?.position)
    }

    /// The registers that it names by number, which no temporary may be.
    pub fn spelled_registers(&self) -> impl Iterator<Item = Register> {
        self.own_lines().flat_map(|line| &line.terms).filter_map(Term::spelled_register)
    }

    pub(super) fn on_one_line(&self) -> String {
        let mut statements = Vec::new();
        for position in 0..=self.lines.len() {
            let mut words = Vec::new();
            for label in self.labels.iter().filter(|label| label.position == position) {
                words.push(format!("{}:", label.name));
            }
            match self.originals.get(position) {
                Some(None) => words.push(self.lines[position].plain()),
                Some(Some(0)) => words.push(WHOLE_MATCH.into()),
                _ => {}
            }
            if !words.is_empty() {
                statements.push(words.join(" "));
            }
        }
        statements.join("; ")
    }
}

fn check_is_for_gcn(statement: &SourceLine, pattern: &Pattern) -> Result<(), Mistake> {
    if pattern.lines[0].gcn.is_empty() {
        return Err(statement.mistake(0..statement.text.len(), Problem::TeraScaleGrowth));
    }
    Ok(())
}

/// Whether it is a mnemonic alone, which is no instruction.
fn lacks_operands(line: &Line) -> bool {
    line.is_bare() && (line.is_terascale || line.gcn.needs_operands())
}

fn check_mnemonic(line: &Line, pattern: &Pattern) -> Result<(), Mistake> {
    if line.has_wildcard() {
        return Err(line.mistake_in_mnemonic(Problem::WildcardInReplacement));
    }
    let sought = &pattern.lines[0];
    let is_same_set = if line.is_terascale { sought.is_terascale } else { !sought.gcn.is_empty() };
    if is_same_set { Ok(()) } else { Err(line.mistake_in_mnemonic(Problem::MixedInstructionSets)) }
}

/// Each hole must be one of the pattern's captures.
fn check_holes(line: &Line, pattern: &Pattern) -> Result<(), Mistake> {
    for term in line.terms.iter().filter(|term| term.hole.is_some()) {
        let problem = match term.capture() {
            Some(name) if line::any_captures(&pattern.lines, name) => continue,
            Some(_) => Problem::NotCaptured,
            None => Problem::BlankInReplacement,
        };
        return Err(line.mistake(term.token.span.clone(), problem));
    }
    Ok(())
}

/// A line with no capture is much the same at every site, so some GPU must take it.
fn check_assembles(line: &Line) -> Result<(), Mistake> {
    let text = with_stand_ins(line);
    let label = line.terms.iter().find(|term| term.is_label());
    let mut furthest: Option<SyntaxError> = None;
    for machine in Machine::all().flat_map(Machine::in_each_wave) {
        if !line.gcn.exists_on(machine) {
            continue;
        }
        let error = match (Inst::parse(&text, machine), label) {
            (Ok(inst), Some(label)) if inst.branch_distance().is_none() => {
                return Err(line.mistake(label.token.span.clone(), Problem::MisplacedLabel));
            }
            (Ok(_), _) => return Ok(()),
            (Err(error), _) => error,
        };
        if furthest.as_ref().is_none_or(|best| error.span.start > best.span.start) {
            furthest = Some(error);
        }
    }
    match furthest {
        Some(SyntaxError { mut span, fault }) => {
            // A stand-in is shorter than its temporary.
            if let Some(term) = line.terms.iter().find(|term| term.token.span.start == span.start) {
                span.end = span.end.max(term.token.span.end);
            }
            Err(line.mistake(span, Problem::DoesNotAssemble(fault)))
        }
        None => Ok(()),
    }
}

/// The line with a register for each temporary and an offset for each label, each as long as what it
/// stands for, so that an error points at the right word.
fn with_stand_ins(line: &Line) -> String {
    let mut text = line.source.text.clone();
    for term in &line.terms {
        let span = term.token.span.clone();
        let stand_in = if term.is_label() {
            "0".into()
        } else {
            text[span.clone()].replace(temporaries::MARK, "")
        };
        let blanks = " ".repeat(span.len() - stand_in.len());
        text.replace_range(span, &(stand_in + &blanks));
    }
    text
}

//! Dividing a text into its functions and descriptors. No instruction is read yet.

use std::collections::{BTreeMap, HashSet};

use super::expression::{Definitions, Expression, read_name};
use crate::assembly::print::TARGET_COMMENT;
use crate::assembly::source::{Source, Span};
use crate::container::relabel;
use crate::error::Result;
use crate::target::Target;
use crate::text::{Text, suggestion};

#[derive(Clone, Debug)]
pub(super) enum Statement {
    Label {
        name: String,
        span: Span,
    },
    Instruction(Span),
    /// `.byte` and its like: numbers of so many bytes each.
    Numbers {
        size: usize,
        operands: Span,
    },
    Fill(Span),
    Align(Span),
    Reloc(Span),
}

/// The lines between `.amdhsa_kernel` and its end.
#[derive(Debug)]
pub(super) struct Block {
    pub opening: Span,
    pub lines: Vec<Span>,
}

#[derive(Debug)]
pub(in crate::assembly) struct Outline<'s> {
    pub source: &'s Source,
    /// What the text says that it is for.
    pub target: Option<Target>,
    /// The statements of each function, by its name.
    pub(super) functions: BTreeMap<String, Vec<Statement>>,
    /// All the statements of a text that declares no function.
    pub(super) bare: Option<Vec<Statement>>,
    pub(super) blocks: BTreeMap<String, Block>,
    pub(super) definitions: Definitions,
}

#[derive(Clone, Copy, Debug)]
enum Meaning {
    Numbers(usize),
    Fill,
    Align,
    Reloc,
    Set,
    Target,
    OpensBlock,
    EndsFunction,
    /// It describes a symbol or the source, which stay as the file has them.
    Ignored,
}

const DIRECTIVES: &[(&str, Meaning)] = &[
    (".byte", Meaning::Numbers(1)),
    (".short", Meaning::Numbers(2)),
    (".long", Meaning::Numbers(4)),
    (".quad", Meaning::Numbers(8)),
    (".fill", Meaning::Fill),
    (".p2align", Meaning::Align),
    (".reloc", Meaning::Reloc),
    (".set", Meaning::Set),
    (".amdgcn_target", Meaning::Target),
    (".amdhsa_kernel", Meaning::OpensBlock),
    (".size", Meaning::EndsFunction),
    (".section", Meaning::EndsFunction),
    (".rodata", Meaning::EndsFunction),
    (".text", Meaning::Ignored),
    (".type", Meaning::Ignored),
    (".globl", Meaning::Ignored),
    (".global", Meaning::Ignored),
    (".protected", Meaning::Ignored),
    (".hidden", Meaning::Ignored),
    (".weak", Meaning::Ignored),
    (".amdhsa_code_object_version", Meaning::Ignored),
];

const BLOCK_END: &str = ".end_amdhsa_kernel";

impl<'s> Outline<'s> {
    pub fn read(source: &'s Source) -> Result<Self> {
        let declared = declared_functions(source);
        let outline = Self {
            source,
            target: commented_target(source),
            functions: BTreeMap::new(),
            bare: declared.is_empty().then(Vec::new),
            blocks: BTreeMap::new(),
            definitions: Definitions::new(),
        };
        let mut reader = Reader { outline, declared, function: None, block: None };
        for line in source.lines().filter(|line| !line.is_empty()) {
            reader.line(line)?;
        }
        if let Some((_, block)) = reader.block {
            return Err(source.mistake(&block.opening, format!("this block has no `{BLOCK_END}`")));
        }
        Ok(reader.outline)
    }

    /// The names of its functions, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.functions.keys().map(String::as_str)
    }

    /// Whether it is only instructions, which may be for any function.
    pub fn is_bare(&self) -> bool {
        self.bare.is_some()
    }
}

fn commented_target(source: &Source) -> Option<Target> {
    let first = source.text.trim_start().lines().next()?;
    let (start, target) = first.split_at_checked(TARGET_COMMENT.len())?;
    if start.eq_ignore_ascii_case(TARGET_COMMENT) { target.parse().ok() } else { None }
}

/// The names that `.type` makes functions of, or that have a descriptor.
fn declared_functions(source: &Source) -> HashSet<&str> {
    let mut declared = HashSet::new();
    for line in source.lines().filter(|line| source.code_in(line).starts_with('.')) {
        let (directive, operands) = source.split_word(&line);
        let directive = source.code_in(&directive).to_ascii_lowercase();
        let operands = source.code_in(&operands);
        let is_type = directive == ".type" && operands.to_ascii_lowercase().ends_with("function");
        if is_type || directive == ".amdhsa_kernel" {
            declared.extend(read_name(operands).map(|(name, _)| name));
        }
    }
    declared
}

struct Reader<'s> {
    outline: Outline<'s>,
    declared: HashSet<&'s str>,
    /// The name of the function that is open.
    function: Option<&'s str>,
    block: Option<(&'s str, Block)>,
}

impl<'s> Reader<'s> {
    fn line(&mut self, mut line: Span) -> Result<()> {
        let source = self.outline.source;
        if let Some((name, mut block)) = self.block.take() {
            if source.code_in(&line).eq_ignore_ascii_case(BLOCK_END) {
                self.outline.blocks.insert(name.into(), block);
            } else {
                block.lines.push(line);
                self.block = Some((name, block));
            }
            return Ok(());
        }
        while let Some((name, length)) = label_at(source.code_in(&line)) {
            self.label(name, line.start..line.start + length)?;
            line = source.trimmed(line.start + length..line.end);
        }
        if source.code_in(&line).starts_with('.') {
            self.directive(&line)
        } else if line.is_empty() {
            Ok(())
        } else {
            self.add(Statement::Instruction(line.clone()), &line)
        }
    }

    fn label(&mut self, name: &'s str, span: Span) -> Result<()> {
        if self.declared.contains(name) {
            self.function = Some(name);
            if self.outline.functions.insert(name.into(), Vec::new()).is_some() {
                return Err(self.outline.source.mistake(&span, "the text has this function twice"));
            }
        } else if let Some(statements) = self.statements() {
            statements.push(Statement::Label { name: name.into(), span });
        }
        Ok(())
    }

    /// Those of the function that is open.
    fn statements(&mut self) -> Option<&mut Vec<Statement>> {
        match self.function {
            Some(name) => self.outline.functions.get_mut(name),
            None => self.outline.bare.as_mut(),
        }
    }

    fn add(&mut self, statement: Statement, line: &Span) -> Result<()> {
        let source = self.outline.source;
        let Some(statements) = self.statements() else {
            let message = "this is in no function, and only functions are replaced; move it between a function's label and its `.size`";
            return Err(source.mistake(line, message));
        };
        statements.push(statement);
        Ok(())
    }

    fn directive(&mut self, line: &Span) -> Result<()> {
        let source = self.outline.source;
        let (word, operands) = source.split_word(line);
        match meaning_of(source, &word)? {
            Meaning::Numbers(size) => self.add(Statement::Numbers { size, operands }, line)?,
            Meaning::Fill => self.add(Statement::Fill(operands), line)?,
            Meaning::Reloc => self.add(Statement::Reloc(operands), line)?,
            Meaning::Align => {
                // A function keeps the alignment that it has in the file.
                if let Some(statements) = self.statements() {
                    statements.push(Statement::Align(operands));
                }
            }
            Meaning::Set => self.define(&operands)?,
            Meaning::Target => {
                let name = source.code_in(&operands).trim_matches('"');
                let unknown = || source.mistake(&operands, "this names no GPU that is known");
                self.outline.target =
                    Some(relabel::target_in(name.as_bytes()).ok_or_else(unknown)?);
            }
            Meaning::OpensBlock => self.open_block(line, &operands)?,
            Meaning::EndsFunction => self.function = None,
            Meaning::Ignored => {}
        }
        Ok(())
    }

    fn open_block(&mut self, line: &Span, operands: &Span) -> Result<()> {
        let source = self.outline.source;
        let name = name_in(source, operands)?;
        if self.outline.blocks.contains_key(name) {
            return Err(source.mistake(operands, "the text has this descriptor twice"));
        }
        self.block = Some((name, Block { opening: line.clone(), lines: Vec::new() }));
        Ok(())
    }

    fn define(&mut self, operands: &Span) -> Result<()> {
        let source = self.outline.source;
        let [name, value] = &source.split(operands)[..] else {
            return Err(source.mistake(operands, "write it as `.set NAME, VALUE`"));
        };
        let definitions = &mut self.outline.definitions;
        let mut value = Expression::parse(source, value, definitions)?;
        if let Some(constant) = value.as_number() {
            value = Expression { constant, ..Expression::default() };
        }
        if value.is_high_half {
            return Err(source.mistake(operands, "write `>>32` where this name is used"));
        }
        if definitions.insert(name_in(source, name)?.into(), value).is_some() {
            return Err(source.mistake(name, "this name is set twice; give each value its own"));
        }
        Ok(())
    }
}

/// The name that is all of `span`.
pub(super) fn name_in<'s>(source: &'s Source, span: &Span) -> Result<&'s str> {
    match read_name(source.code_in(span)) {
        Some((name, length)) if length == span.len() => Ok(name),
        _ => Err(source.mistake(span, "expected one name")),
    }
}

/// The label that `code` starts with, and how many bytes it takes with its colon.
fn label_at(code: &str) -> Option<(&str, usize)> {
    let (name, length) = read_name(code)?;
    let rest = code[length..].trim_start().strip_prefix(':')?;
    // A pair's first half may have no operand.
    if rest.starts_with(':') { None } else { Some((name, code.len() - rest.len())) }
}

fn meaning_of(source: &Source, word: &Span) -> Result<Meaning> {
    let name = source.code_in(word);
    if let Some(&(_, meaning)) = DIRECTIVES.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)) {
        return Ok(meaning);
    }
    let mut advice = suggestion(name, DIRECTIVES.iter().map(|&(own, _)| own));
    if advice.is_empty() {
        advice = "; assemble and link such a text with llvm-mc and ld.lld, and give the result as another build".into();
    }
    let message =
        format!("the directive `{}` is not read here{advice}", Text::new(name.as_bytes()));
    Err(source.mistake(word, message))
}

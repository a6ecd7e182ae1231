//! The statements of one function as bytes.
//!
//! As in llvm-mc, no instruction changes its size for a label's sake. So one pass gives every label its
//! offset, and a second fills in the distances.

use std::collections::HashMap;

use super::expression::{Definitions, Expression, Term};
use super::outline::{Statement, name_in};
use super::relocated::RelocatedFields;
use super::statement::{Parsed, parse_instruction};
use crate::assembly::draft::Symbolic;
use crate::assembly::names::{Meaning, Names};
use crate::assembly::source::{Source, Span};
use crate::container::S_NOP_0;
use crate::error::{Error, Result};
use crate::isa::gcn::{Inst, Machine};
use crate::limits::MOST_ASSEMBLED_PADDING;
use crate::position::Address;
use crate::program::Kernel;
use crate::rewrite::{DistanceField, OutsideLink};
use crate::text::{Text, suggestion};

const WORD: usize = 4;
/// A kernel starts at a multiple of 256 bytes, and nothing keeps more alignment than that.
const MOST_ALIGNMENT_BITS: i64 = 8;

/// What the statements are for.
pub(super) struct Setting<'a> {
    pub source: &'a Source,
    pub definitions: &'a Definitions,
    pub names: &'a Names<'a>,
    pub old: Kernel<'a>,
    pub name: &'a str,
    pub machine: Machine,
}

#[derive(Debug, Default)]
pub(super) struct Assembled {
    pub bytes: Vec<u8>,
    /// The offset and the place in the text of each label.
    pub labels: HashMap<String, (usize, Span)>,
    pub statements: Vec<(usize, Span)>,
    pub symbolic: HashMap<usize, Symbolic>,
    pub instructions: Vec<usize>,
    pub links: Vec<OutsideLink>,
    /// The most that a `.p2align` asks for.
    pub alignment: usize,
}

/// An operand that waits for the labels.
struct Pending {
    offset: usize,
    expression: Expression,
    span: Span,
}

pub(super) fn assemble(
    setting: &Setting<'_>,
    statements: &[Statement],
    relocated: &mut RelocatedFields<'_>,
) -> Result<Assembled> {
    let mut assembler = Assembler {
        setting,
        assembled: Assembled { alignment: WORD, ..Assembled::default() },
        pending: Vec::new(),
        padding_left: setting.old.code().len() + MOST_ASSEMBLED_PADDING,
    };
    for statement in statements {
        assembler.add(statement)?;
    }
    for statement in statements {
        if let Statement::Reloc(operands) = statement {
            assembler.add_relocation(operands)?;
        }
    }
    for pending in std::mem::take(&mut assembler.pending) {
        assembler.fill_in(&pending, relocated)?;
    }
    Ok(assembler.assembled)
}

struct Assembler<'a> {
    setting: &'a Setting<'a>,
    assembled: Assembled,
    pending: Vec<Pending>,
    /// How many more bytes `.fill` and `.p2align` may add.
    padding_left: usize,
}

/// The terms of an expression, sorted into those of the function and one from outside it.
#[derive(Default)]
struct Terms<'e> {
    /// The offsets of the labels that are added.
    added: Vec<usize>,
    subtracted: Vec<usize>,
    symbol: Option<&'e Term>,
}

impl Assembler<'_> {
    fn mistake(&self, span: &Span, message: impl std::fmt::Display) -> Error {
        self.setting.source.mistake(span, message)
    }

    fn number(&self, span: &Span, least: i64, most: i64) -> Result<i64> {
        Expression::number(self.setting.source, span, self.setting.definitions, least..=most)
    }

    fn push(&mut self, bytes: &[u8], span: &Span) {
        if !bytes.is_empty() {
            self.assembled.statements.push((self.assembled.bytes.len(), span.clone()));
            self.assembled.bytes.extend_from_slice(bytes);
        }
    }

    fn add(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Label { name, span } => self.add_label(name, span),
            Statement::Instruction(line) => self.add_instruction(line),
            Statement::Numbers { size, operands } => {
                for operand in self.setting.source.split(operands) {
                    self.push(&self.bytes_of(&operand, *size)?, &operand);
                }
                Ok(())
            }
            Statement::Fill(operands) => self.add_fill(operands),
            Statement::Align(operands) => self.add_alignment(operands),
            Statement::Reloc(_) => Ok(()),
        }
    }

    fn add_label(&mut self, name: &str, span: &Span) -> Result<()> {
        let place = (self.assembled.bytes.len(), span.clone());
        let Some((_, first)) = self.assembled.labels.insert(name.into(), place) else {
            return Ok(());
        };
        let first = self.setting.source.place_of(&first);
        Err(self.mistake(span, format!("this label is at {first} already")))
    }

    fn add_instruction(&mut self, line: &Span) -> Result<()> {
        let Setting { source, machine, definitions, .. } = *self.setting;
        let offset = self.assembled.bytes.len();
        if !offset.is_multiple_of(WORD) {
            return Err(self.mistake(line, "the bytes before this instruction are no whole words"));
        }
        let Parsed { inst, pending } = parse_instruction(source, line, machine, definitions)?;
        if let Some((expression, span)) = pending {
            self.pending.push(Pending { offset, expression, span });
        }
        self.assembled.instructions.push(offset);
        self.push(&inst.bytes()[..inst.size()], line);
        Ok(())
    }

    /// A number of `size` bytes, which may be signed or not.
    fn bytes_of(&self, span: &Span, size: usize) -> Result<Vec<u8>> {
        let unused = i64::BITS - u8::BITS * size as u32;
        let most = i64::try_from(u64::MAX >> unused).unwrap_or(i64::MAX);
        Ok(self.number(span, i64::MIN >> unused, most)?.to_le_bytes()[..size].to_vec())
    }

    fn add_fill(&mut self, operands: &Span) -> Result<()> {
        let [count, size, value] = &self.setting.source.split(operands)[..] else {
            return Err(self.mistake(operands, "write it as `.fill COUNT, SIZE, VALUE`"));
        };
        let count = self.number(count, 0, u32::MAX.into())? as usize;
        let size = self.number(size, 1, WORD as i64)? as usize;
        self.pad(&self.bytes_of(value, size)?, count, operands)
    }

    fn add_alignment(&mut self, operands: &Span) -> Result<()> {
        let alignment = 1 << self.number(operands, 0, MOST_ALIGNMENT_BITS)?;
        self.assembled.alignment = self.assembled.alignment.max(alignment);
        let address = self.setting.old.address().plus(self.assembled.bytes.len()).get() as usize;
        let missing = address.wrapping_neg() % alignment;
        self.pad(&[0], missing % WORD, operands)?;
        self.pad(&S_NOP_0.to_le_bytes(), missing / WORD, operands)
    }

    fn pad(&mut self, bytes: &[u8], count: usize, span: &Span) -> Result<()> {
        let Some(left) = self.padding_left.checked_sub(count.saturating_mul(bytes.len())) else {
            let message = format!(
                "padding may make a function at most {MOST_ASSEMBLED_PADDING} bytes longer than it was"
            );
            return Err(self.mistake(span, message));
        };
        self.padding_left = left;
        self.push(&bytes.repeat(count), span);
        Ok(())
    }

    /// A `.reloc` gives the branch at a label its target.
    fn add_relocation(&mut self, operands: &Span) -> Result<()> {
        let Setting { source, definitions, .. } = *self.setting;
        let usage = "write it as `.reloc LABEL, R_AMDGPU_REL16, TARGET`, for a branch at LABEL";
        let [label, kind, target] = &source.split(operands)[..] else {
            return Err(self.mistake(operands, usage));
        };
        if !source.code_in(kind).eq_ignore_ascii_case("R_AMDGPU_REL16") {
            return Err(self.mistake(kind, usage));
        }
        let offset = self.label_offset(name_in(source, label)?);
        let Some(offset) = offset.filter(|&offset| self.is_branch_at(offset)) else {
            return Err(self.mistake(label, usage));
        };
        let expression = Expression::parse(source, target, definitions)?;
        self.pending.push(Pending { offset, expression, span: target.clone() });
        Ok(())
    }

    fn is_branch_at(&self, offset: usize) -> bool {
        offset < self.assembled.bytes.len() && self.inst_at(offset).branch_distance().is_some()
    }

    fn inst_at(&self, offset: usize) -> Inst {
        Inst::decode(self.setting.machine, &self.assembled.bytes[offset..])
    }

    fn label_offset(&self, name: &str) -> Option<usize> {
        match self.assembled.labels.get(name) {
            Some(&(offset, _)) => Some(offset),
            None if name == self.setting.name => Some(0),
            None => None,
        }
    }

    fn sort_terms<'e>(&self, pending: &'e Pending) -> Result<Terms<'e>> {
        let mut terms = Terms::default();
        for term in &pending.expression.terms {
            let offset =
                if term.name == "." { Some(pending.offset) } else { self.label_offset(&term.name) };
            match offset {
                Some(offset) if term.variant.is_none() && term.is_subtracted => {
                    terms.subtracted.push(offset);
                }
                Some(offset) if term.variant.is_none() => terms.added.push(offset),
                _ if terms.symbol.is_none() && !term.is_subtracted => terms.symbol = Some(term),
                _ => {
                    self.meaning(term)?;
                    let message = "an operand can add one symbol from outside its function, and subtract none";
                    return Err(self.mistake(&term.span, message));
                }
            }
        }
        Ok(terms)
    }

    fn fill_in(&mut self, pending: &Pending, relocated: &mut RelocatedFields<'_>) -> Result<()> {
        let inst = self.inst_at(pending.offset);
        let terms = self.sort_terms(pending)?;
        let labels = [&terms.added[..], &terms.subtracted].concat();
        self.assembled.symbolic.insert(pending.offset, Symbolic { labels });
        let filled = match terms.symbol {
            Some(symbol) => self.with_symbol(&inst, pending, &terms, symbol, relocated)?,
            None => self.with_labels(&inst, pending, &terms)?,
        };
        let size = filled.size();
        self.assembled.bytes[pending.offset..][..size].copy_from_slice(&filled.bytes()[..size]);
        Ok(())
    }

    fn with_labels(&self, inst: &Inst, pending: &Pending, terms: &Terms<'_>) -> Result<Inst> {
        let mut value = pending.expression.constant;
        value = value.wrapping_add(terms.added.iter().sum::<usize>() as i64);
        value = value.wrapping_sub(terms.subtracted.iter().sum::<usize>() as i64);
        let field = field_of(inst, pending, None);
        if field == DistanceField::Branch {
            if terms.added.len() != terms.subtracted.len() + 1 {
                return Err(self.mistake(&pending.span, "a branch goes to one label"));
            }
            value = value.wrapping_sub(pending.offset as i64);
        } else if terms.added.len() != terms.subtracted.len() {
            let message =
                "a label has no fixed address; subtract another, as in `.Ltarget-(.Lpc+4)`";
            return Err(self.mistake(&pending.span, message));
        }
        self.fill(inst, field, value, pending)
    }

    fn with_symbol(
        &mut self,
        inst: &Inst,
        pending: &Pending,
        terms: &Terms<'_>,
        symbol: &Term,
        relocated: &mut RelocatedFields<'_>,
    ) -> Result<Inst> {
        let constant = pending.expression.constant;
        let field = field_of(inst, pending, Some(symbol));
        let reader = terms.subtracted.first().copied();
        let most_subtracted = usize::from(field != DistanceField::Branch);
        let is_bare =
            field != DistanceField::Branch && reader.is_none() && symbol.variant.is_none();
        if !terms.added.is_empty() || terms.subtracted.len() > most_subtracted || is_bare {
            self.meaning(symbol)?;
            let message = "write the distance to a symbol as `SYMBOL@rel32@lo-(.Lpc+4)`, where `.Lpc` is on the `s_getpc_b64`";
            return Err(self.mistake(&pending.span, message));
        }
        if let Some(with_old_bits) = relocated.find(inst, pending.offset, symbol, constant, reader)
        {
            return Ok(with_old_bits);
        }

        // With no label, the distance counts from the field itself.
        let own_field = pending.offset + inst.literal_offset().unwrap_or(0);
        let base = (reader.unwrap_or(own_field) as i64).wrapping_sub(constant);
        if let Some(offset) = self.label_offset(&symbol.name)
            && symbol.variant.is_some_and(|own| !own.is_absolute() && !own.is_through_table())
        {
            return self.fill(inst, field, (offset as i64).wrapping_sub(base), pending);
        }
        let target = self.address_of(symbol)?;
        self.assembled.links.push(OutsideLink { offset: pending.offset, field, base, target });
        let distance = target.distance_from(self.setting.old.address().offset_by(base)) as i64;
        self.fill(inst, field, distance, pending)
    }

    fn meaning(&self, symbol: &Term) -> Result<Meaning> {
        let Setting { names, old, .. } = *self.setting;
        if let Some(meaning) = names.meaning(old, &symbol.name) {
            return Ok(meaning);
        }
        let labels = self.assembled.labels.keys().map(String::as_str);
        let message = format!(
            "`{}` is no register, no label of this function and no symbol of the object{}",
            Text::new(symbol.name.as_bytes()),
            Text::new(suggestion(&symbol.name, labels.chain(names.all())).as_bytes())
        );
        Err(self.mistake(&symbol.span, message))
    }

    fn address_of(&self, symbol: &Term) -> Result<Address> {
        let meaning = self.meaning(symbol)?;
        let address = match (symbol.variant, meaning) {
            (Some(variant), _) if variant.is_through_table() => {
                self.setting.names.table_entry(&symbol.name)
            }
            (Some(variant), _) if variant.is_absolute() => None,
            (_, Meaning::At(address)) => Some(address),
            (_, Meaning::Unlinked) => None,
        };
        address.ok_or_else(|| {
            let message = "this needs a relocation that the object does not have, and none can be added; in a linked object, `@rel32@lo` and `@rel32@hi` reach any of its own symbols";
            self.setting.source.refusal(&symbol.span, message)
        })
    }

    fn fill(&self, inst: &Inst, field: DistanceField, distance: i64, at: &Pending) -> Result<Inst> {
        field.fill(inst, distance).ok_or_else(|| {
            let message = format!(
                "a branch goes a whole number of words, up to 128 KiB, and not {distance} bytes; jump through registers with `s_getpc_b64` and `s_setpc_b64`"
            );
            self.mistake(&at.span, message)
        })
    }
}

fn field_of(inst: &Inst, pending: &Pending, symbol: Option<&Term>) -> DistanceField {
    let variant = symbol.and_then(|symbol| symbol.variant);
    if inst.branch_distance().is_some() {
        DistanceField::Branch
    } else if pending.expression.is_high_half || variant.is_some_and(|own| own.is_high_half()) {
        DistanceField::HighHalf
    } else {
        DistanceField::Literal
    }
}

//! One line of a recipe, and the ways to encode it.
//!
//! A recipe is written as if every source could be anything. An encoding has fewer choices: it may take no
//! literal, or only one scalar value. So a line also says which sources must first be copied to registers.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::term::Term;
use crate::isa::gcn::{
    Argument, Content, Encoding, Extension, Inst, Machine, Number, Operation, Plain, Row, encode,
    tokens,
};
use crate::isa::{Class, Op, Register, RegisterFile};

/// A lowering does not take an instruction's operands or modifiers, or the new GPU lacks what it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Unfit;

pub(super) type Attempt<T = ()> = Result<T, Unfit>;

/// Reads lines for one machine. Lowerings repeat them, so it remembers what it has made.
pub(super) struct Assembler {
    pub machine: Machine,
    rows: RefCell<HashMap<Op, Rc<[&'static Row]>>>,
    encoded: RefCell<HashMap<Box<str>, Inst>>,
}

/// What a line of text has.
pub(super) enum Parsed {
    Blank,
    Encoded(Inst),
    /// Some of its sources must be copied first.
    Unencoded(Line),
}

impl Assembler {
    pub fn new(machine: Machine) -> Self {
        Self { machine, rows: RefCell::default(), encoded: RefCell::default() }
    }

    /// A mnemonic is the name of an [`Op`], and so the same on every GPU.
    pub fn parse(&self, text: &str) -> Attempt<Parsed> {
        let text = text.trim();
        if let Some(&inst) = self.encoded.borrow().get(text) {
            return Ok(Parsed::Encoded(inst));
        }
        let Some((mnemonic, tokens)) = tokens::instruction(text) else { return Ok(Parsed::Blank) };
        let rows = self.rows_of(Op::named(&mnemonic.text).ok_or(Unfit)?);
        if rows.is_empty() {
            return Err(Unfit);
        }
        let arguments = tokens.iter().map(|token| Argument::read(&token.text)).collect();
        let line = Line { machine: self.machine, rows, arguments };
        let Some(inst) = line.encode() else { return Ok(Parsed::Unencoded(line)) };
        self.encoded.borrow_mut().insert(text.into(), inst);
        Ok(Parsed::Encoded(inst))
    }

    pub fn rows_of(&self, op: Op) -> Rc<[&'static Row]> {
        let mut known = self.rows.borrow_mut();
        Rc::clone(
            known.entry(op).or_insert_with(|| Operation::Single(op).rows(self.machine).into()),
        )
    }
}

#[derive(Clone)]
pub(super) struct Line {
    machine: Machine,
    rows: Rc<[&'static Row]>,
    arguments: Vec<Argument>,
}

/// A source that goes through a temporary.
#[derive(Clone, Copy, Debug)]
pub(super) struct Copied {
    /// Its place among the arguments.
    pub place: usize,
    pub source: Term,
    /// The kind of the temporary.
    pub file: RegisterFile,
}

impl Line {
    pub fn encode(&self) -> Option<Inst> {
        let inst = encode(&self.rows, self.machine, &self.arguments).ok()?;
        let picks_parts =
            inst.encoding() == Some(Encoding::Vop3p) || inst.extension() == Some(Extension::Sdwa);
        // Which parts an inline constant has depends on the type of its operand, and on the GPU.
        if picks_parts && self.arguments.iter().any(is_old_constant) {
            return None;
        }
        if inst.constant_bus_values() <= inst.constant_bus_limit() { Some(inst) } else { None }
    }

    /// Has the source at `place` come from `register`, with the modifiers that it had.
    pub fn redirect(&mut self, place: usize, register: Register) {
        let modifiers = self.arguments[place].as_plain().modifiers;
        self.arguments[place] =
            Argument::Plain(Plain { content: Content::Register(register), modifiers });
    }

    /// Every way to copy some sources to registers. Those that need fewer vector registers come first.
    pub fn ways_to_copy(&self) -> Vec<Vec<Copied>> {
        let class = self.rows[0].form().class;
        if !matches!(class, Class::Vector | Class::Transcendental) {
            return Vec::new();
        }
        let mut ways: Vec<Vec<Copied>> = vec![Vec::new()];
        for (place, argument) in self.arguments.iter().enumerate().skip(1) {
            let Some(source) = copyable(argument) else { continue };
            let without_it = ways.clone();
            for file in [RegisterFile::Scalar, RegisterFile::Vector] {
                if file == RegisterFile::Scalar && source.register().is_some() {
                    continue;
                }
                for way in &without_it {
                    ways.push([&way[..], &[Copied { place, source, file }]].concat());
                }
            }
        }
        ways.remove(0);
        ways.sort_by_key(|way| {
            let vectors = way.iter().filter(|copied| copied.file == RegisterFile::Vector).count();
            (vectors, way.len())
        });
        ways
    }
}

/// A term's constant is in hexadecimal, and a recipe's small ones are in decimal. 0 is 0 in every type.
fn is_old_constant(argument: &Argument) -> bool {
    match argument.as_plain().content {
        Content::Numeral(numeral) => matches!(numeral.number, Number::Hex(bits) if bits != 0),
        _ => false,
    }
}

/// The 32 bits that an argument stands for, unless they are in a vector register already.
fn copyable(argument: &Argument) -> Option<Term> {
    match argument.as_plain().content {
        Content::Register(register)
            if register.count == 1 && register.file != RegisterFile::Vector =>
        {
            Some(register.into())
        }
        Content::Numeral(numeral) => {
            let number = numeral.number.integer()?;
            let fits = (i32::MIN.into()..=u32::MAX.into()).contains(&number);
            if fits { Some(Term::constant((number as u32).into())) } else { None }
        }
        _ => None,
    }
}

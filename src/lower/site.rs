//! Lowering one instruction: choosing how, and building that with the registers that were found for it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::slice;

use super::caveat::Caveat;
use super::code::Code;
use super::families::matrix::{self, Cut};
use super::families::{self, scalar_floats};
use super::line::{Assembler, Attempt, Unfit};
use super::needs::{Circumstances, Needs};
use super::recipe::Recipe;
use super::spill::Spill;
use super::temporaries::{Supply, Temporaries};
use super::term::Term;
use super::{errata, memory, vector};
use crate::isa::gcn::{Erratum, Inst, Machine, Sequence, Temporary, registers_of};
use crate::isa::{Class, Register};
use crate::rewrite::Lanes;
use crate::target::GpuSet;

/// How many sets of temporaries a plan keeps its instructions for.
const REMEMBERED_BUILDS: usize = 16;

/// What following a plan with some registers gives.
struct Written {
    sequence: Sequence,
    temporaries: Vec<Register>,
    caveat: Option<Caveat>,
}

/// One way to lower an instruction.
#[derive(Clone, Copy)]
enum Method {
    Recipe(&'static Recipe),
    Cut(&'static Cut),
    ScalarFloat,
    Memory,
    SeparateResult,
    CopySecondSource,
    AbortByMessage,
}

/// The lanes that a lowering runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exec {
    AsItIs,
    /// A scalar instruction runs even if no lane does.
    FirstLane,
    /// A matrix product reads its sources in every lane.
    AllLanes,
}

/// How an instruction is lowered, whichever registers it gets.
pub(super) struct Plan {
    inst: Inst,
    circumstances: Circumstances,
    method: Method,
    exec: Exec,
    /// The registers that the instruction has.
    pub operands: Vec<Register>,
    pub temporaries: Vec<Temporary>,
    pub caveat: Option<Caveat>,
    /// Compiled code repeats itself, and so do its temporaries.
    built: RefCell<Vec<(Allotment, Rc<Sequence>)>>,
}

/// The registers that one site gives its lowering.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Allotment {
    /// One for each temporary of the plan.
    pub registers: Vec<Register>,
    /// Those of them that are borrowed.
    pub spill: Option<Spill>,
}

impl Allotment {
    /// The registers whose values it does not keep.
    pub fn overwritten(&self) -> Vec<Register> {
        let mut registers = self.registers.clone();
        if let Some(spill) = &self.spill {
            registers.retain(|register| !spill.borrowed.contains(register));
            registers.push(spill.pointer);
        }
        registers
    }
}

impl Plan {
    pub fn lanes(&self) -> Lanes {
        if self.exec == Exec::AsItIs { Lanes::Active } else { Lanes::Any }
    }
}

/// Lowers instructions for one machine, and remembers how.
pub(super) struct Lowerer<'n> {
    needs: &'n Needs,
    pub assembler: Assembler,
    plans: HashMap<(Inst, Circumstances), Option<Rc<Plan>>>,
}

impl<'n> Lowerer<'n> {
    pub fn new(needs: &'n Needs, to: Machine) -> Self {
        Self { needs, assembler: Assembler::new(to), plans: HashMap::new() }
    }

    /// `None` if it has no lowering for the new GPU. Its scalar temporaries are likely to start at `first_scalar`.
    pub fn plan(
        &mut self,
        inst: &Inst,
        circumstances: Circumstances,
        first_scalar: u16,
    ) -> Option<Rc<Plan>> {
        if let Some(known) = self.plans.get(&(*inst, circumstances)) {
            return known.clone();
        }
        let plan = self.find_plan(inst, circumstances, first_scalar).map(Rc::new);
        self.plans.insert((*inst, circumstances), plan.clone());
        plan
    }

    fn find_plan(
        &self,
        inst: &Inst,
        circumstances: Circumstances,
        first_scalar: u16,
    ) -> Option<Plan> {
        // Its operands and modifiers may hide bits that matter. A scalar instruction has no such bits.
        if inst.class() != Some(Class::Scalar) && !inst.survives_reencoding() {
            return None;
        }
        for method in self.methods_for(inst) {
            if let Ok(plan) = self.try_method(inst, circumstances, method, first_scalar) {
                return Some(plan);
            }
        }
        None
    }

    /// Best first.
    fn methods_for(&self, inst: &Inst) -> Vec<Method> {
        let (Some(op), Some(class)) = (inst.op(), inst.class()) else { return Vec::new() };
        // gfx950 has the same operations for other formats.
        if op.uses_fnuz_floats() && !GpuSet::Cdna3.contains(inst.machine.gpu) {
            return Vec::new();
        }
        match (self.needs.erratum_of(inst), class) {
            (Some(Erratum::MadIntraFwd), _) => vec![Method::SeparateResult],
            (Some(Erratum::Trap2Nop), _) => vec![Method::AbortByMessage],
            (_, Class::Scalar) => vec![Method::ScalarFloat],
            (_, Class::Matrix) => matrix::cuts_of(op).map(Method::Cut).collect(),
            (_, Class::Vector) => {
                let recipes = families::recipes_for(op).map(Method::Recipe);
                recipes.chain([Method::CopySecondSource]).collect()
            }
            _ => vec![Method::Memory],
        }
    }

    fn try_method(
        &self,
        inst: &Inst,
        circumstances: Circumstances,
        method: Method,
        first_scalar: u16,
    ) -> Attempt<Plan> {
        let exec = match method {
            Method::ScalarFloat => Exec::FirstLane,
            _ => Exec::AsItIs,
        };
        let mut plan = Plan {
            inst: *inst,
            circumstances,
            method,
            exec,
            operands: registers_of(slice::from_ref(inst)).collect(),
            temporaries: Vec::new(),
            caveat: None,
            built: RefCell::default(),
        };
        let stand_ins = Supply::StandIns { first_scalar };
        let mut written = self.write(&plan, stand_ins, None)?;
        let has_vectors = written.temporaries.iter().any(|register| register.is_per_lane());
        if matches!(method, Method::Cut(_)) && has_vectors {
            plan.exec = Exec::AllLanes;
            written = self.write(&plan, stand_ins, None)?;
        }
        let need =
            |like: &Register| Temporary::operand(like.file, like.count, self.assembler.machine);
        plan.temporaries = written.temporaries.iter().map(need).collect();
        plan.caveat = written.caveat;
        let allotment = Allotment { registers: written.temporaries, spill: None };
        plan.built.get_mut().push((allotment, written.sequence.into()));
        Ok(plan)
    }

    pub fn build(&self, plan: &Plan, allotment: &Allotment) -> Attempt<Rc<Sequence>> {
        let mut built = plan.built.borrow_mut();
        if let Some((_, known)) = built.iter().find(|(own, _)| own == allotment) {
            return Ok(Rc::clone(known));
        }
        let written =
            self.write(plan, Supply::Given(&allotment.registers), allotment.spill.as_ref())?;
        // Otherwise it has used stand-ins, which may be live.
        if written.temporaries != allotment.registers {
            return Err(Unfit);
        }
        let sequence = Rc::new(written.sequence);
        built.insert(0, (allotment.clone(), Rc::clone(&sequence)));
        built.truncate(REMEMBERED_BUILDS);
        Ok(sequence)
    }

    fn write(&self, plan: &Plan, supply: Supply<'_>, spill: Option<&Spill>) -> Attempt<Written> {
        let temporaries = Temporaries::new(self.assembler.machine, &plan.operands, supply);
        let mut code = Code::new(&self.assembler, plan.circumstances.mode, temporaries);
        let exec = code.exec();
        if plan.exec != Exec::AsItIs {
            let saved = code.mask();
            let lanes = if plan.exec == Exec::FirstLane { 1 } else { u64::MAX };
            code.copy(saved, exec)?;
            code.copy(exec, Term::constant(lanes))?;
            code.saved_exec = Some(saved);
        }
        if let Some(spill) = spill {
            spill.save(&mut code)?;
        }
        self.follow(plan, &mut code)?;
        if let Some(spill) = spill {
            spill.restore(&mut code)?;
        }
        if let Some(saved) = code.saved_exec {
            code.copy(exec, saved)?;
        }
        Ok(Written {
            sequence: code.sequence,
            temporaries: code.temporaries.taken,
            caveat: code.caveat,
        })
    }

    fn follow(&self, plan: &Plan, code: &mut Code<'_>) -> Attempt {
        let inst = &plan.inst;
        match plan.method {
            Method::Recipe(recipe) => vector::lower(code, inst, recipe),
            Method::Cut(cut) => cut.lower(code, inst),
            Method::ScalarFloat => scalar_floats::lower(code, inst),
            Method::Memory => memory::lower(code, inst, self.needs, plan.circumstances),
            Method::SeparateResult => errata::separate_result(code, inst),
            Method::CopySecondSource => errata::copy_second_source(code, inst),
            Method::AbortByMessage => errata::abort_by_message(code),
        }
    }
}

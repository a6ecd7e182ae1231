//! Lowering one instruction: choosing how, and building that with the registers that were found for it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::slice;

use super::caveat::Caveat;
use super::code::Code;
use super::families::matrix::{self, Cut};
use super::families::{self, scalar_floats};
use super::line::{Attempt, Unfit};
use super::needs::{Circumstances, Needs};
use super::recipe::Recipe;
use super::spill::Spill;
use super::temporaries::Temporaries;
use super::term::Term;
use super::{errata, memory, vector};
use crate::isa::gcn::{Erratum, Inst, Machine, Sequence, Temporary, registers_of};
use crate::isa::{Class, Register, RegisterFile};
use crate::rewrite::Lanes;
use crate::target::GpuSet;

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
    built: RefCell<HashMap<Allotment, Rc<Sequence>>>,
}

/// The registers that one site gives its lowering.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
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
    pub to: Machine,
    plans: HashMap<(Inst, Circumstances), Option<Rc<Plan>>>,
}

impl<'n> Lowerer<'n> {
    pub fn new(needs: &'n Needs, to: Machine) -> Self {
        Self { needs, to, plans: HashMap::new() }
    }

    /// `None` if it has no lowering for the new GPU.
    pub fn plan(&mut self, inst: &Inst, circumstances: Circumstances) -> Option<Rc<Plan>> {
        if let Some(known) = self.plans.get(&(*inst, circumstances)) {
            return known.clone();
        }
        let mut methods = self.methods_for(inst).into_iter();
        let plan = methods.find_map(|method| self.try_method(inst, circumstances, method).ok());
        let plan = plan.map(Rc::new);
        self.plans.insert((*inst, circumstances), plan.clone());
        plan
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
    ) -> Attempt<Plan> {
        let mut plan = Plan {
            inst: *inst,
            circumstances,
            method,
            exec: if matches!(method, Method::ScalarFloat) {
                Exec::FirstLane
            } else {
                Exec::AsItIs
            },
            operands: registers_of(slice::from_ref(inst)).collect(),
            temporaries: Vec::new(),
            caveat: None,
            built: RefCell::default(),
        };
        let stand_ins = Allotment::default();
        let mut code = self.write(&plan, &stand_ins)?;
        let has_vectors =
            code.temporaries.needs().iter().any(|need| need.file == RegisterFile::Vector);
        if matches!(method, Method::Cut(_)) && has_vectors {
            plan.exec = Exec::AllLanes;
            code = self.write(&plan, &stand_ins)?;
        }
        plan.temporaries = code.temporaries.needs();
        plan.caveat = code.caveat;
        if plan.temporaries.is_empty() {
            plan.built.get_mut().insert(Allotment::default(), code.sequence.into());
        }
        Ok(plan)
    }

    pub fn build(&self, plan: &Plan, allotment: &Allotment) -> Attempt<Rc<Sequence>> {
        if let Some(known) = plan.built.borrow().get(allotment) {
            return Ok(Rc::clone(known));
        }
        let code = self.write(plan, allotment)?;
        // Otherwise it has used stand-ins, which may be live.
        if code.temporaries.needs() != plan.temporaries {
            return Err(Unfit);
        }
        let sequence = Rc::new(code.sequence);
        plan.built.borrow_mut().insert(allotment.clone(), Rc::clone(&sequence));
        Ok(sequence)
    }

    fn write<'a>(&self, plan: &Plan, allotment: &'a Allotment) -> Attempt<Code<'a>> {
        let temporaries = Temporaries::new(self.to, plan.operands.clone(), &allotment.registers);
        let mut code = Code::new(self.to, plan.circumstances.mode, temporaries);
        let exec = code.exec();
        if plan.exec != Exec::AsItIs {
            let saved = code.mask();
            let lanes = if plan.exec == Exec::FirstLane { 1 } else { u64::MAX };
            code.copy(saved, exec)?;
            code.copy(exec, Term::constant(lanes))?;
            code.saved_exec = Some(saved);
        }
        if let Some(spill) = &allotment.spill {
            spill.save(&mut code)?;
        }
        self.follow(plan, &mut code)?;
        if let Some(spill) = &allotment.spill {
            spill.restore(&mut code)?;
        }
        if let Some(saved) = code.saved_exec {
            code.copy(exec, saved)?;
        }
        Ok(code)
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

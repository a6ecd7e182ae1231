//! Saying what a problem is, and what mends it.

use std::fmt::{self, Display};

use super::conflict::{Cause, Fix, Gap};
use super::survey::{Doubt, Located};
use crate::isa::gcn::Inst;
use crate::isa::{Counter, Instruction};

impl Display for Located {
    /// It names both instructions, and leaves out the remedy.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conflict = &self.problem.conflict;
        let second = &self.second;
        let first = Placed(self.first);
        match conflict.cause {
            Cause::Erratum(erratum) => {
                write!(f, "`{second}` meets an erratum: the GPU {}", erratum.effect())?;
                if self.first.is_some() {
                    write!(f, "; see {first}")?;
                }
            }
            _ if conflict.is_at_exit => {
                write!(f, "`{second}` goes to code that may conflict with {first}")?;
            }
            Cause::Hazard(about) => write!(f, "`{second}` {} {first}", about.relation)?,
            Cause::Wait(counter) => {
                let verb = if counter == Counter::Export { "using" } else { "loading" };
                match self.problem.register {
                    Some(register) => write!(f, "`{second}` uses {register} while")?,
                    None => write!(f, "`{second}` uses a register while")?,
                }
                write!(f, " {first} may still be {verb} it")?;
            }
        }
        if let Gap::WaitStates { found, needed } = conflict.gap {
            let plural = if needed == 1 { "" } else { "s" };
            write!(f, ": it needs {needed} wait state{plural}, and has {found}")?;
        }
        Ok(())
    }
}

/// An instruction with its address.
struct Placed(Option<Instruction>);

impl Display for Placed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(instruction) => write!(f, "`{instruction}` at {:#x}", instruction.address()),
            None => f.write_str("an instruction of another function"),
        }
    }
}

impl Display for Fix {
    /// It says what to do at the second instruction.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps = Vec::new();
        if !self.before.is_empty() {
            steps.push(format!("insert `{}` before it", joined(&self.before)));
        }
        if let Some(inst) = self.instead {
            steps.push(format!("change it to `{}`", inst.text()));
        }
        if !self.after.is_empty() {
            steps.push(format!("insert `{}` after it", joined(&self.after)));
        }
        if let Some(inst) = self.at_entry {
            steps.push(format!("start the function with `{}`", inst.text()));
        }
        if self.is_left_to_layout {
            steps.push("insert `s_nop 0` after it".into());
        }
        if steps.is_empty() {
            steps.push("let the wait of the next finding serve it too".into());
        }
        f.write_str(&steps.join(", and "))
    }
}

fn joined(insts: &[Inst]) -> String {
    let texts: Vec<String> = insts.iter().map(Inst::text).collect();
    texts.join("; ")
}

impl Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownWord(address) => {
                write!(
                    f,
                    "the word at {address:#x} is no instruction, so what follows it is not checked"
                )
            }
            Self::UnknownJump(address) => {
                write!(
                    f,
                    "the targets of the jump at {address:#x} are not known, so no hazard is followed across it"
                )
            }
            Self::TooComplex => f.write_str("its hazards take too many steps to follow"),
        }
    }
}

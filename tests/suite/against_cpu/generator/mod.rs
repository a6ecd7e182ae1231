//! Writes seeded random programs in C++, for include/harness.h.
//!
//! A program has no undefined behaviour: every variable has an initial value, every index is reduced
//! to its array, every loop has a bound, and expressions.rs uses only operations that are defined
//! for all operands. A program puts results as it goes, so that few are lost in later arithmetic.

mod expressions;
mod types;

use expressions::Budget;
use types::{Type, U32};

use crate::random::Random;

const KERNELS_IN_SOURCE: usize = 4;
const FUNCTIONS_IN_SOURCE: usize = 2;
const DEEPEST_NESTING: usize = 3;

#[derive(Clone)]
struct Variable {
    name: String,
    of: Type,
    array_length: Option<u64>,
    /// It is computed only from uniform values, so it stays in scalar registers unless it is
    /// assigned under a divergent condition.
    is_uniform: bool,
    is_counter: bool,
}

#[derive(Clone)]
struct Function {
    name: String,
    result: Type,
    parameters: Vec<Type>,
}

struct Generator {
    random: Random,
    text: String,
    indent: usize,
    names: usize,
    /// Those in scope.
    variables: Vec<Variable>,
    /// The name of the variable that the last operand was.
    last_read: String,
    functions: Vec<Function>,
    is_in_kernel: bool,
    is_in_loop: bool,
}

pub fn random_source(seed: u64) -> String {
    let mut generator = Generator {
        random: Random::new(seed),
        text: "#include \"harness.h\"\n".into(),
        indent: 0,
        names: 0,
        variables: Vec::new(),
        last_read: String::new(),
        functions: Vec::new(),
        is_in_kernel: false,
        is_in_loop: false,
    };
    for _ in 0..FUNCTIONS_IN_SOURCE {
        generator.function();
    }
    for _ in 0..KERNELS_IN_SOURCE {
        generator.kernel();
    }
    generator.text
}

impl Generator {
    fn line(&mut self, line: &str) {
        self.text += &"  ".repeat(self.indent);
        self.text += line;
        self.text.push('\n');
    }

    fn open(&mut self, line: &str) {
        self.line(&format!("{line} {{"));
        self.indent += 1;
    }

    fn close(&mut self) {
        self.indent -= 1;
        self.line("}");
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn variable(&mut self, of: Type, is_uniform: bool) -> Variable {
        Variable { name: self.name("v"), of, array_length: None, is_uniform, is_counter: false }
    }

    /// Mostly a type that some variable has, so that not every operand is a conversion.
    fn usual_type(&mut self) -> Type {
        if self.variables.is_empty() || self.random.one_in(5) {
            return Type::random(&mut self.random);
        }
        self.random.pick(&self.variables).of
    }

    fn budget(&mut self, depth: u32) -> Budget {
        Budget { depth, is_uniform: self.random.one_in(3) }
    }

    fn function(&mut self) {
        let name = self.name("function");
        let result = Type::random(&mut self.random);
        let mut parameters = Vec::new();
        let mut declarations = Vec::new();
        for _ in 0..3 {
            let of = if self.random.one_in(2) { result } else { Type::random(&mut self.random) };
            let variable = self.variable(of, false);
            declarations.push(format!("{of} {}", variable.name));
            parameters.push(of);
            self.variables.push(variable);
        }
        let list = declarations.join(", ");
        self.open(&format!("\n__attribute__((noinline)) {result} {name}({list})"));
        for _ in 0..2 {
            self.statement();
        }
        let value = self.operation(result, Budget { depth: 3, is_uniform: false });
        self.line(&format!("return {value};"));
        self.close();
        self.variables.clear();
        self.functions.push(Function { name, result, parameters });
    }

    fn kernel(&mut self) {
        self.is_in_kernel = true;
        let name = self.name("kernel");
        // The last wave of each group is partial.
        self.open(&format!("\nKERNEL({name}, line(300, 100))"));
        for index in 0..4 {
            let of = if index == 0 { U32 } else { Type::random(&mut self.random) };
            for is_uniform in [false, false, true] {
                let variable = self.variable(of, is_uniform);
                let take = if is_uniform { "take_uniform" } else { "take" };
                self.line(&format!("{of} {} = item.{take}<{of}>();", variable.name));
                self.variables.push(variable);
            }
        }
        if self.random.one_in(2) {
            self.array();
        }
        for _ in 0..10 {
            self.statement();
        }
        for variable in std::mem::take(&mut self.variables) {
            let index = variable.array_length.map(|length| format!("[item.index % {length}]"));
            self.line(&format!("item.put({}{});", variable.name, index.unwrap_or_default()));
        }
        self.close();
    }

    /// A short one stays in registers, and a long one goes to scratch memory.
    fn array(&mut self) {
        let of = self.usual_type();
        let length = self.random.pick(&[3, 8, 13, 37]);
        let variable = Variable { array_length: Some(length), ..self.variable(of, false) };
        let name = &variable.name;
        self.line(&format!("{of} {name}[{length}];"));
        self.line(&format!("for (auto &element : {name}) element = item.take<{of}>();"));
        self.variables.push(variable);
    }

    fn statement(&mut self) {
        let choices = if self.indent > DEEPEST_NESTING { 10 } else { 15 };
        match self.random.below(choices) {
            0..=3 => self.declaration(),
            4..=7 => self.assignment(),
            8 if !self.functions.is_empty() => self.call(),
            9 if self.is_in_loop => {
                let budget = self.budget(1);
                let condition = self.condition(budget);
                let jump = self.random.pick(&["break", "continue"]);
                self.line(&format!("if {condition} {jump};"));
            }
            8 | 9 => self.assignment(),
            10 | 11 => self.branch(),
            12 | 13 => self.counted_loop(),
            _ => self.switch(),
        }
    }

    /// The statements of a block that is open, and its end.
    fn block(&mut self) {
        let outer = self.variables.len();
        for _ in 0..=self.random.below(2) {
            self.statement();
        }
        self.variables.truncate(outer);
        self.close();
    }

    fn declare(&mut self, of: Type, is_uniform: bool, value: &str) {
        let variable = self.variable(of, is_uniform);
        self.line(&format!("{of} {} = {value};", variable.name));
        if self.is_in_kernel {
            self.line(&format!("item.put({});", variable.name));
        }
        self.variables.push(variable);
    }

    fn declaration(&mut self) {
        let of = self.usual_type();
        let budget = self.budget(3);
        let value = self.operation(of, budget);
        self.declare(of, budget.is_uniform, &value);
    }

    fn assignment(&mut self) {
        let mut assignable = self.variables.clone();
        assignable.retain(|variable| !variable.is_counter);
        let variable = self.random.pick(&assignable);
        let budget = Budget { depth: 2, is_uniform: variable.is_uniform };
        let place = self.place(&variable, budget);
        let value = self.operation(variable.of, budget);
        self.line(&format!("{place} = {value};"));
        if self.is_in_kernel && self.random.one_in(2) {
            self.line(&format!("item.put({place});"));
        }
    }

    fn call(&mut self) {
        let function = self.random.pick(&self.functions);
        let mut arguments = Vec::new();
        for &of in &function.parameters {
            arguments.push(self.expression(of, Budget { depth: 1, is_uniform: false }));
        }
        let call = format!("{}({})", function.name, arguments.join(", "));
        self.declare(function.result, false, &call);
    }

    fn branch(&mut self) {
        let budget = self.budget(2);
        let condition = self.condition(budget);
        self.open(&format!("if {condition}"));
        self.block();
        if self.random.one_in(2) {
            self.open("else");
            self.block();
        }
    }

    fn counted_loop(&mut self) {
        let budget = self.budget(1);
        let bound = self.expression(U32, budget);
        let counter = Variable { is_counter: true, ..self.variable(U32, budget.is_uniform) };
        let name = &counter.name;
        self.open(&format!("for (u32 {name} = {bound} % 5; {name} > 0; {name}--)"));
        self.variables.push(counter);
        let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
        self.block();
        self.is_in_loop = was_in_loop;
        self.variables.pop();
    }

    fn switch(&mut self) {
        let budget = self.budget(1);
        let value = self.expression(U32, budget);
        self.open(&format!("switch ({value} % 6)"));
        for label in ["case 0:", "case 1: case 4:", "default:"] {
            self.open(label);
            self.block();
            if !self.random.one_in(3) {
                self.line("break;");
            }
        }
        self.close();
    }
}

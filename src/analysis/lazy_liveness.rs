//! Liveness that is found only if something asks, since most rewrites need none.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use super::liveness::{Live, Liveness};
use crate::graph::{Destination, Function};
use crate::isa::{Flow, Register};

pub(crate) struct LazyLiveness<'a> {
    pub function: &'a Function,
    liveness: OnceCell<Liveness>,
    /// The last answer, with its instruction. The checks on one site ask for it several times.
    last: RefCell<Option<(usize, Rc<Live>)>>,
}

impl<'a> LazyLiveness<'a> {
    pub fn of(function: &'a Function) -> Self {
        Self { function, liveness: OnceCell::new(), last: RefCell::new(None) }
    }

    /// Whether something has asked already.
    pub fn is_solved(&self) -> bool {
        self.liveness.get().is_some()
    }

    /// What is in use before the instruction at `index`. Past the last one, everything is.
    pub fn before(&self, index: usize) -> Rc<Live> {
        let mut last = self.last.borrow_mut();
        if let Some((known, live)) = &*last
            && *known == index
        {
            return Rc::clone(live);
        }
        let liveness = self.liveness.get_or_init(|| Liveness::of(self.function));
        let live = Rc::new(liveness.before_index(index));
        *last = Some((index, Rc::clone(&live)));
        live
    }

    /// Whether nothing reads what `register` holds, wherever control goes from these instructions.
    pub fn is_dead_after(&self, range: Range<usize>, register: Register) -> bool {
        self.holds_after(range, |live| !live.needs(register))
    }

    /// Whether something holds wherever control goes from these instructions.
    pub fn holds_after(&self, range: Range<usize>, holds: impl Fn(&Live) -> bool) -> bool {
        let body = &self.function.body;
        let mut exits = Vec::new();
        for index in range.clone() {
            match self.function.destination_of(index) {
                None => {}
                Some(Destination::Known(addresses)) if body.insts[index].flow() != Flow::Call => {
                    exits.extend(addresses.iter().map(|&to| body.index_or_end(to)));
                }
                Some(_) => return false,
            }
        }
        if body.insts[range.end - 1].flow().falls_through() {
            exits.push(range.end);
        }
        exits.into_iter().all(|exit| holds(&self.before(exit)))
    }
}

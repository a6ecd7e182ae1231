//! Where each element of a matrix lies among the registers and lanes. The layouts are those that AMD's
//! Matrix Instruction Calculator gives, and for gfx950's longest rows those of AMD's simulator.

use super::shape::{Element, Shape};
use crate::emulate::ops::decoded::Decoded;
use crate::target::Family;

/// The place of one element.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub lane: usize,
    /// Its lowest bit, counted through the operand's registers.
    pub bit: usize,
}

/// The places of a matrix's elements. All its lines have one pattern, which is kept once: a kernel can have
/// thousands of products, each with thousands of elements.
#[derive(Debug)]
pub(super) struct Slots {
    /// The first element of each row or column, block by block.
    starts: Vec<Slot>,
    /// How far each element of a line is from the first.
    steps: Vec<Slot>,
    blgp: u8,
}

impl Slots {
    pub fn count(&self) -> usize {
        self.starts.len() * self.steps.len()
    }

    /// Where the last element in the registers starts.
    pub fn highest_bit(&self) -> usize {
        let highest = |slots: &[Slot]| slots.iter().map(|slot| slot.bit).max().unwrap_or(0);
        highest(&self.starts) + highest(&self.steps)
    }

    /// Visits them line by line.
    #[inline]
    pub fn each(&self, mut visit: impl FnMut(Slot)) {
        for start in &self.starts {
            for step in &self.steps {
                let lane = start.lane + step.lane;
                let lane = match self.blgp {
                    0 => lane,
                    1 => lane % 32,
                    2 => lane % 32 + 32,
                    3 => (lane + 16) % 64,
                    _ => lane % 16 + 16 * usize::from(self.blgp - 4),
                };
                visit(Slot { lane, bit: start.bit + step.bit });
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Unit {
    Mfma {
        /// Each group of 2 to the power `cbsz` blocks takes A from its block with the number `abid`.
        cbsz: u8,
        abid: usize,
        /// The pattern of the lanes that B is read from.
        blgp: u8,
    },
    /// gfx11's WMMA, whose 16-bit sums have one half of each register.
    Rdna3 {
        is_in_high_half: bool,
    },
    Rdna4,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    shape: Shape,
    unit: Unit,
    lanes: usize,
}

impl Layout {
    /// `None` if a modifier names a block that the product does not have.
    pub fn new(shape: Shape, decoded: &Decoded) -> Option<Self> {
        let modifiers = &decoded.modifiers;
        let unit = match decoded.family {
            Family::Gfx11 => {
                Unit::Rdna3 { is_in_high_half: modifiers.op_sel.is_some_and(|flags| flags.has(2)) }
            }
            Family::Gfx12 => Unit::Rdna4,
            // No source at hand has the layout of gfx950's longer sparse products.
            _ if shape.is_sparse && decoded.width(2) > 4 => return None,
            _ if shape.has_chosen_types || shape.is_sparse => {
                Unit::Mfma { cbsz: 0, abid: 0, blgp: 0 }
            }
            _ if 1 << modifiers.cbsz > shape.blocks || modifiers.abid >> modifiers.cbsz != 0 => {
                return None;
            }
            _ => Unit::Mfma {
                cbsz: modifiers.cbsz,
                abid: modifiers.abid.into(),
                blgp: modifiers.blgp,
            },
        };
        Some(Self { shape, unit, lanes: decoded.processor.lanes() })
    }

    pub fn rows_of_a(&self) -> Slots {
        self.each(self.shape.depth_of_a(), |mut block, row, k| {
            if let Unit::Mfma { cbsz, abid, .. } = self.unit {
                block = (block >> cbsz << cbsz) + abid;
            }
            self.factor(self.shape.a, self.shape.depth_of_a(), block, row, k)
        })
    }

    pub fn columns_of_b(&self) -> Slots {
        let mut slots = self.each(self.shape.depth, |block, column, k| {
            self.factor(self.shape.b, self.shape.depth, block, column, k)
        });
        if let Unit::Mfma { blgp, .. } = self.unit {
            slots.blgp = blgp;
        }
        slots
    }

    /// For each element of a sparse A, the two bits that give its place among four. A register holds several
    /// sets of them, and `set` picks one.
    pub fn indexes(&self, set: usize) -> Slots {
        let mut slots = self.rows_of_a();
        let bits = self.shape.a.bits() as usize;
        let in_lane = slots.highest_bit() / bits + 1;
        for step in &mut slots.steps {
            step.bit = 2 * (set * in_lane + step.bit / bits) % 32;
        }
        slots
    }

    /// The elements of C and D, by rows.
    pub fn sums(&self) -> Slots {
        self.each(self.shape.side, |block, row, column| self.sum(block, row, column))
    }

    /// The slots of each block's lines, which have `length` elements.
    fn each(&self, length: usize, slot_of: impl Fn(usize, usize, usize) -> Slot) -> Slots {
        let mut starts = Vec::new();
        for block in 0..self.shape.blocks {
            for line in 0..self.shape.side {
                starts.push(slot_of(block, line, 0));
            }
        }
        let first = slot_of(0, 0, 0);
        let mut steps = Vec::new();
        for place in 0..length {
            let slot = slot_of(0, 0, place);
            steps.push(Slot { lane: slot.lane - first.lane, bit: slot.bit - first.bit });
        }
        Slots { starts, steps, blgp: 0 }
    }

    /// Element `k` of a row of A, or of a column of B, which has `depth` of them.
    fn factor(&self, element: Element, depth: usize, block: usize, line: usize, k: usize) -> Slot {
        let Shape { side, blocks, .. } = self.shape;
        let bits = element.bits() as usize;
        // A line is spread over several lanes, which take runs of its elements in turn.
        let (spread, run) = match self.unit {
            Unit::Mfma { .. } => {
                let spread = self.lanes / (side * blocks);
                (spread, if bits == 8 { (depth / spread).min(16) } else { depth / spread })
            }
            // The other lanes must repeat the first 16.
            Unit::Rdna3 { .. } => (1, depth),
            Unit::Rdna4 if bits == 16 => (self.lanes / side, depth / 4),
            Unit::Rdna4 => {
                let spread = (self.lanes / side).min(depth * bits / 32);
                (spread, depth / spread)
            }
        };
        let mut turn = k / run % spread;
        // In wave64, the high lanes take the second half of what each lane has in wave32.
        if matches!(self.unit, Unit::Rdna4) && spread == 4 && bits != 16 {
            turn = turn % 2 * 2 + turn / 2;
        }
        let index = k / (run * spread) * run + k % run;
        Slot { lane: line + side * (block + blocks * turn), bit: index * bits }
    }

    fn sum(&self, block: usize, row: usize, column: usize) -> Slot {
        let side = self.shape.side;
        let bits = self.shape.sum.bits() as usize;
        // How many rows one register holds, side by side.
        let across = self.lanes / side;
        match self.unit {
            Unit::Mfma { .. } => {
                // So many rows lie one above the other, in the same lanes of neighbouring registers.
                let height = if bits == 64 { 1 } else { 4 };
                let blocks_across = self.lanes.div_ceil(side * side / height);
                let index = block * (side * side / self.lanes)
                    + row / (height * across) * height
                    + row % height;
                let position = block % blocks_across + row / height % across * blocks_across;
                Slot { lane: position * side + column, bit: index * bits }
            }
            Unit::Rdna3 { is_in_high_half } => {
                let half = if bits == 16 && is_in_high_half { 16 } else { 0 };
                Slot { lane: row % across * side + column, bit: row / across * 32 + half }
            }
            Unit::Rdna4 => {
                let height = side / across;
                let high_lanes = if across == 4 { row / 4 % 2 * 32 } else { 0 };
                Slot { lane: high_lanes + row / 8 * side + column, bit: row % height * bits }
            }
        }
    }
}

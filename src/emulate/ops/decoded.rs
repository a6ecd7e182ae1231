//! An instruction's operands and modifiers, in the form that planning takes them.

use super::place::Place;
use crate::isa::gcn::modifier::{DppControl, OperandFlags, OutputScale, SdwaSelect, SdwaUnused};
use crate::isa::gcn::{Inst, Machine, Modifier};
use crate::isa::{Op, Operand, Value};
use crate::target::{Family, Feature, GpuSet, Target, Trait};

/// All about a GPU that an instruction's result depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Processor {
    pub machine: Machine,
    /// With error correction, a load of 16 bits zeroes the rest of its register.
    pub has_ecc: bool,
}

impl Processor {
    /// `None` for a GPU that is not modelled. Code that allows either setting of `sramecc` runs with it on.
    pub fn new(machine: Machine, target: Option<Target>) -> Option<Self> {
        if machine.family < Family::Gfx8 || machine.gpu.has(Trait::Vgprs1024) {
            return None;
        }
        let is_turned_off = target.is_some_and(|target| target.sramecc() == Feature::Off);
        Some(Self { machine, has_ecc: machine.gpu.has(Trait::Sramecc) && !is_turned_off })
    }

    pub fn is_in(self, set: GpuSet) -> bool {
        set.contains(self.machine.gpu)
    }

    pub fn lanes(self) -> usize {
        self.machine.wave.lanes() as usize
    }
}

/// A bit for each flag of a list such as `op_sel:[1,0,0]`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Flags(pub u8);

impl Flags {
    fn of(list: OperandFlags) -> Self {
        let mut bits = 0;
        for (index, is_set) in list.iter().enumerate() {
            bits |= u8::from(is_set) << index;
        }
        Self(bits)
    }

    pub fn has(self, index: usize) -> bool {
        self.0 >> index & 1 != 0
    }
}

/// The modifiers that change a result. Those that only steer caches are left out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Modifiers {
    pub offset: i32,
    pub pair_offsets: [u8; 2],
    pub has_offen: bool,
    pub has_idxen: bool,
    pub goes_to_lds: bool,
    pub goes_to_gds: bool,

    pub is_clamped: bool,
    pub output_scale: Option<OutputScale>,
    pub op_sel: Option<Flags>,
    pub op_sel_hi: Option<Flags>,
    pub neg_lo: Flags,
    pub neg_hi: Flags,
    pub byte_sel: u8,
    pub truth_table: u8,

    pub dpp: Option<DppControl>,
    pub dpp8: Option<[u8; 8]>,
    pub row_mask: u8,
    pub bank_mask: u8,
    pub has_bound_ctrl: bool,
    pub fetches_inactive: bool,

    pub src_sel: [Option<SdwaSelect>; 2],
    pub dst_sel: Option<SdwaSelect>,
    pub dst_unused: Option<SdwaUnused>,

    pub cbsz: u8,
    pub abid: u8,
    pub blgp: u8,
    pub index_key: u8,
}

impl Modifiers {
    /// `None` if one of them is not modelled.
    fn of(inst: &Inst) -> Option<Self> {
        use Modifier::*;
        let mut all = Self::default();
        for modifier in inst.modifiers() {
            match modifier {
                Offset(bytes) | ScalarOffset(bytes) => all.offset = bytes,
                Offset0(elements) => all.pair_offsets[0] = elements,
                Offset1(elements) => all.pair_offsets[1] = elements,
                Offen => all.has_offen = true,
                Idxen => all.has_idxen = true,
                Lds => all.goes_to_lds = true,
                Gds => all.goes_to_gds = true,
                Clamp => all.is_clamped = true,
                OutputScale(scale) => all.output_scale = Some(scale),
                OpSel(list) => all.op_sel = Some(Flags::of(list)),
                OpSelHi(list) => all.op_sel_hi = Some(Flags::of(list)),
                NegLo(list) | Neg(list) => all.neg_lo = Flags::of(list),
                NegHi(list) => all.neg_hi = Flags::of(list),
                ByteSel(byte) => all.byte_sel = byte,
                Bitop3(table) => all.truth_table = table,
                Dpp(control) => all.dpp = Some(control),
                Dpp8(lanes) => all.dpp8 = Some(lanes),
                RowMask(mask) => all.row_mask = mask,
                BankMask(mask) => all.bank_mask = mask,
                BoundCtrl => all.has_bound_ctrl = true,
                FetchInactive => all.fetches_inactive = true,
                Src0Sel(part) => all.src_sel[0] = Some(part),
                Src1Sel(part) => all.src_sel[1] = Some(part),
                DstSel(part) => all.dst_sel = Some(part),
                DstUnused(unused) => all.dst_unused = Some(unused),
                Cbsz(size) => all.cbsz = size,
                Abid(block) => all.abid = block,
                Blgp(pattern) => all.blgp = pattern,
                IndexKey(key) => all.index_key = key,
                // A swizzle is read from its field, and an atomic that returns a value has a destination.
                Swizzle(_) | Glc | Slc | Dlc | Scc | Sc0 | Sc1 | Nt | Nv | TemporalHint(_)
                | Scope(_) => {}
                _ => return None,
            }
        }
        Some(all)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Decoded {
    pub inst: Inst,
    pub op: Op,
    pub processor: Processor,
    pub family: Family,
    /// Those of its text, in that order.
    pub operands: Vec<Operand>,
    pub modifiers: Modifiers,
}

impl Decoded {
    pub fn new(inst: &Inst, processor: Processor) -> Option<Self> {
        Some(Self {
            inst: *inst,
            op: inst.op()?,
            processor,
            family: inst.machine.family,
            operands: inst.operands_in_full_width(),
            modifiers: Modifiers::of(inst)?,
        })
    }

    /// The operand at this place in the text.
    pub fn place(&self, index: usize) -> Option<Place> {
        Place::of(self.operands.get(index)?)
    }

    /// The first row of that operand, if it is in vector or accumulation registers.
    pub fn row(&self, index: usize) -> Option<usize> {
        match self.place(index)? {
            Place::Rows { first, .. } => Some(first),
            _ => None,
        }
    }

    /// The same, if that operand has at least `count` registers.
    pub fn first_of_rows(&self, index: usize, count: usize) -> Option<usize> {
        if self.width(index) < count {
            return None;
        }
        self.row(index)
    }

    /// How many registers that operand has.
    pub fn width(&self, index: usize) -> usize {
        let register = self.operands.get(index).and_then(Operand::register);
        register.map_or(0, |register| register.count.into())
    }

    pub fn is_off(&self, index: usize) -> bool {
        self.operands.get(index).is_none_or(|operand| operand.value == Value::Off)
    }

    pub fn has_destination(&self) -> bool {
        self.operands.first().is_some_and(|operand| operand.is_written)
    }
}

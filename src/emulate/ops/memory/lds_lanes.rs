//! The LDS instructions that work on a whole wave: moves between lanes, transposing loads and counters.

use super::address::Address;
use super::lds::Addressing;
use crate::emulate::fault::Cause;
use crate::emulate::ops::decoded::Decoded;
use crate::emulate::ops::{Action, action};
use crate::emulate::registers::{M0, MOST_LANES, Registers, each_lane};
use crate::isa::Op::*;
use crate::target::Family;

pub(super) fn plan(decoded: &Decoded) -> Option<Action> {
    match decoded.op {
        DsGwsBarrier => plan_grid_barrier(decoded),
        _ if decoded.modifiers.goes_to_gds => None,
        DsBpermuteB32 | DsBpermuteFiB32 => {
            let address = LaneAddress::of(decoded)?;
            plan_gather(decoded, 2, move |registers, lane| address.lane_for(registers, lane))
        }
        DsPermuteB32 => plan_scatter(decoded),
        DsSwizzleB32 => {
            let pattern = decoded.inst.control_operand() as usize;
            let family = decoded.family;
            plan_gather(decoded, 1, move |_, lane| swizzled(pattern, lane, family))
        }
        DsReadB64TrB16 => plan_transpose(decoded, 16),
        DsReadB64TrB8 => plan_transpose(decoded, 8),
        DsReadB64TrB4 => plan_transpose(decoded, 4),
        DsAppend => plan_counter(decoded, u32::wrapping_add),
        DsConsume => plan_counter(decoded, u32::wrapping_sub),
        _ => None,
    }
}

/// The address of a permutation, which names a lane as if each had one word of LDS.
#[derive(Clone, Copy, Debug)]
struct LaneAddress {
    row: usize,
    offset: u32,
    /// How many lanes can reach each other.
    reach: usize,
}

impl LaneAddress {
    fn of(decoded: &Decoded) -> Option<Self> {
        // On gfx10 and gfx11, a wave of 64 permutes each of its halves by itself. Source: LLVM's
        // `supportsWaveWideBPermute`.
        let is_by_halves = matches!(decoded.family, Family::Gfx10 | Family::Gfx11);
        let reach = if is_by_halves { 32 } else { decoded.processor.lanes() };
        Some(Self { row: decoded.row(1)?, offset: decoded.inst.control_operand(), reach })
    }

    /// The lane that the address of `lane` names.
    fn lane_for(self, registers: &Registers, lane: usize) -> usize {
        let address = registers.rows[self.row][lane].wrapping_add(self.offset);
        let first = lane / self.reach * self.reach;
        first + address as usize / 4 % self.reach
    }
}

/// The lane that `ds_swizzle_b32` reads.
fn swizzled(pattern: usize, lane: usize, family: Family) -> usize {
    let own = lane % 32;
    let [low, middle, high] = [0, 5, 10].map(|shift| pattern >> shift & 31);
    let source = match pattern {
        ..0x8000 => (own & low | middle) ^ high,
        0xe000.. if family >= Family::Gfx9 => {
            usize::from((own as u8).reverse_bits() >> 3) >> low.count_ones() | own & low
        }
        0xc000.. if family >= Family::Gfx9 => {
            let rotated = if high & 1 == 0 { own + middle } else { own + 32 - middle };
            (own & low | rotated & !low) % 32
        }
        _ => own / 4 * 4 + (pattern >> (own % 4 * 2) & 3),
    };
    lane - own + source
}

/// Each lane reads another, or 0 if that is inactive. `data` is the place of the source in the text.
fn plan_gather(
    decoded: &Decoded,
    data: usize,
    source_of: impl Fn(&Registers, usize) -> usize + Send + Sync + 'static,
) -> Option<Action> {
    let destination = decoded.row(0)?;
    let data = decoded.row(data)?;
    let fetches_inactive = decoded.op == DsBpermuteFiB32;
    action(move |context| {
        let registers = context.registers();
        let exec = registers.exec();
        let mut values = [0; MOST_LANES];
        for lane in each_lane(exec) {
            let source = source_of(registers, lane);
            if fetches_inactive || exec >> source & 1 != 0 {
                values[lane] = registers.rows[data][source];
            }
        }
        registers.set_lanes(destination, &values, exec);
        Ok(())
    })
}

/// Each lane writes another. The highest wins, and a lane that none writes gets 0.
fn plan_scatter(decoded: &Decoded) -> Option<Action> {
    let address = LaneAddress::of(decoded)?;
    let destination = decoded.row(0)?;
    let data = decoded.row(2)?;
    action(move |context| {
        let registers = context.registers();
        let exec = registers.exec();
        let mut values = [0; MOST_LANES];
        for lane in each_lane(exec) {
            values[address.lane_for(registers, lane)] = registers.rows[data][lane];
        }
        registers.set_lanes(destination, &values, exec);
        Ok(())
    })
}

/// What each 16 lanes load is a matrix of 16 columns, row after row, and each of them gets a column.
fn plan_transpose(decoded: &Decoded, bits: usize) -> Option<Action> {
    const COLUMNS: usize = 16;
    let destination = decoded.row(0)?;
    let addressing = Addressing::new(decoded, 8)?;
    let in_each_lane = 64 / bits;
    action(move |context| {
        // The manual asks for every lane, and does not say what happens otherwise.
        if context.registers().exec() != u64::MAX {
            return Err(Cause::NotModelled.into());
        }
        let mut loaded = [[0; 8]; MOST_LANES];
        for (lane, bytes) in loaded.iter_mut().enumerate() {
            addressing.address(context.registers(), lane)?.load(context, bytes)?;
        }
        for lane in 0..MOST_LANES {
            let mut column = 0;
            for row in 0..in_each_lane {
                let index = row * COLUMNS + lane % COLUMNS;
                let source =
                    u64::from_le_bytes(loaded[lane / COLUMNS * COLUMNS + index / in_each_lane]);
                column |=
                    (source >> (index % in_each_lane * bits) & ((1 << bits) - 1)) << (row * bits);
            }
            let rows = &mut context.registers().rows;
            rows[destination][lane] = column as u32;
            rows[destination + 1][lane] = (column >> 32) as u32;
        }
        Ok(())
    })
}

/// Changes the counter at M0 by the number of active lanes, which all get its old value.
fn plan_counter(decoded: &Decoded, change: fn(u32, u32) -> u32) -> Option<Action> {
    let destination = decoded.row(0)?;
    let offset = decoded.inst.control_operand();
    action(move |context| {
        let exec = context.registers().exec();
        let address = Address::Lds((context.registers().scalars[M0] & 0xffff) + offset);
        let mut bytes = [0; 4];
        address.load(context, &mut bytes)?;
        let old = u32::from_le_bytes(bytes);
        address.store(context, &change(old, exec.count_ones()).to_le_bytes())?;
        context.registers().set_lanes(destination, &[old; MOST_LANES], exec);
        Ok(())
    })
}

/// Its operand is how many others it waits for. Work-groups run one by one, so no other can come.
fn plan_grid_barrier(decoded: &Decoded) -> Option<Action> {
    let others = decoded.place(0)?;
    action(move |context| {
        let registers = context.registers();
        match each_lane(registers.exec()).next() {
            Some(lane) if others.in_lane(registers, lane) != 0 => Err(Cause::WaitsForGrid.into()),
            _ => Ok(()),
        }
    })
}

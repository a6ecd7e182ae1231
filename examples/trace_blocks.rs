//! Makes each basic block of a file's kernels put its number into the GPU's thread trace.
//!
//!     cargo run --example trace_blocks -- fixtures/hsa/mix-gfx1030.co traced.co
//!
//! `s_ttracedata` sends M0 to the trace, where a profiler finds it. The code may have a value of its
//! own in M0, so a temporary keeps that meanwhile. The table that is printed gives each number's block.

use std::error::Error;
use std::fs::{self, File};

use amdpatch::{Editor, Instruction, Op, Pass, Program, RegisterFile};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, output] = &arguments[..] else {
        return Err("usage: trace_blocks INPUT OUTPUT".into());
    };
    let bytes = fs::read(input)?;
    let program = Program::parse(&bytes)?;
    let plan = Pass::new("trace-blocks").plan(&program, trace_blocks)?;
    plan.write_to(File::create(output)?)?;

    for site in plan.report().sites() {
        let number = site.address().get();
        println!(
            "{number:#x}: {} of object {}, now at {:#x}",
            site.kernel(),
            site.object(),
            site.new_address()
        );
    }
    for growth in plan.report().growth() {
        let bytes = growth.added_bytes();
        let registers = growth.added_sgprs();
        println!("{} grew by {bytes} bytes and {registers} scalar registers", growth.kernel());
    }
    Ok(())
}

/// A block's number is its old address.
fn trace_blocks(editor: &mut Editor<'_>) -> amdpatch::Result<()> {
    let function = editor.function();
    let instructions: Vec<Instruction> = function.instructions().collect();
    for block in function.blocks() {
        let first = instructions.partition_point(|instruction| instruction.address() < block.start);
        if is_padding(&instructions[first]) {
            continue;
        }
        let saved = editor.temporary(block.start, RegisterFile::Scalar, 1)?;
        let lines = [
            format!("s_mov_b32 {saved}, m0"),
            format!("s_mov_b32 m0, {:#x}", block.start),
            // Before gfx10, a new value in M0 needs one wait state before it is read.
            "s_nop 0".into(),
            "s_ttracedata".into(),
            format!("s_mov_b32 m0, {saved}"),
            "s_nop 0".into(),
        ];
        let mut marker = Vec::new();
        for line in lines {
            marker.push(editor.parse(&line)?);
        }
        editor.insert_before(block.start, &marker)?;
    }
    Ok(())
}

/// Whether it is what an assembler puts after the end of a function.
fn is_padding(instruction: &Instruction) -> bool {
    matches!(instruction.op(), Some(Op::SNop | Op::SCodeEnd))
}

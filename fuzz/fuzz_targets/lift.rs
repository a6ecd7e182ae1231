//! Any GCN code lifts to a graph that covers it, is written back as it was, and has a liveness.
#![no_main]

use amdpatch::{Function, Liveness, Program};

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let file = amdpatch_fuzz::object_with_code(input.0, input.1);
    let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
    let kernel = object.kernels().unwrap().next().unwrap();
    let function = Function::lift(kernel).unwrap();
    assert!(function.to_bytes().unwrap() == kernel.code());

    let starts: Vec<_> = function.blocks().map(|block| block.start).collect();
    let mut next = kernel.address();
    for block in function.blocks() {
        assert!(block.start == next && block.start < block.end);
        assert!(block.successors.iter().all(|successor| starts.contains(successor)));
        next = block.end;
    }
    assert_eq!(next.get() - kernel.address().get(), kernel.code().len() as u64);

    let liveness = Liveness::of(&function);
    for instruction in function.instructions() {
        let live = liveness.before(instruction.address()).unwrap();
        // What an instruction reads and does not write is live before it.
        let effects = instruction.effects().unwrap();
        let writes = effects.writes();
        for read in effects.reads() {
            let is_written = writes.iter().any(|written| written.overlaps(read));
            assert!(is_written || !live.is_free(read), "{read} in `{instruction}`");
        }
    }
});

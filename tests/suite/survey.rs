//! Lifting every function of a file, and comparing what is live at each kernel's entry with what its
//! descriptor sets up. The descriptor's fields are those of LLVM's AMDGPUUsage.

use std::collections::{BTreeMap, HashMap};

use amdpatch::{
    Destination, Flow, Function, Kernel, Liveness, Object, Op, Program, Register, RegisterFile,
    Selection,
};

#[derive(Debug, Default)]
pub struct Survey {
    pub functions: usize,
    pub instructions: usize,
    /// The names of the functions that were not written back as they were.
    pub changed: Vec<String>,
    /// The number of functions and an example, by the kind of opacity.
    pub opaque: BTreeMap<String, (usize, String)>,
    pub with_unknown_calls: usize,
    pub kernels: usize,
    /// The same for the kernels that need nothing but what is set up, and for each other kind.
    pub entries: BTreeMap<AtEntry, (usize, String)>,
}

/// What a kernel needs at its entry. Of several reasons for needing more, the last counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AtEntry {
    OnlyWhatIsSetUp,
    /// Its body was unreachable in the source, so it has no `s_endpgm` and runs into whatever follows.
    NoBody,
    /// A flat instruction might reach scratch. Before gfx9, every access to global memory is one.
    FlatScratch,
    /// A vector register whose single lanes hold spilled scalars, and that is never wholly written.
    SpillLanes,
    /// A vector register that M0 might select, in a kernel that indexes an array of them.
    Indexed,
    /// The other half of a vector register that gets a 16-bit value, and is then copied or read whole.
    OtherHalf,
    /// A vector register that is overwritten before its first read in address order, but not on every
    /// path or in every lane.
    WrittenOnSomePaths,
    /// A vector register whose first use in address order, by this operation, needs its value.
    ReadFirst(Op),
    /// The same two for a scalar register.
    ScalarWrittenOnSomePaths,
    ScalarReadFirst(Op),
    /// Every register is live at a call, and in an opaque function.
    Everything,
}

fn count<K: Ord>(all: &mut BTreeMap<K, (usize, String)>, key: K, more: (usize, String)) {
    all.entry(key).or_insert((0, more.1)).0 += more.0;
}

impl Survey {
    /// Liveness is found only if `checks_entries`.
    pub fn of(file: &[u8], checks_entries: bool) -> Self {
        let program = Program::parse(file).unwrap();
        let mut survey = Self::default();
        for part in
            program.map_objects(|object| Ok(Self::of_object(object, checks_entries))).unwrap()
        {
            survey.add(part);
        }
        survey
    }

    pub fn add(&mut self, other: Self) {
        self.functions += other.functions;
        self.instructions += other.instructions;
        self.with_unknown_calls += other.with_unknown_calls;
        self.kernels += other.kernels;
        self.changed.extend(other.changed);
        for (kind, more) in other.opaque {
            count(&mut self.opaque, kind, more);
        }
        for (kind, more) in other.entries {
            count(&mut self.entries, kind, more);
        }
    }

    fn of_object(object: &Object<'_>, checks_entries: bool) -> Self {
        let mut survey = Self::default();
        let descriptors = descriptors(object.bytes());
        for kernel in object.select(&Selection::all()).unwrap() {
            let name = format!("{} {}", object.target().unwrap(), kernel.name());
            let function = Function::lift(kernel).unwrap();
            survey.functions += 1;
            survey.instructions += function.instructions().count();
            if function.to_bytes().unwrap() != kernel.code() {
                survey.changed.push(name.clone());
            }
            if let Some(opacity) = function.opacity() {
                let kind = format!("{opacity:?}").split('(').next().unwrap().to_owned();
                count(&mut survey.opaque, kind, (1, format!("{name}: {opacity}")));
            }
            let calls = function.instructions().filter(|one| one.op() == Some(Op::SSwappcB64));
            let mut callees = calls.map(|call| function.destination(call.address()));
            survey.with_unknown_calls +=
                usize::from(callees.any(|callee| callee == Some(Destination::Unknown)));

            if checks_entries
                && let Some(descriptor) = descriptors.get(&format!("{}.kd", kernel.name()))
            {
                let (kind, example) = at_entry(object, kernel, &function, descriptor);
                survey.kernels += 1;
                count(&mut survey.entries, kind, (1, format!("{name}: {example}")));
            }
        }
        survey
    }
}

fn descriptors(object: &[u8]) -> HashMap<String, &[u8]> {
    let elf = goblin::elf::Elf::parse(object).unwrap();
    let mut all = HashMap::new();
    for (symbols, names) in [(&elf.syms, &elf.strtab), (&elf.dynsyms, &elf.dynstrtab)] {
        for symbol in symbols {
            let name = names.get_at(symbol.st_name).unwrap();
            if name.ends_with(".kd") {
                let section = &elf.section_headers[symbol.st_shndx];
                let start = (symbol.st_value - section.sh_addr + section.sh_offset) as usize;
                all.insert(name.to_owned(), &object[start..start + 64]);
            }
        }
    }
    all
}

fn is_set_up(register: Register, descriptor: &[u8], gpu: &str) -> bool {
    let rsrc2 = u32::from_le_bytes(descriptor[52..56].try_into().unwrap());
    let is_any_of = |starts: &[&str]| starts.iter().any(|start| gpu.starts_with(start));
    let has_architected_scratch = is_any_of(&["gfx94", "gfx95", "gfx9-4", "gfx11", "gfx12"]);
    let has_packed_ids = has_architected_scratch || gpu == "gfx90a";
    let user_scalars = rsrc2 >> 1 & if gpu.starts_with("gfx125") { 63 } else { 31 };
    // The three ids of the work-group and its other information, then the wave's scratch offset.
    let system_scalars =
        (rsrc2 >> 7 & 15).count_ones() + (rsrc2 & 1) * u32::from(!has_architected_scratch);
    let last_id = if has_packed_ids { 0 } else { rsrc2 >> 11 & 3 };
    match register.file {
        RegisterFile::Scalar => u32::from(register.first) < user_scalars + system_scalars,
        RegisterFile::Vector => u32::from(register.first) <= last_id,
        RegisterFile::FlatScratch => has_architected_scratch,
        // These have the ids of the work-group and the wave.
        RegisterFile::Trap => has_architected_scratch && (6..=11).contains(&register.first),
        RegisterFile::Exec | RegisterFile::Mode => true,
        _ => false,
    }
}

fn at_entry(
    object: &Object<'_>,
    kernel: Kernel<'_>,
    function: &Function,
    descriptor: &[u8],
) -> (AtEntry, String) {
    if !function.instructions().any(|one| one.op() == Some(Op::SEndpgm)) {
        return (AtEntry::NoBody, String::new());
    }
    let gpu = object.target().unwrap().gpu().to_string();
    let mut others = Liveness::of(function).before(kernel.address()).unwrap().registers();
    others.retain(|&register| !is_set_up(register, descriptor, &gpu));
    if others.is_empty() {
        return (AtEntry::OnlyWhatIsSetUp, String::new());
    }
    let is_call = |one: amdpatch::Instruction| one.effects().unwrap().flow() == Flow::Call;
    if function.opacity().is_some() || function.instructions().any(is_call) {
        return (AtEntry::Everything, String::new());
    }
    let is_indexing =
        |op| matches!(op, Some(Op::VMovrelsB32 | Op::VMovrelsdB32 | Op::SSetGprIdxOn));
    if function.instructions().any(|one| is_indexing(one.op())) {
        // `s_set_gpr_idx_on` sets only some bits of M0.
        others.retain(|&register| !has_lanes(register) && register.file != RegisterFile::M0);
    }
    worst_first_use(function, others).unwrap_or((AtEntry::Indexed, String::new()))
}

fn has_lanes(register: Register) -> bool {
    matches!(register.file, RegisterFile::Vector | RegisterFile::Accumulator)
}

fn worst_first_use(function: &Function, mut registers: Vec<Register>) -> Option<(AtEntry, String)> {
    let mut worst = None;
    for instruction in function.instructions() {
        if registers.is_empty() {
            break;
        }
        let effects = instruction.effects().unwrap();
        let reads = effects.reads();
        let writes = effects.writes();
        registers.retain(|&register| {
            let is_read = reads.iter().any(|read| read.overlaps(register));
            let is_written = writes.iter().any(|written| written.overlaps(register));
            if is_read || is_written {
                let kind = kind_of(register, instruction.op().unwrap(), is_read);
                let example =
                    format!("{register} in `{instruction}` at {:#x}", instruction.address());
                worst = worst.take().max(Some((kind, example)));
            }
            !is_read && !is_written
        });
    }
    assert_eq!(registers.first(), None, "live, but never used");
    worst
}

/// `op` is the first to use the register.
fn kind_of(register: Register, op: Op, is_read: bool) -> AtEntry {
    match (has_lanes(register), is_read) {
        _ if register.file == RegisterFile::FlatScratch && op.name().starts_with("flat_") => {
            AtEntry::FlatScratch
        }
        (true, _) if op == Op::VWritelaneB32 => AtEntry::SpillLanes,
        (true, _) if register.half.is_some() => AtEntry::OtherHalf,
        (true, false) => AtEntry::WrittenOnSomePaths,
        (true, true) => AtEntry::ReadFirst(op),
        (false, false) => AtEntry::ScalarWrittenOnSomePaths,
        (false, true) => AtEntry::ScalarReadFirst(op),
    }
}

//! The registers that each vector of tests/gcn reads and writes, against LLVM's own descriptions.
//!
//! llvm-mc says which opcode and registers a vector has, and tests/llvm/describe.cpp which of those
//! are results and which others are implicit. Each difference must be in `EXPLANATIONS`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use amdpatch::{Instruction, Instructions, Register, RegisterFile, WaveSize};

use crate::support::*;
use Change::*;

/// How our list differs from LLVM's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    AlsoReads,
    DoesNotRead,
    AlsoWrites,
    DoesNotWrite,
}

/// A difference that src/isa/gcn/effects means to make.
struct Explanation {
    why: &'static str,
    changes: &'static [Change],
    /// Each is a register's name, or `result` for what LLVM has it write, or `numbered` for any
    /// other scalar or vector register.
    registers: &'static [&'static str],
    /// The instruction's text, with its GPU before it, has one of these. `|` parts pieces that it
    /// must all have, and every text has the empty one.
    texts: &'static [&'static str],
}

#[rustfmt::skip]
const EXPLANATIONS: &[Explanation] = &[
    Explanation {
        why: "the mode applies to every vector instruction",
        changes: &[AlsoReads],
        registers: &["mode"],
        texts: &[""],
    },
    Explanation {
        why: "a half of the destination is kept",
        changes: &[AlsoReads],
        registers: &["result"],
        texts: &["_f16", "_bf16", "_i16", "_u16", "_b16", "d16", "v_cvt_pk_", "v_ashr_pk_", "v_sat_pk4_", "UNUSED_PRESERVE"],
    },
    Explanation {
        why: "a half of VCC or EXEC is kept in wave64",
        changes: &[AlsoReads],
        registers: &["result"],
        texts: &[" vcc_lo, ", " vcc_hi, ", " exec_lo, ", " exec_hi, "],
    },
    Explanation {
        why: "the destination is written in part, or under a condition",
        changes: &[AlsoReads],
        registers: &["result"],
        texts: &["s_cmov", "s_bitset", "v_cvt_pkaccum_", "_sr_pk_fp4_", "_load_block", "v_permlane64_", "s_set_vgpr_msb", "s_set_gpr_idx_mode"],
    },
    Explanation {
        why: "LLVM does not tie an accumulator",
        changes: &[AlsoReads],
        registers: &["result"],
        texts: &["v_pk_fmac_f16", "v_interp_p2_f32_e64", "v_fmac_f64_e64_dpp"],
    },
    Explanation {
        why: "DPP or a permlane writes every active lane",
        changes: &[DoesNotRead],
        registers: &["result"],
        texts: &["dpp8:", "bound_ctrl:1", "fi:1", "v_permlane16_", "v_permlanex16_"],
    },
    Explanation {
        why: "a failed fetch writes only its status",
        changes: &[AlsoReads],
        registers: &["result"],
        texts: &[" tfe", " lwe"],
    },
    Explanation {
        why: "`lwe` has a status register too",
        changes: &[AlsoReads, AlsoWrites],
        registers: &["numbered"],
        texts: &[" lwe"],
    },
    Explanation {
        why: "a compare-and-swap returns half of its data",
        changes: &[DoesNotWrite],
        registers: &["result"],
        texts: &["cmpswap"],
    },
    Explanation {
        why: "an image atomic has no result unless it asks for one",
        changes: &[DoesNotWrite],
        registers: &["result"],
        texts: &["image_atomic_"],
    },
    Explanation {
        why: "an image's addresses are not counted before gfx10",
        changes: &[AlsoReads],
        registers: &["numbered", "result"],
        texts: &["gfx6|image_", "gfx7|image_", "gfx8|image_", "gfx9|image_"],
    },
    Explanation {
        why: "`r128` shortens the descriptor",
        changes: &[DoesNotRead],
        registers: &["numbered"],
        texts: &[" r128"],
    },
    Explanation {
        why: "a compressed export has two sources",
        changes: &[DoesNotRead],
        registers: &["numbered"],
        texts: &[" compr"],
    },
    Explanation {
        why: "`op_sel` picks one register of a pair",
        changes: &[DoesNotRead],
        registers: &["numbered"],
        texts: &["v_pk_add_f32", "v_pk_mul_f32", "v_pk_fma_f32", "v_pk_mov_b32"],
    },
    Explanation {
        why: "M0 indexes the registers",
        changes: &[AlsoReads, AlsoWrites],
        registers: &["numbered", "result", "vcc"],
        texts: &["_movrel", "v_swaprel_"],
    },
    Explanation {
        why: "LLVM leaves out EXEC",
        changes: &[AlsoReads],
        registers: &["exec"],
        texts: &["v_movrelsd_2_", "v_swaprel_"],
    },
    Explanation {
        why: "GDS needs M0",
        changes: &[AlsoReads],
        registers: &["m0"],
        texts: &[" gds"],
    },
    Explanation {
        why: "from gfx9 on, LDS needs no M0, and from gfx11 on nor does interpolation",
        changes: &[DoesNotRead],
        registers: &["m0"],
        texts: &["gfx9|ds_", "gfx1|ds_", "gfx11|v_interp_", "gfx12|v_interp_"],
    },
    Explanation {
        why: "a scratch load into LDS needs `flat_scratch`",
        changes: &[AlsoReads],
        registers: &["flat_scratch"],
        texts: &["scratch_load_"],
    },
    Explanation {
        why: "LLVM has VCC written, whichever register the text names",
        changes: &[DoesNotWrite],
        registers: &["result"],
        texts: &["v_cmp_class_|_sdwa", "v_cmpx_class_|_sdwa"],
    },
    Explanation {
        why: "`s_setvskip` writes the mode, and not SCC",
        changes: &[AlsoReads, AlsoWrites, DoesNotWrite],
        registers: &["mode", "result"],
        texts: &["s_setvskip"],
    },
    Explanation {
        why: "fork and join use EXEC and a stack",
        changes: &[AlsoReads, AlsoWrites],
        registers: &["numbered", "exec", "mode"],
        texts: &["_fork ", "s_cbranch_join"],
    },
    Explanation {
        why: "a subvector loop saves half of EXEC",
        changes: &[AlsoWrites],
        registers: &["numbered", "vcc"],
        texts: &["s_subvector_loop_"],
    },
    Explanation {
        why: "a trap has a handler",
        changes: &[AlsoReads, AlsoWrites],
        registers: &["numbered", "vcc", "exec", "scc", "m0", "flat_scratch"],
        texts: &["s_trap"],
    },
    Explanation {
        why: "LLVM's disassembler drops the low bit of this accumulator's number",
        changes: &[AlsoReads, DoesNotRead],
        registers: &["numbered", "result"],
        texts: &[":: v_dual_dot2acc_", ":: v_dual_fmac_f32"],
    },
];

struct Vector {
    bytes: Vec<u8>,
    text: String,
}

/// What llvm-mc must be told to read a vector.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Mode {
    gpu: String,
    is_wave32: bool,
    is_true16: bool,
}

impl Mode {
    fn has_disassembler(&self) -> bool {
        !self.gpu.starts_with("gfx6") && !self.gpu.starts_with("gfx7")
    }

    fn flags(&self) -> String {
        let lanes = if self.is_wave32 { 32 } else { 64 };
        let true16 = if self.is_true16 { ",+real-true16" } else { "" };
        format!("-triple=amdgcn -mcpu={} -mattr=+wavefrontsize{lanes}{true16}", self.gpu)
    }

    fn decode(&self, bytes: &[u8]) -> Instruction {
        let wave = if self.is_wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        Instructions::new(bytes, self.gpu.parse().unwrap(), Some(wave)).unwrap().next().unwrap()
    }
}

fn vectors() -> BTreeMap<Mode, Vec<Vector>> {
    let mut by_mode: BTreeMap<Mode, Vec<Vector>> = BTreeMap::new();
    for generation in 6..=12 {
        let path = format!("{}/tests/gcn/gfx{generation}.txt", env!("CARGO_MANIFEST_DIR"));
        for line in std::fs::read_to_string(path).unwrap().lines() {
            if line.starts_with('#') {
                continue;
            }
            let [gpu, wave, hex, direction, text] = Vec::from_iter(line.splitn(5, ' '))[..] else {
                panic!("{line}")
            };
            let mode = Mode {
                gpu: gpu.into(),
                is_wave32: wave.starts_with("32"),
                is_true16: wave.ends_with('t'),
            };
            let mut bytes = Vec::new();
            for at in (0..hex.len()).step_by(2) {
                bytes.push(u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
            }
            // LLVM prints some accumulation registers that the GPU cannot reach.
            let is_instruction = mode.decode(&bytes).is_valid();
            if is_instruction && (mode.has_disassembler() || direction == "=") {
                by_mode.entry(mode).or_default().push(Vector { bytes, text: text.into() });
            }
        }
    }
    by_mode
}

/// One line of describe.cpp's.
struct Description {
    results: usize,
    implicit_reads: String,
    implicit_writes: String,
}

fn descriptions(sandbox: &Sandbox) -> HashMap<String, Description> {
    sandbox.write("describe.cpp", include_str!("../llvm/describe.cpp"));
    let flags = sandbox.tool("llvm-config-22 --cxxflags --ldflags --libs");
    sandbox.tool(&format!("g++ -w describe.cpp -o describe {flags}"));
    let mut all = HashMap::new();
    for line in sandbox.tool(&format!("{}/describe", sandbox.path().display())).lines() {
        let [name, results, reads, writes] = Vec::from_iter(line.split('\t'))[..] else {
            panic!("{line}")
        };
        let description = Description {
            results: results.parse().unwrap(),
            implicit_reads: reads.into(),
            implicit_writes: writes.into(),
        };
        all.insert(name.into(), description);
    }
    all
}

/// llvm-mc's dump of each vector: its opcode's name, and then each operand in angle brackets.
fn dumps(sandbox: &Sandbox, mode: &Mode, vectors: &[Vector]) -> Vec<String> {
    let mut input = String::new();
    for vector in vectors {
        if mode.has_disassembler() {
            input += &format!("{:?}\n", vector.bytes);
        } else {
            input += &format!("{}\n", vector.text);
        }
    }
    sandbox.write("input", input);
    let action = if mode.has_disassembler() { "--disassemble" } else { "--assemble" };
    let output = sandbox.tool(&format!("llvm-mc-22 {} {action} --show-inst input", mode.flags()));
    let dumps = Vec::from_iter(output.split("<MCInst #").skip(1).map(String::from));
    assert_eq!(dumps.len(), vectors.len(), "{}", mode.flags());
    dumps
}

/// The names of single registers. The halves of VCC, EXEC and `flat_scratch` are not told apart.
#[derive(Default)]
struct Lists {
    reads: BTreeSet<String>,
    writes: BTreeSet<String>,
}

fn llvm_lists(dump: &str, descriptions: &HashMap<String, Description>) -> Lists {
    let opcode = dump.split([' ', '\n', '>']).nth(1).unwrap();
    let description = &descriptions[opcode];
    let mut lists = Lists::default();
    for (index, operand) in dump.split("<MCOperand ").skip(1).enumerate() {
        if let Some(register) = operand.strip_prefix("Reg:") {
            let list =
                if index < description.results { &mut lists.writes } else { &mut lists.reads };
            list.extend(llvm_names(register.split('>').next().unwrap()));
        }
    }
    lists.reads.extend(description.implicit_reads.split_whitespace().flat_map(llvm_names));
    lists.writes.extend(description.implicit_writes.split_whitespace().flat_map(llvm_names));
    lists
}

/// Our names for one of LLVM's registers, such as `VGPR2_VGPR3`. None for a constant or a counter.
fn llvm_names(register: &str) -> Vec<String> {
    const NUMBERED: [(&str, &str); 4] =
        [("VGPR", "v"), ("AGPR", "a"), ("SGPR", "s"), ("TTMP", "ttmp")];
    #[rustfmt::skip]
    const NAMED: [(&str, &str); 13] = [
        ("VCC", "vcc"), ("EXEC", "exec"), ("SCC", "scc"), ("M0", "m0"), ("MODE", "mode"), ("FLAT_SCR", "flat_scratch"),
        ("SRC_VCCZ", "vcc"), ("SRC_EXECZ", "exec"), ("SRC_SCC", "scc"), ("LDS_DIRECT", "m0"),
        ("XNACK_MASK", "other"), ("TBA", "other"), ("TMA", "other"),
    ];
    if let Some((_, name)) = NAMED.iter().find(|(start, _)| register.starts_with(start)) {
        return vec![name.to_string()];
    }
    let mut names = Vec::new();
    for word in register.split('_') {
        for (start, letter) in NUMBERED {
            if let Some(number) = word.strip_prefix(start)
                && !number.is_empty()
            {
                names.push(format!("{letter}{number}"));
            }
        }
    }
    names
}

fn our_lists(instruction: &Instruction) -> Lists {
    let effects = instruction.effects().unwrap();
    Lists {
        reads: effects.reads().iter().map(our_name).collect(),
        writes: effects.writes().iter().map(our_name).collect(),
    }
}

fn our_name(register: &Register) -> String {
    if register.file == RegisterFile::Other { "other".into() } else { register.to_string() }
}

/// Each way in which the lists differ, with the register as `Explanation::registers` calls it.
fn differences(ours: &Lists, llvm: &Lists) -> BTreeSet<(Change, String)> {
    let mut found = BTreeSet::new();
    for (change, registers) in [
        (AlsoReads, ours.reads.difference(&llvm.reads)),
        (DoesNotRead, llvm.reads.difference(&ours.reads)),
        (AlsoWrites, ours.writes.difference(&llvm.writes)),
        (DoesNotWrite, llvm.writes.difference(&ours.writes)),
    ] {
        for register in registers {
            let is_numbered =
                register != "m0" && register.ends_with(|last: char| last.is_ascii_digit());
            let kind = if llvm.writes.contains(register) {
                "result"
            } else if is_numbered {
                "numbered"
            } else {
                register
            };
            found.insert((change, kind.to_owned()));
        }
    }
    found
}

impl Explanation {
    fn covers(&self, line: &str, change: Change, register: &str) -> bool {
        self.changes.contains(&change)
            && self.registers.contains(&register)
            && self.texts.iter().any(|text| text.split('|').all(|piece| line.contains(piece)))
    }
}

#[test]
#[ignore = "needs llvm-22-dev and g++"]
fn every_difference_from_llvm_is_explained() {
    let sandbox = Sandbox::with(&[]);
    let descriptions = descriptions(&sandbox);
    let mut unexplained = Vec::new();
    let mut unused = BTreeSet::from_iter(EXPLANATIONS.iter().map(|explanation| explanation.why));
    for (mode, vectors) in vectors() {
        for (vector, dump) in vectors.iter().zip(dumps(&sandbox, &mode, &vectors)) {
            let line = format!("{} {}", mode.gpu, vector.text);
            let ours = our_lists(&mode.decode(&vector.bytes));
            for (change, register) in differences(&ours, &llvm_lists(&dump, &descriptions)) {
                match EXPLANATIONS.iter().find(|row| row.covers(&line, change, &register)) {
                    Some(explanation) => _ = unused.remove(explanation.why),
                    None => unexplained.push(format!("{change:?} {register}: {line}")),
                }
            }
        }
    }
    assert!(
        unexplained.is_empty(),
        "{} differences:\n{}",
        unexplained.len(),
        unexplained.join("\n")
    );
    assert!(unused.is_empty(), "no vector shows {unused:?}");
}

//! `lint`, and the mending of `patch` and `retarget`, against the passes of LLVM that do the same.

use std::collections::{BTreeMap, BTreeSet};

use amdpatch::{Instruction, Lint, Program};

use crate::linting::lint;
use crate::llvm::assembled;
use crate::machine_ir::*;
use crate::porting::retargeted;
use crate::support::*;

const MACHINES: [Machine; 11] = [
    Machine("gfx803/64"),
    Machine("gfx900/64+xnack"),
    Machine("gfx908/64"),
    Machine("gfx90a/64"),
    Machine("gfx942/64"),
    Machine("gfx950/64"),
    Machine("gfx1010/32"),
    Machine("gfx1100/32"),
    Machine("gfx1100/64"),
    Machine("gfx1151/32"),
    Machine("gfx1201/32"),
];

const MORE_MACHINES: [Machine; 8] = [
    Machine("gfx1012/64"),
    Machine("gfx1030/32"),
    Machine("gfx1201/64"),
    Machine("gfx9-generic/64"),
    Machine("gfx9-4-generic/64"),
    Machine("gfx10-1-generic/32"),
    Machine("gfx11-generic/32"),
    Machine("gfx12-generic/32"),
];

const NEEDING_A_BRANCH: [&str; 2] = ["lds-branch-vmem", "vmem-branch-lds"];

/// What LLVM mends in one pass, and how to leave that pass out.
#[derive(Clone, Copy)]
struct Pass {
    name: &'static str,
    /// It turns off a later pass that does a part of the same job.
    off: &'static str,
    /// The kind of finding that is another pass's job.
    other_kind: &'static str,
}

const HAZARDS: Pass =
    Pass { name: "post-RA-hazard-rec", off: "-amdgpu-sgpr-hazard-wait=0", other_kind: "wait" };
const WAITS: Pass = Pass { name: "si-insert-waitcnts", off: "", other_kind: "hazard" };

impl Pass {
    fn with(self, machine: Machine, code: &[u8]) -> Vec<u8> {
        machine.finish(code, &format!("-start-before={}", self.name))
    }

    fn without(self, machine: Machine, code: &[u8]) -> Vec<u8> {
        machine.finish(code, &format!("-start-after={} {}", self.name, self.off))
    }

    fn lint(self) -> Lint {
        Lint::new().ignore(self.other_kind).unwrap().ignore("erratum").unwrap()
    }

    /// The rules that each kernel breaks.
    fn findings(self, file: &[u8]) -> BTreeMap<String, Vec<&'static str>> {
        let report = self.lint().check(&Program::parse(file).unwrap()).unwrap();
        let mut names: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for finding in report.findings() {
            names.entry(finding.kernel().to_string()).or_default().push(finding.name());
        }
        names
    }

    fn fixed(self, file: &[u8]) -> Vec<u8> {
        written(&self.lint().fix(&Program::parse(file).unwrap()).unwrap().1)
    }
}

/// An `s_add` may have the distance to another function, which moves as code grows.
fn line_of(instruction: Instruction) -> String {
    match instruction.mnemonic() {
        Some(name) if name.starts_with("s_add") => name.into(),
        _ => instruction.to_string(),
    }
}

/// The instructions of each function.
fn listings(file: &[u8]) -> BTreeMap<String, Vec<String>> {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    let mut all = BTreeMap::new();
    for kernel in object.kernels().unwrap().chain(object.helpers().unwrap()) {
        let mut lines: Vec<_> = kernel.instructions().unwrap().map(line_of).collect();
        let is_padding = |line: &mut String| line == "s_nop 0" || line == "s_code_end";
        while lines.pop_if(is_padding).is_some() {}
        all.insert(kernel.name().to_string(), lines);
    }
    all
}

#[track_caller]
fn assert_same_code(ours: &[u8], theirs: &[u8], machine: Machine) {
    let ours = listings(ours);
    let mut differences = String::new();
    for (name, lines) in listings(theirs) {
        if ours[&name] != lines {
            differences +=
                &format!("LLVM: {}\nours: {}\n", lines.join("; "), ours[&name].join("; "));
        }
    }
    assert!(differences.is_empty(), "{}\n{differences}", machine.0);
}

/// Counts of kernels, and of the instructions that are added to them.
#[derive(Debug, Default)]
struct Tally {
    kernels: usize,
    changed_by_llvm: usize,
    missed: Vec<String>,
    /// LLVM leaves them as they are.
    found_in_vain: usize,
    flagged_once_mended: usize,
    added_by_llvm: usize,
    added_by_us: usize,
    rules: BTreeSet<&'static str>,
}

impl Tally {
    fn add(&mut self, pass: Pass, machine: Machine, code: &[u8]) {
        let raw = pass.without(machine, code);
        let mended = pass.with(machine, code);
        let fixed = pass.fixed(&raw);
        assert_eq!(pass.findings(&fixed), BTreeMap::new(), "{}", machine.0);

        let found = pass.findings(&raw);
        let theirs = listings(&mended);
        let ours = listings(&fixed);
        for (name, lines) in listings(&raw) {
            let is_changed = theirs[&name] != lines;
            self.kernels += 1;
            self.changed_by_llvm += usize::from(is_changed);
            if is_changed && !found.contains_key(&name) {
                self.missed.push(format!("{} {name}", machine.0));
            }
            self.found_in_vain += usize::from(!is_changed && found.contains_key(&name));
            self.added_by_llvm += theirs[&name].len() - lines.len();
            self.added_by_us += ours[&name].len() - lines.len();
        }
        for (name, rules) in pass.findings(&mended) {
            // LLVM looks only at the last MFMA that wrote some of an operand, and so can overlook another.
            let is_known = rules.iter().all(|&rule| rule == "mfma-result-mfma");
            assert!(is_known, "{} {rules:?}: {}", machine.0, theirs[&name].join("; "));
            self.flagged_once_mended += 1;
        }
        self.rules.extend(found.into_values().flatten());
    }

    /// docs/hazards.md says where the two differ.
    #[track_caller]
    fn assert_close_to_llvm(&self) {
        println!("{self:?}");
        assert!(self.changed_by_llvm > 0);
        assert!(100 * self.missed.len() <= self.changed_by_llvm);
        assert!(100 * self.found_in_vain <= self.changed_by_llvm);
        assert!(100 * self.flagged_once_mended <= self.kernels);
        assert!(10 * self.added_by_us <= 11 * self.added_by_llvm);
    }
}

/// The names in the manual's tables of hazards, which alone have a hyphen.
fn documented_hazards() -> BTreeSet<&'static str> {
    let rows = include_str!("../../docs/hazards.md").lines();
    let names = rows.filter_map(|row| row.strip_prefix("| `")?.split('`').next());
    names.filter(|name| name.contains('-') && !name.starts_with('-')).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_pair_of_instructions_gets_llvms_remedy() {
    let mut untried = documented_hazards();
    assert!(untried.len() > 40);
    for machine in MACHINES {
        let code = every_pair(machine);
        let raw = HAZARDS.without(machine, &code);
        assert_same_code(&HAZARDS.fixed(&raw), &HAZARDS.with(machine, &code), machine);
        for name in HAZARDS.findings(&raw).into_values().flatten() {
            untried.remove(name);
        }
    }
    assert_eq!(untried, NEEDING_A_BRANCH.into());
}

#[test]
#[ignore = "needs LLVM 22"]
fn random_kernels_have_the_hazards_that_llvm_mends() {
    let mut tally = Tally::default();
    for machine in MACHINES.into_iter().chain(MORE_MACHINES) {
        tally.add(HAZARDS, machine, &random_kernels(machine, 500));
    }
    tally.assert_close_to_llvm();
    assert!(tally.rules.is_superset(&NEEDING_A_BRANCH.into()));
}

#[test]
#[ignore = "needs LLVM 22"]
fn random_kernels_lack_the_waits_that_llvm_inserts() {
    let mut tally = Tally::default();
    for machine in MACHINES {
        tally.add(WAITS, machine, &random_kernels(machine, 500));
    }
    tally.assert_close_to_llvm();
    let counters = ["dscnt", "expcnt", "kmcnt", "lgkmcnt", "loadcnt", "vmcnt"];
    assert_eq!(tally.rules, counters.into());
}

#[test]
#[ignore = "needs LLVM 22"]
fn compiled_kernels_have_findings_only_where_a_pass_is_left_out() {
    let sandbox = Sandbox::with(&[("k.cl", include_bytes!("../hazards/kernels.cl"))]);
    for pass in [HAZARDS, WAITS] {
        let mut tally = Tally::default();
        for machine in MACHINES {
            sandbox.tool(&format!("clang-22 {} -O2 -S -emit-llvm k.cl", machine.clang_flags()));
            tally.add(pass, machine, &machine.stop_before(pass.name, &sandbox.read("k.ll")));
        }
        // Before a second call, LLVM waits for the return address of the first, which its callee has read.
        tally.missed.retain(|kernel| kernel != "gfx1201/32 call");
        tally.assert_close_to_llvm();
        assert_eq!((tally.missed.len(), tally.flagged_once_mended), (0, 0));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn retargeting_mends_as_llvm_does_for_the_other_gpu() {
    for (from, to) in
        [("gfx1030/32", "gfx1012/32"), ("gfx1151/32", "gfx1101/32"), ("gfx942/64", "gfx950/64")]
    {
        let [from, to] = [from, to].map(Machine);
        let code = every_pair(from);
        let moved = retargeted(&HAZARDS.without(from, &code), to.gpu());
        assert_same_code(&moved, &HAZARDS.with(to, &code), to);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_function_with_too_much_under_way_is_named_as_unchecked() {
    let unchecked = |loads: usize| {
        let skipped_load =
            |index| format!("s_cbranch_scc1 2\nds_read_b32 v{}, v0\n", 1 + index % 100);
        let code: String = (0..loads).map(skipped_load).collect();
        let report = lint(&assembled("gfx1030", &code, ".amdhsa_next_free_vgpr 128"));
        report.unchecked().iter().map(|one| one.reason().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(unchecked(500), [""; 0]);
    assert_eq!(unchecked(5000), ["its hazards take too many steps to follow"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_patch_that_removes_llvms_remedies_gets_them_back() {
    for (machine, pass, remedy) in [
        (Machine("gfx90a/64"), HAZARDS, "s_nop"),
        (Machine("gfx1010/32"), HAZARDS, "s_waitcnt_depctr"),
        (Machine("gfx1100/32"), WAITS, "s_waitcnt"),
        (Machine("gfx1201/32"), HAZARDS, "s_wait_alu"),
    ] {
        let mended = pass.with(machine, &random_kernels(machine, 200));
        let had = pass.findings(&mended).len();
        let removal = rules(&format!("{remedy} => s_nop 0"));
        let careless = patched(&mended, &removal.clone().allow_hazards(true));
        assert!(pass.findings(&careless).len() > had, "{}", machine.0);
        assert!(pass.findings(&patched(&mended, &removal)).len() <= had, "{}", machine.0);
    }
}

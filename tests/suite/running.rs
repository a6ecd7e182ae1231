//! `run`, as a user runs it.

use amdpatch::emulate::{Argument, Launch};
use amdpatch::{Program, Register, RegisterFile};

use crate::faults::START;
use crate::linting::kernel_for;
use crate::support::*;

const SAXPY: &str = "run k --kernel saxpy --grid 100 --group 64";

fn floats(values: impl Iterator<Item = f32>) -> Vec<u8> {
    values.flat_map(f32::to_le_bytes).collect()
}

fn saxpy() -> Sandbox {
    let x = floats((0..100).map(|index| index as f32));
    Sandbox::with(&[
        ("k", &fixture("hsa/saxpy-gfx1030.co")),
        ("x", &x),
        ("y", &floats([0.5; 100].into_iter())),
    ])
}

fn multiples(factor: f32, addend: f32) -> Vec<u8> {
    floats((0..100).map(|index| factor * index as f32 + addend))
}

#[test]
fn arguments_are_files_and_numbers() {
    let sandbox = saxpy();
    assert!(sandbox.run(&format!("{SAXPY} f32:3 in:x io:y:sum")).ok().ends_with("wrote sum\n"));
    assert_eq!(sandbox.read("sum"), multiples(3.0, 0.5));
    assert_eq!(sandbox.read("y"), multiples(0.0, 0.5));
    for two in ["F32:2.0", "hex:00000040", "u32:0x40000000", "i32:1073741824"] {
        let report = sandbox.run(&format!("{SAXPY} {two} in:x out:product:0x190 --json")).json();
        assert_eq!(sandbox.read("product"), multiples(2.0, 0.0));
        assert_eq!(report["written"][0], "product");
        assert!(report["operations"].as_array().unwrap().contains(&"v_fmac_f32".into()));
    }
    sandbox.run(&format!("{SAXPY} f32:-1 in:x io:y:y")).ok();
    assert_eq!(sandbox.read("y"), multiples(-1.0, 0.5));
}

#[test]
fn wrong_arguments_get_the_signature() {
    let sandbox = saxpy();
    let signature = "saxpy(float a: a value of 4 bytes, float* x: a buffer, float* y: a buffer)";
    let cases = [
        ("f32:1 in:x", "it takes 3 arguments, but got 2"),
        ("f64:1 in:x out:o:400", "argument 1 is a value of 8 bytes"),
        ("in:x in:x out:o:400", "argument 1 is a buffer"),
        ("f32:1 lds:64 out:o:400", "argument 2 is LDS"),
        ("f32:1 u64:4096 out:o:400", "argument 2 is a value of 8 bytes"),
        ("--kernarg k.args", "its arguments take 24 bytes, but 3 were given"),
    ];
    sandbox.write("k.args", [0; 3]);
    for (arguments, message) in cases {
        sandbox.run(&format!("{SAXPY} {arguments}")).fails(2, message).fails(2, signature);
    }
    assert_eq!(sandbox.names(), ["k", "k.args", "x", "y"]);
}

#[test]
fn a_mistake_in_the_command_is_named_and_nothing_is_written() {
    let sandbox = saxpy();
    let cases = [
        ("saxpy --grid 0 --group 64 f32:1 in:x out:o:400", "at least 1"),
        ("saxpy --grid 1,2,3,4 --group 64", "at most three sides"),
        ("saxpy --grid 64 --group 32 f32:1 in:x out:o:400", "must be [64, 1, 1]"),
        ("saxpy --grid 64 --group 64 --lds 65537 f32:1 in:x out:o:400", "gfx1030 has 65536"),
        ("saxpy --grid 64 --group 64 u8:256", "out of range"),
        ("saxpy --grid 64 --group 64 hex:abc", "two hexadecimal digits"),
        ("saxpy --grid 64 --group 64 x", "write in:FILE"),
        ("saxpy --grid 64 --group 64 f32:1 in:none out:o:400", "cannot read none"),
        ("saxpy --grid 64 --group 64 f32:1 in:x out:x:400", "it is an input"),
        ("saxpy --grid 64 --group 64 f32:1 out:o:400 out:o:400", "two arguments are saved in o"),
        ("saxpy --grid 64 --group 64 f32:1 in:x out:o:99999999999999", "--limit memory_bytes=N"),
        (
            "saxpy --grid 4000000000,4000000000 --group 64 f32:1 in:x out:o:400",
            "--limit instructions=N",
        ),
        ("other --grid 64 --group 64", "there are no kernels"),
    ];
    for (line, message) in cases {
        sandbox.run(&format!("run k --kernel {line}")).fails(2, message);
    }
    assert_eq!(sandbox.names(), ["k", "x", "y"]);
}

#[test]
fn the_id_of_a_work_group_must_fit_its_register() {
    let sandbox = Sandbox::with(&[("k", &kernel_for("gfx1201", "s_endpgm"))]);
    let run =
        |grid: &str| sandbox.run(&format!("run k --kernel mix --grid {grid} --group 64 u64:0"));
    run("1,65536").ok();
    for grid in ["1,65537", "1,1,65537"] {
        run(grid).fails(2, "at most 65536 work-groups");
    }
}

#[test]
fn after_a_fault_nothing_is_written() {
    let sandbox = saxpy();
    sandbox.write("old", "old");
    let ran = sandbox.run(&format!("{SAXPY} f32:1 in:x out:old:396 --json"));
    let ran = ran.fails(1, "k: wave 1 of work-group (1, 0, 0), at 0x");
    let report: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(report["fault"]["kind"], "memory");
    let limited = format!("{SAXPY} f32:1 in:x out:old:400 --limit instructions=30");
    sandbox.run(&limited).fails(1, "limit of 30 instructions").fails(1, "--limit instructions=N");
    assert_eq!(sandbox.read("old"), b"old");
}

#[test]
fn a_replay_updates_its_memory_in_place() {
    let sandbox = saxpy();
    let pointers = [0x1_0000_u64, 0x1_ffff_ff00].map(u64::to_le_bytes);
    sandbox.write("args", [&4_f32.to_le_bytes(), &[0; 4], pointers.as_flattened()].concat());
    std::fs::hard_link(sandbox.path().join("y"), sandbox.path().join("mapped")).unwrap();
    let replay =
        |memory: &str| sandbox.run(&format!("{SAXPY} --kernarg args --memory 65536=x {memory}"));

    replay("--memory 0x1fffffefc=y").fails(1, "outside every buffer");
    replay("--memory 0x10100=y").fails(2, "overlaps");
    replay("--memory 0x1ffffff00=x").fails(2, "named twice");
    #[cfg(unix)]
    replay("--memory 0x1ffffff00=y --memory 0x900000=mapped").fails(2, "named twice");
    assert_eq!(sandbox.read("mapped"), multiples(0.0, 0.5));
    replay("--memory 0x1ffffff00=y").ok();
    assert_eq!(sandbox.read("mapped"), multiples(4.0, 0.5));
}

#[test]
fn a_trace_has_a_line_for_each_instruction() {
    let said = saxpy().run(&format!("{SAXPY} f32:2 in:x io:y:y --trace")).ok();
    let traced = said.lines().filter(|line| line.contains(" exec=")).count();
    assert!(said.contains(&format!("ran {traced} instructions")), "{said}");
    let last = said.lines().rfind(|line| line.contains("v_fmac_f32")).unwrap();
    let values = [192.5_f32, 194.5, 196.5, 198.5].map(f32::to_bits);
    assert!(last.starts_with("1,0,0/1 0x") && last.ends_with(&format!("={values:x?}")), "{last}");
}

#[test]
fn a_tracer_sees_each_wave_and_its_registers() {
    let file = kernel_for("gfx1030", "v_add_nc_u32 v1, 5, v0");
    let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
    let kernel = object.kernels().unwrap().next().unwrap();
    let mut seen = Vec::new();
    let launch = Launch::new(kernel, [35, 1, 1], [64, 1, 1]).trace(|executed| {
        if executed.instruction().address() == kernel.address() {
            let sums = executed.value(Register::new(RegisterFile::Vector, 1, 1));
            seen.push((executed.wave().index, executed.exec(), sums[2]));
            assert!(executed.value(Register::new(RegisterFile::Vector, 255, 1)).is_empty());
        }
    });
    launch.run(&mut [Argument::Buffer(&mut [0; 4])]).unwrap();
    assert_eq!(seen, [(0, 0xffff_ffff, 7), (1, 0b111, 39)]);
}

/// `mix.cl`, by hand.
#[test]
fn every_kind_of_code_object_runs() {
    let data = Vec::from_iter((0..66_u32).map(|index| index * 0x0101_0107 + 1));
    let mut expected = data.clone();
    for lane in 0..64 {
        let twisted = data[63 - lane].wrapping_mul(data[63 - lane]).wrapping_add(7);
        expected[lane] =
            ((u64::from(twisted) << 32 | u64::from(data[64])) >> (data[65] % 4 * 8)) as u32;
    }
    let bytes_of = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let sandbox = Sandbox::with(&[("data", &bytes_of(&data))]);
    let names = "v2.co v3.co v4.co v5.co v6.co gfx90a.co gfx1030.co gfx1030.o gfx1201.co stripped.co no-sections.co";
    for name in names.split(' ') {
        sandbox.write("k", fixture(&format!("hsa/mix-{name}")));
        sandbox.run("run k --kernel mix --grid 64 --group 64 io:data:mixed").ok();
        assert_eq!(sandbox.read("mixed"), bytes_of(&expected), "{name}");
    }
}

#[test]
fn one_kernel_of_a_library_is_chosen() {
    let sandbox = Sandbox::with(&[("lib", &fixture("hip/libtwo-compressed.so"))]);
    let run = |choice: &str| sandbox.run(&format!("run lib --grid 64 --group 64 {choice}"));
    run("--kernel *").fails(2, "choose one with --kernel, --target or --object");
    run("--kernel * --object 0").fails(2, "its signature is");
    sandbox.write("lib", fixture("catalyst/sha256-cypress.bin"));
    run("--kernel search").fails(2, "the emulator runs gfx801 to gfx1201");
    sandbox.write("lib", fixture("hsa/shader-pal.o"));
    run("--kernel *").fails(2, "only the kernels of HSA code objects");
}

/// Each work-group is long enough for the others to be tried beside it.
#[test]
fn threads_do_not_change_a_result() {
    let delay = "s_mov_b32 s3, 400; s_sub_u32 s3, s3, 1; s_cbranch_scc0 -2";
    let start = format!("{START}; {delay}; s_mov_b64 exec, 1; v_lshlrev_b32 v1, 2, s6");
    let store = "global_store_dword v1, v2, s[0:1] offset:4";
    let load = "global_load_dword v2, v1, s[0:1] glc; s_waitcnt vmcnt(0)";
    let counting = Vec::from_iter(1..=200_u32);
    let cases = [
        // Each has a word of its own.
        (format!("v_add_u32 v2, s6, 1; {store}"), counting.clone()),
        // Each adds to what the one before it stored.
        (format!("{load}; v_add_u32 v2, 1, v2; {store}"), counting.clone()),
        // Each spins until the one before it has stored.
        (
            format!(
                "{load}; v_cmp_ne_u32 vcc, s6, v2; s_cbranch_vccnz -5; v_add_u32 v2, 1, v2; {store}"
            ),
            counting,
        ),
        // Each takes a ticket.
        (
            format!(
                "v_mov_b32 v2, 1; v_mov_b32 v3, 0; global_atomic_add v2, v3, v2, s[0:1] glc; s_waitcnt vmcnt(0); {store}"
            ),
            Vec::from_iter(0..200),
        ),
        // All write one word, and the last wins.
        (format!("v_mov_b32 v2, s6; v_mov_b32 v1, 0; {store}"), [vec![199], vec![0; 199]].concat()),
    ];
    for (code, expected) in cases {
        let sandbox = Sandbox::with(&[("k", &kernel_for("gfx906", &format!("{start}; {code}")))]);
        let launch = "run k --kernel mix --grid 12800 --group 64 out:o:804";
        let alone = sandbox.run(&format!("{launch} --threads 1")).ok();
        assert_eq!(sandbox.run(&format!("{launch} --threads 4")).ok(), alone);
        assert_eq!(
            sandbox.read("o")[4..],
            Vec::from_iter(expected.iter().flat_map(|word| word.to_le_bytes())),
            "{code}"
        );
        // Under this limit there is no room for the threads' journals.
        sandbox
            .run(&format!(
                "{} --threads 4 --limit memory_bytes=50000",
                launch.replace(":o:", ":p:")
            ))
            .ok();
        assert_eq!(sandbox.read("p"), sandbox.read("o"));
        // The first fault is reported, whichever thread met it.
        let short = launch.replace("804", "400");
        if !code.contains("v_mov_b32 v1, 0") {
            sandbox.run(&format!("{short} --threads 4")).fails(1, "work-group (99, 0, 0)");
        }
    }
}

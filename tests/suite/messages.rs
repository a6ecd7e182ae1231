//! What errors and reports say.

use amdpatch::{Gpu, Instruction, Pattern, Port, Program, ReadOptions, Rules};
use amdpatch_testkit::catalyst::{self, Kernel, Layout};

use crate::assembly::*;
use crate::support::*;

#[test]
fn a_gpu_is_known_by_its_product_and_never_taken_for_another_chip() {
    for (product, gpu) in [
        ("780M", "gfx1103"),
        ("AMD Radeon 780M Graphics", "gfx1103"),
        ("RX 580", "gfx803"),
        ("Radeon RX 6600 XT", "gfx1032"),
        ("MI355X", "gfx950"),
    ] {
        assert_eq!(product.parse::<Gpu>().unwrap().to_string(), gpu);
    }
    let complaint = |name: &str| name.parse::<Gpu>().unwrap_err().to_string();
    for unknown in ["790M", "RX 585", "MI260", "navi25"] {
        assert!(!complaint(unknown).contains("did you mean"), "{}", complaint(unknown));
    }
    assert!(complaint("6700 XT").contains("did you mean rx6700xt?"));
    assert!(complaint("gfx1203").contains("did you mean gfx1"));
}

#[test]
fn a_mistake_far_along_a_line_is_pointed_at() {
    let blanks = " ".repeat(70_000);
    let file = format!("[[rule]]\nmatch = 's_nop 0'\nreplace = {blanks}'s_nop $x'");
    let error = Rules::from_toml(&file).unwrap_err().to_string();
    assert!(error.starts_with("line 3, column 70018: ") && error.len() < 500, "{error}");
    let [.., line, carets] = error.lines().collect::<Vec<_>>()[..] else { panic!("{error}") };
    assert_eq!(line.find("$x"), carets.find("^^"));

    let text = format!("s_mov_b32 s0, {blanks}nonsense");
    assert!(text.parse::<Pattern>().unwrap_err().to_string().ends_with(" ^^^^^^^^"));
    assert!(Instruction::parse(&text, "gfx900".parse().unwrap(), None).is_err());
}

#[test]
fn an_error_reads_well_when_main_returns_it() {
    let error = read_error(&fixture("hsa/mix-v5.co")[..500]);
    assert_eq!(format!("{error:?}"), format!("Malformed: {error}"));
}

#[test]
fn only_the_command_names_its_flags() {
    let object = kernel_of("gfx1030", "ds_write_b64 v0, v[2:3]");
    let library = fixture("hip/libtwo.so");
    let nameless = with_bytes_at(&object, 48, &[0]);
    let parse = |file| Program::parse(file).unwrap();
    let port = |to: &str| Port::to(to.parse().unwrap());
    let mut options = ReadOptions::default();
    options.limits.table_entries = 1;
    let sandbox =
        Sandbox::with(&[("object", &object), ("library", &library), ("nameless", &nameless)]);
    for (error, line, advice) in [
        (
            port("gfx1030").check(&parse(&nameless)).unwrap_err(),
            "check nameless --to gfx1030",
            "--assume",
        ),
        (
            Program::parse_with(&object, &options).unwrap_err(),
            "inspect object --limit table_entries=1",
            "--limit table_entries=N",
        ),
        (
            port("gfx1010").keep_size(true).retarget(&parse(&object)).unwrap_err(),
            "retarget object --to gfx1010 --keep-size -o out",
            "--accept-unproven",
        ),
        (
            port("gfx900").retarget(&parse(&object)).unwrap_err(),
            "retarget object --to gfx900 -o out",
            "`check`",
        ),
        (
            replaced(&library, 9, &object).unwrap_err(),
            "replace library --object 9 --with object -o out",
            "`inspect",
        ),
        (
            replaced(&library, 0, &library).unwrap_err(),
            "replace library --object 0 --with library -o out",
            "`extract`",
        ),
        (
            pruned(&library, &["gfx1032"]).unwrap_err(),
            "prune library --keep gfx1032 -o out",
            "`amdpatch retarget`",
        ),
    ] {
        let message = error.to_string();
        assert!(!message.contains(advice) && !message.contains("--"), "{message}");
        let said = sandbox.run(line).stderr;
        assert!(said.contains(&message) && said.contains(advice), "{said}");
    }
}

#[test]
fn a_count_of_one_is_singular_and_a_hint_fits_its_rule() {
    let file = kernel_of("v5", "s_sleep 1");
    let complaint = |rules: Rules| refused(&file, &rules).to_string();
    assert!(complaint(rules("s_sleep 1 => s_sleep 2").expect(2)).contains("has 1 site, but"));
    assert!(
        complaint(rules("s_sleep 1 => s_mov_b32 s0, 0x1234").keep_size(true))
            .contains("1 of 1 site cannot")
    );
    assert!(!complaint(rules("s_sleep 9 => s_sleep 2")).contains("placeholder"));
    let patched_already = refused(&fixture("catalyst/sha256-cypress.bin"), &Rules::bfi_int());
    assert!(patched_already.to_string().contains("placeholder"));
}

#[test]
fn a_site_that_keeps_its_bytes_is_said_to() {
    let sandbox = Sandbox::with(&[("in", &kernel_of("v5", "s_sleep 1; s_sleep 2"))]);
    let line = "patch in -e 's_sleep _ => s_sleep 2' --dry-run";
    let text = sandbox.run(line).ok();
    assert!(text.contains("s_sleep 2  unchanged") && text.contains("1 site unchanged"), "{text}");
    let report = sandbox.run(&format!("{line} --json")).json();
    assert_eq!([&report["rewritten"], &report["unchanged"]], [2, 1]);
    assert_eq!([0, 1].map(|index| report["sites"][index]["unchanged"].clone()), [false, true]);
}

#[test]
fn reports_demangle_kernels() {
    let kernel = Kernel::new("_Z6searchPj", placeholder_code());
    let file = catalyst::program(catalyst::CYPRESS, &[kernel], &Layout::default());
    let sandbox = Sandbox::with(&[("in", &file)]);
    for line in ["patch in --builtin bfi-int -o out", "diff in out"] {
        assert!(sandbox.run(line).stdout.contains("search(unsigned int*)"), "{line}");
    }
}

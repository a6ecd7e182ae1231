//! Tensile's folders, made up. `real_installs` and `hipblaslt` have the real libraries read the results.

use amdpatch_testkit::msgpack::{Value, decode, encode, map};
use amdpatch_testkit::tensile::*;

use crate::support::*;

const LAZY: &str = "in/TensileLibrary_lazy_gfx1030.dat";
const MAPPING: &str = "TensileLiteLibrary_lazy_Mapping.dat";
const EXT_OPS: &str = "hipblasltExtOpLibrary.dat";
const FALLBACK: &str = "TensileLibrary_SS_fallback";
const RETARGET: &str = "retarget in --to gfx1036 --in-place";

fn compute_units() -> Value {
    node("CUCount", 104.into())
}

fn write_files_of(sandbox: &Sandbox, folder: &str, gpu: &str, code: &[u8]) {
    let write = |name: String, bytes: &[u8]| sandbox.write(&format!("{folder}/{name}"), bytes);
    let tuned = format!("TensileLibrary_SS_{gpu}");
    let with_units = is_all(vec![node("Processor", gpu.into()), compute_units()]);
    let rows = [(with_units, &*tuned), (is_gpu(gpu), &*tuned), (always(), FALLBACK)];
    write(format!("TensileLibrary_lazy_{gpu}.dat"), &lazy_index(&rows));
    write(format!("{tuned}.dat"), &solution_index(&format!("Custom_{gpu}"), is_gpu(gpu)));
    write(format!("{tuned}.co"), code);
    write(format!("{FALLBACK}_{gpu}.hsaco"), code);
}

fn library() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    write_files_of(&sandbox, "in", "gfx1030", &fixture("hsa/saxpy-gfx1030.co"));
    write_files_of(&sandbox, "in", "gfx90a", &fixture("hsa/mix-gfx90a.co"));
    sandbox.write(&format!("in/{FALLBACK}.dat"), solution_index("Slow", always()));
    let prefixes = ["TensileLibrary_SS_gfx1030", "TensileLibrary_SS_gfx90a"];
    sandbox.write(&format!("in/{MAPPING}"), mapping(&prefixes));
    sandbox.write(&format!("in/{EXT_OPS}"), ext_ops(&["gfx90a", "gfx1030"]));
    sandbox
}

fn files_for(gpu: &str) -> Vec<String> {
    let mut names = vec![
        format!("{FALLBACK}.dat"),
        format!("{FALLBACK}_{gpu}.hsaco"),
        format!("TensileLibrary_SS_{gpu}.co"),
        format!("TensileLibrary_SS_{gpu}.dat"),
        format!("TensileLibrary_lazy_{gpu}.dat"),
        MAPPING.into(),
        EXT_OPS.into(),
    ];
    names.sort();
    names
}

#[test]
fn the_files_are_renamed_and_no_index_tests_the_gpu() {
    let sandbox = library();
    let ran = sandbox.run("retarget in --to gfx1036 -o out");
    assert_eq!(ran.stderr, "");
    assert_eq!(sandbox.files("out"), files_for("gfx1036"));
    let read = |name: &str| sandbox.read(&format!("out/{name}"));
    assert_eq!(targets(&read("TensileLibrary_SS_gfx1036.co")), ["gfx1036"]);

    let tuned = "TensileLibrary_SS_gfx1036";
    let rows = [(is_all(vec![compute_units()]), tuned), (always(), tuned), (always(), FALLBACK)];
    assert_eq!(decode(&read("TensileLibrary_lazy_gfx1036.dat")), decode(&lazy_index(&rows)));
    let solutions = solution_index("Custom_gfx1030", node("AMDGPU", always()));
    assert_eq!(read("TensileLibrary_SS_gfx1036.dat"), solutions);
    assert_eq!(read(MAPPING), mapping(&[tuned, "TensileLibrary_SS_gfx90a"]));
    assert_eq!(read(EXT_OPS), ext_ops(&["gfx90a", "gfx1036"]));
}

#[test]
fn in_place_the_sources_files_go_and_a_second_run_changes_nothing() {
    let sandbox = library();
    sandbox.run(RETARGET).ok();
    let after = sandbox.tree("in");
    assert!(after.keys().all(|name| !name.contains("gfx1030")));
    assert_eq!(after.keys().filter(|name| name.contains("gfx90a")).count(), 4);
    sandbox.run(RETARGET).ok();
    assert!(sandbox.tree("in") == after);

    sandbox.run("prune in --keep gfx1036 --in-place").ok();
    assert_eq!(sandbox.files("in"), files_for("gfx1036"));
}

#[test]
fn a_kept_label_leaves_names_and_indexes_and_survives_pruning() {
    let sandbox = library();
    let index = sandbox.read(LAZY);
    sandbox.run("retarget in --to gfx1010 --keep-label --in-place").ok();
    assert!(sandbox.run("check in --to gfx1010").ok().contains("HSA_OVERRIDE_GFX_VERSION=10.3.0"));
    sandbox.run("prune in --keep gfx1010 --in-place").ok();
    assert_eq!(sandbox.files("in"), files_for("gfx1030"));
    assert_eq!(sandbox.read(LAZY), index);
    assert_eq!(targets(&sandbox.read("in/TensileLibrary_SS_gfx1030.co")), ["gfx1010:xnack-"]);
}

#[test]
fn a_kept_label_is_judged_and_not_the_gpus_own_files() {
    let sandbox = library();
    sandbox
        .run(&format!("retarget {} --to gfx1010 -o own", fixture_path("hsa/saxpy-gfx1030.co")))
        .ok();
    write_files_of(&sandbox, "in", "gfx1010", &sandbox.read("own"));
    sandbox.run("retarget in --from gfx1030 --to gfx1010 --keep-label --in-place").ok();
    assert!(sandbox.run("check in --to gfx1010").ok().contains("HSA_OVERRIDE_GFX_VERSION=10.3.0"));
}

#[test]
fn code_that_was_retargeted_under_its_old_names_gets_the_new_ones() {
    let sandbox = library();
    for name in ["TensileLibrary_SS_gfx1030.co", "TensileLibrary_SS_fallback_gfx1030.hsaco"] {
        sandbox.run(&format!("retarget in/{name} --to gfx1036 --in-place")).ok();
    }
    assert_eq!(
        sandbox.run("check in --to gfx1036 --json").json()["libraries"][0]["present"],
        false
    );
    sandbox.run("retarget in --to gfx1036 -o out").ok();
    assert_eq!(sandbox.files("out"), files_for("gfx1036"));
}

#[test]
fn the_source_is_kept_unless_an_index_can_serve_only_one() {
    let sandbox = library();
    let line = format!("{RETARGET} --keep-source");
    let ran = sandbox.refuses(&line, 1, "refused");
    assert!(
        ran.stdout.contains("cannot serve the source and the new GPU at once"),
        "{}",
        ran.stdout
    );

    std::fs::remove_file(sandbox.path().join("in").join(MAPPING)).unwrap();
    let old = sandbox.read("in/TensileLibrary_SS_gfx1030.co");
    sandbox.run(&line).ok();
    assert!(sandbox.read("in/TensileLibrary_SS_gfx1030.co") == old);
    assert_eq!(targets(&sandbox.read("in/TensileLibrary_SS_gfx1036.co")), ["gfx1036"]);
    assert_eq!(sandbox.read(&format!("in/{EXT_OPS}")), ext_ops(&["gfx90a", "gfx1030", "gfx1036"]));
}

#[test]
fn a_folder_for_each_gpu_is_renamed_too() {
    let sandbox = Sandbox::with(&[]);
    write_files_of(&sandbox, "in/gfx1030", "gfx1030", &fixture("hsa/saxpy-gfx1030.co"));
    sandbox.write(&format!("in/gfx1030/{EXT_OPS}"), ext_ops(&["gfx1030"]));
    sandbox.run(RETARGET).ok();
    assert_eq!(sandbox.files("in/gfx1036").len(), 5);
    assert_eq!(sandbox.read(&format!("in/gfx1036/{EXT_OPS}")), ext_ops(&["gfx1036"]));
    assert!(!sandbox.path().join("in/gfx1030").exists());
}

#[cfg(unix)]
#[test]
fn a_link_to_a_renamed_folder_follows_it() {
    let sandbox = Sandbox::with(&[]);
    write_files_of(&sandbox, "in/gfx1030", "gfx1030", &fixture("hsa/saxpy-gfx1030.co"));
    std::os::unix::fs::symlink("gfx1030", sandbox.path().join("in/current")).unwrap();
    sandbox.run("retarget in --to gfx1036 --whole -o out").ok();
    assert!(sandbox.tree("out")["current"] == Node::Link("gfx1036".into()));
    sandbox.run(RETARGET).ok();
    assert!(sandbox.tree("in") == sandbox.tree("out"));
}

#[test]
fn tuned_kernels_are_preferred_to_a_nearer_gpus_slow_ones() {
    let sandbox = library();
    sandbox.write("in/TensileLibrary_lazy_gfx1010.dat", lazy_index(&[(always(), FALLBACK)]));
    sandbox
        .run(&format!(
            "retarget in/{FALLBACK}_gfx1030.hsaco --to gfx1010 -o in/{FALLBACK}_gfx1010.hsaco"
        ))
        .ok();
    let report = sandbox.run("check in --to gfx1012 --json").json();
    assert_eq!(report["libraries"][0]["sources"][0], "gfx1030");
}

#[test]
fn a_file_for_each_setting_of_xnack_is_judged_in_its_own() {
    let sandbox = library();
    for mode in ["xnack+", "xnack-"] {
        let line = format!(
            "retarget {} --to gfx90a:{mode} --accept-unproven -o in/Kernels.so-000-gfx90a-{mode}.hsaco",
            fixture_path("hsa/mix-v5.co")
        );
        sandbox.run(&line).ok();
    }
    assert_eq!(
        sandbox.run("check in --to gfx90a --json").json()["files"].as_array().unwrap().len(),
        4
    );
    sandbox.run("prune in --keep gfx90a:xnack- --in-place").ok();
    assert_eq!(sandbox.files("in")[0], "Kernels.so-000-gfx90a-xnack-.hsaco");
    assert_eq!(sandbox.files("in")[1..], files_for("gfx90a"));
}

#[test]
fn a_damaged_index_is_an_error_with_its_place() {
    let whole = library().read(LAZY);
    let cut = whole.len() - 9;
    let longer = [&whole[..], b"more"].concat();
    // A list whose one item is cut short, of a type that Tensile never writes.
    let extension = [0x91, 0xd4, 1];
    let lists_in_lists = [0x91; 100_000];
    for (index, place) in [
        (&whole[..cut], "gfx1030.dat: at offset "),
        (&longer, &format!("at offset {} ", whole.len())),
        (&extension, "the index is truncated or damaged"),
        (&lists_in_lists, "the index is truncated or damaged"),
    ] {
        let sandbox = library();
        sandbox.write(LAZY, index);
        for line in
            [RETARGET, "check in --to gfx1030", "prune in --keep gfx1030 --in-place", "inspect in"]
        {
            sandbox.refuses(line, 2, place);
        }
    }
}

#[test]
fn an_index_of_an_unknown_shape_is_refused_unless_the_label_is_kept() {
    let other_test = node("AMDGPU", node("TargetProcessor", "gfx1030".into()));
    let cases = [
        (LAZY, encode(&Value::Array(Vec::new())), "it is no map"),
        (LAZY, encode(&map([("version", 9.into())])), "it lacks a list of `solutions`"),
        (LAZY, lazy_index(&[(other_test, FALLBACK)]), "it names gfx1030 here"),
        (LAZY, lazy_index(&[(is_gpu("gfx1031"), FALLBACK)]), "but asks for `gfx1031`"),
        (LAZY, lazy_index(&[(is_gpu("gfx1030"), "Library_gfx1010")]), "but names gfx1010 here"),
        (
            "in/TensileLibrary.dat",
            lazy_index(&[(is_gpu("gfx1030"), FALLBACK)]),
            "several GPUs share it",
        ),
        ("in/TensileLibrary_gfx1030.yaml", b"solutions: []".to_vec(), "YAML or compressed"),
    ];
    for (name, index, cause) in cases {
        let sandbox = library();
        sandbox.write(name, index);
        for line in [&format!("{RETARGET} --allow-partial"), "check in --to gfx1036"] {
            let ran = sandbox.refuses(line, 1, "");
            assert!(ran.stdout.contains(cause), "{}", ran.stdout);
        }
        sandbox.run(&format!("{RETARGET} --keep-label")).ok();
    }
}

#[test]
fn a_name_that_is_taken_is_not_overwritten() {
    let sandbox = library();
    std::fs::create_dir(sandbox.path().join("in/TensileLibrary_lazy_gfx1036.dat")).unwrap();
    let ran = sandbox.refuses(RETARGET, 1, "refused");
    assert!(ran.stdout.contains("its new name is taken"), "{}", ran.stdout);
}

#[test]
fn shared_code_for_another_generation_is_a_caveat() {
    let sandbox = library();
    sandbox.write("in/hipblasltTransform.hsaco", fixture("hsa/mix-gfx90a.co"));
    let report = sandbox.run("check in --to gfx1030").ok();
    assert!(
        report.contains("caveat: hipblasltTransform.hsaco has code only for gfx90a"),
        "{report}"
    );
}

#[test]
fn files_that_were_copied_to_the_new_names_get_their_indexes_mended() {
    let sandbox = library();
    sandbox.run("retarget in --to gfx1036 -o expected").ok();
    for name in files_for("gfx1030") {
        sandbox.write(
            &format!("in/{}", name.replace("gfx1030", "gfx1036")),
            sandbox.read(&format!("in/{name}")),
        );
    }
    sandbox.run("retarget in --to gfx1036 -o out").ok();
    assert!(sandbox.tree("out") == sandbox.tree("expected"));
}

#[test]
fn missing_files_are_named() {
    let cases = [
        (&["lazy"][..], 0, "there is no TensileLibrary_lazy_gfx1030.dat"),
        (&[".co"], 0, "but no `.co` file"),
        (&[".co", ".hsaco"], 1, "it has indexes for gfx1030, but no code"),
    ];
    for (removed, status, message) in cases {
        let sandbox = library();
        for name in sandbox.files("in") {
            if removed.iter().any(|word| name.contains(word)) {
                std::fs::remove_file(sandbox.path().join("in").join(name)).unwrap();
            }
        }
        let ran = sandbox.run("check in --to gfx1030").fails(status, "");
        assert!(ran.stdout.contains(message), "{}", ran.stdout);
    }
}

#[test]
fn a_folder_with_no_gpu_in_any_name_is_judged_by_its_code() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("in/TensileLibrary.dat", solution_index("Kernel", always()));
    sandbox.write("in/TensileLibrary.co", fixture("hsa/mix-gfx90a.co"));
    sandbox.run("check in --to gfx90a").ok();
}

#[cfg(unix)]
#[test]
fn links_follow_their_files_to_the_new_names() {
    use std::os::unix::fs::symlink;
    for output in ["--in-place", "--whole -o out"] {
        let sandbox = library();
        let root = sandbox.path().join("in");
        std::fs::create_dir(root.join("view")).unwrap();
        let name = "TensileLibrary_SS_gfx1030.co";
        symlink(root.join(name), root.join("view").join(name)).unwrap();
        symlink(name, root.join("view/current")).unwrap();
        sandbox.run(&format!("retarget in --to gfx1036 {output}")).ok();
        let view = if output == "--in-place" { "in/view" } else { "out/view" };
        assert_eq!(sandbox.files(view), ["TensileLibrary_SS_gfx1036.co", "current"]);
        assert_eq!(targets(&sandbox.read(&format!("{view}/current"))), ["gfx1036"]);
    }
}

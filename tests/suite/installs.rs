//! A folder as one install: its sets, its summary, and its complete copy.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::*;

const GFX1030: &str = "hsa/mix-gfx1030.co";
const GFX90A: &str = "hsa/mix-gfx90a.co";
const GFX1201: &str = "hsa/mix-gfx1201.co";
/// It has code for gfx906, gfx1030 and gfx11-generic.
const LIBRARY: &str = "hip/libtwo.so";

/// A library, a set of files, a set of folders, and things with no GPU code.
fn install() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("in/lib/libtwo.so.1", fixture(LIBRARY));
    sandbox.write("in/share/mix_gfx1030.co", fixture(GFX1030));
    sandbox.write("in/share/mix_gfx90a.co", fixture(GFX90A));
    sandbox.write("in/hsa/gfx1030/a.co", fixture(GFX1030));
    sandbox.write("in/hsa/gfx1201/deep/b.co", fixture(GFX1201));
    sandbox.write("in/bin/tool", "#!/bin/sh\n");
    let path = |name: &str| sandbox.path().join("in").join(name);
    fs::create_dir(path("empty")).unwrap();
    fs::hard_link(path("bin/tool"), path("bin/alias")).unwrap();
    symlink("libtwo.so.1", path("lib/libtwo.so")).unwrap();
    symlink("mix_gfx90a.co", path("share/other.co")).unwrap();
    sandbox.write("outside/mix.co", fixture(GFX90A));
    symlink("../outside", path("elsewhere")).unwrap();
    for (name, mode) in [("bin/tool", 0o750), ("lib/libtwo.so.1", 0o555), ("share", 0o711)] {
        fs::set_permissions(path(name), Permissions::from_mode(mode)).unwrap();
    }
    sandbox
}

fn each(list: &Value, key: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn the_files_of_other_gpus_are_no_failures() {
    let sandbox = install();
    let report = sandbox.run("check in --to gfx1030 --json").json();
    assert_eq!(each(&report["libraries"], "name"), ["hsa/*", "lib/libtwo.so.1", "share/mix_*.co"]);
    assert_eq!(each(&report["libraries"], "other_files"), [1, 0, 1]);
    let judged = ["in/hsa/gfx1030/a.co", "in/lib/libtwo.so.1", "in/share/mix_gfx1030.co"];
    assert_eq!(each(&report["files"], "file"), judged);

    sandbox
        .run("retarget in --to gfx1031 -o out")
        .fails(0, "the source GPU is still in 2 file names");
    assert_eq!(sandbox.files("out"), judged.map(|name| &name["in/".len()..]));
    assert_eq!(targets(&sandbox.read("out/share/mix_gfx1030.co")), ["gfx1031"]);
}

#[test]
fn a_set_goes_by_its_code_and_not_by_its_names() {
    let sandbox = install();
    sandbox.run("retarget in --to gfx1031 --in-place").ok();
    let report = sandbox.run("check in --to gfx1031 --json").json();
    assert_eq!(each(&report["libraries"], "present"), [true, true, true]);
    sandbox.run("prune in --keep gfx1031 --in-place").ok();
    assert!(sandbox.path().join("in/share/mix_gfx1030.co").exists());
}

#[test]
fn a_set_prefers_a_source_that_needs_no_lowering() {
    let sandbox = Sandbox::with(&[]);
    let saxpy = fixture("hsa/saxpy-gfx1030.co");
    sandbox.write("in/k_gfx1030.co", &saxpy);
    sandbox.run("retarget in/k_gfx1030.co --to gfx1011 -o in/k_gfx1011.co").ok();
    for (flags, source) in [("--to gfx1031", "gfx1030"), ("--to gfx1031 --from gfx1011", "gfx1011")]
    {
        let report = sandbox.run(&format!("check in {flags} --json")).json();
        assert_eq!(report["libraries"][0]["sources"], json!([source]));
    }
}

#[test]
fn a_library_with_nothing_for_the_gpu_is_named() {
    let sandbox = install();
    let ran = sandbox.refuses("retarget in --to gfx908 --whole -o out", 1, "1 file refused");
    assert!(ran.stdout.contains("hsa/*: blocked on gfx908\n  blocked: it has nothing for gfx908 or for another GPU of its generation, only for gfx1030, gfx1201\n"), "{}", ran.stdout);
    sandbox.run("retarget in --to gfx908 --whole --allow-partial -o out").ok();
    assert!(sandbox.tree("out/hsa") == sandbox.tree("in/hsa"));

    let report = sandbox.run("prune in --keep gfx90a -o small --json").json();
    assert_eq!(
        each(&report["libraries"], "left_whole"),
        [json!(["hsa/*"]), json!(["lib/libtwo.so.1"]), json!([])]
    );
    assert!(sandbox.tree("small/lib") == sandbox.tree("in/lib"));
    sandbox.refuses("prune in --keep gfx1031 --in-place", 1, "for gfx1031; retarget the install");
    sandbox.refuses("prune in --keep gfx803 --in-place", 1, "or for another GPU of its generation");
}

#[test]
fn pruning_for_two_gpus_drops_nothing_that_could_be_the_source_of_one() {
    let sandbox = install();
    sandbox.run("prune in --keep gfx1030,gfx90a -o out").ok();
    // The library's code for gfx906 could be moved to gfx90a, but the folders have nothing of its generation.
    assert!(sandbox.read("out/lib/libtwo.so.1") == fixture(LIBRARY));
    assert_eq!(sandbox.files("out/hsa"), ["gfx1030/a.co"]);
}

#[test]
fn a_pruned_copy_is_complete() {
    let sandbox = install();
    let mut expected = sandbox.tree("in");
    let report = sandbox.run("prune in --keep gfx1030 -o out --json").json();
    let removed = [
        "hsa/gfx1201/deep/b.co",
        "share/mix_gfx90a.co",
        "share/other.co",
        "hsa/gfx1201/deep",
        "hsa/gfx1201",
    ];
    assert_eq!(report["removed"], json!(removed));
    assert!(sandbox.tree("in") == expected);

    expected.retain(|name, _| !removed.contains(&name.as_str()));
    let library = pruned(&fixture(LIBRARY), &["gfx1030"]).unwrap();
    expected
        .insert("lib/libtwo.so.1".into(), Node::File(library, Permissions::from_mode(0o100555)));
    assert!(sandbox.tree("out") == expected);

    let metadata = |name: &str| sandbox.path().join(name).metadata().unwrap();
    assert_eq!(metadata("out/bin/tool").ino(), metadata("out/bin/alias").ino());
    assert_eq!(
        metadata("out/bin/tool").modified().unwrap(),
        metadata("in/bin/tool").modified().unwrap()
    );
    assert!(sandbox.read("outside/mix.co") == fixture(GFX90A));
    sandbox.refuses("prune in --keep gfx1030 -o out", 2, "out is not empty");

    sandbox.run("prune in --keep gfx1030 --in-place").ok();
    assert!(sandbox.tree("in") == expected);
}

#[test]
fn no_link_is_left_to_a_folder_that_is_removed() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("in/hsa/gfx1030/a.co", fixture(GFX1030));
    sandbox.write("in/hsa/gfx1201/a.co", fixture(GFX1201));
    fs::create_dir(sandbox.path().join("in/links")).unwrap();
    for (link, target) in [
        ("links/newest", "../hsa/gfx1201/"),
        ("shortcuts", "links"),
        ("kernels", "hsa"),
        ("gone.co", "kernels/gfx1201/a.co"),
        ("kept.co", "kernels/gfx1030/a.co"),
        ("circle", "circle/a.co"),
    ] {
        symlink(target, sandbox.path().join("in").join(link)).unwrap();
    }
    let before = sandbox.tree("in");
    sandbox.run("prune in --keep gfx1030 -o out").ok();
    assert_eq!(sandbox.files("out"), ["circle", "hsa/gfx1030/a.co", "kept.co", "kernels"]);
    assert!(!sandbox.path().join("out/links").exists());

    sandbox.run("prune in --keep gfx1030 --in-place --backup saved").ok();
    assert!(sandbox.tree("in") == sandbox.tree("out"));
    sandbox.tool("cp -af saved/. in");
    assert!(sandbox.tree("in") == before);
}

#[test]
fn a_host_that_is_named_for_another_gpu_is_not_removed() {
    let sandbox = Sandbox::with(&[]);
    for gpu in ["gfx906", "gfx1030"] {
        sandbox.write(&format!("in/libtwo_{gpu}.so"), pruned(&fixture(LIBRARY), &[gpu]).unwrap());
    }
    sandbox.run("prune in --keep gfx1030 -o out").ok();
    assert!(sandbox.tree("out") == sandbox.tree("in"));
}

#[test]
fn copying_a_backup_back_restores_the_install() {
    let sandbox = install();
    let before = sandbox.tree("in");
    sandbox.run("prune in --keep gfx1030 --in-place --backup saved").ok();
    let saved =
        ["hsa/gfx1201/deep/b.co", "lib/libtwo.so.1", "share/mix_gfx90a.co", "share/other.co"];
    assert_eq!(sandbox.files("saved"), saved);
    assert!(sandbox.tree("in") != before);
    sandbox.refuses("retarget in --to gfx1031 --in-place --backup saved", 2, "is there already");
    sandbox.refuses("retarget in --to gfx1031 --in-place --backup in/old", 2, "inside the input");

    sandbox.tool("cp -af saved/. in");
    assert!(sandbox.tree("in") == before);
}

#[test]
fn one_file_and_a_linted_folder_have_backups_too() {
    let sandbox = install();
    sandbox.run("prune in/lib/libtwo.so --keep gfx1030 --in-place --backup saved").ok();
    assert!(sandbox.read("saved/libtwo.so.1") == fixture(LIBRARY));

    let hazards = fixture("hsa/hazards-gfx90a.co");
    sandbox.write("linted/deep/a.co", &hazards);
    sandbox.run("lint linted --fix --in-place --backup old").ok();
    assert!(
        sandbox.read("old/deep/a.co") == hazards && sandbox.read("linted/deep/a.co") != hazards
    );
}

/// Only the commit finds this obstacle, after it has saved other files.
#[test]
fn a_failure_in_the_commit_undoes_all_of_it() {
    let sandbox = install();
    sandbox.write("saved/share", "in the way");
    sandbox.refuses("prune in --keep gfx1030 --in-place --backup saved", 2, "saved/share");
}

#[test]
fn a_damaged_file_stops_a_pruning_and_is_named() {
    let sandbox = install();
    sandbox.write("in/lib/libcut.so", &fixture(LIBRARY)[..4096]);
    sandbox.refuses("prune in --keep gfx1030 --in-place", 2, "error: in/lib/libcut.so: ");
    let ran = sandbox.run("inspect in").fails(2, "error: in/lib/libcut.so: ");
    assert!(ran.stdout.contains("lib/libtwo.so.1: "));
}

#[test]
fn inspect_sums_each_library_and_takes_a_selection() {
    let sandbox = install();
    let report = sandbox.run("inspect in --json").json();
    let library = &report["libraries"][2];
    assert_eq!(library["size"], fixture(GFX1030).len() + fixture(GFX90A).len());
    assert_eq!(each(&library["targets"], "target"), ["gfx90a", "gfx1030"]);
    assert_eq!(each(&library["targets"], "kernels"), [1, 1]);

    let report = sandbox.run("inspect in --target gfx1201 --json").json();
    assert_eq!(each(&report["libraries"], "name"), ["hsa/*"]);
    sandbox.run("inspect in --kernel missing").fails(1, "there are no");
}

#[test]
fn a_name_stays_text_in_the_summary() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("in/\x1b[2J.so", fixture(LIBRARY));
    for line in ["inspect in", "check in --to gfx1031", "prune in --keep gfx1030 --dry-run"] {
        assert!(!sandbox.run(&format!("{line} -v")).ok().contains('\x1b'));
    }
}

#[test]
fn an_absolute_link_into_the_install_leads_into_its_copy() {
    let sandbox = install();
    symlink(sandbox.path().join("in/lib/libtwo.so.1"), sandbox.path().join("in/bin/latest.so"))
        .unwrap();
    let ran = sandbox.run("retarget in --to gfx1031 --whole -o out");
    ran.fails(0, "in/elsewhere is a link that leads out of the install");
    assert!(sandbox.tree("out")["bin/latest.so"] == Node::Link("../lib/libtwo.so.1".into()));
}

#[test]
fn a_host_in_another_gpus_folder_does_not_make_that_folder_this_gpus() {
    let sandbox = install();
    sandbox.write("in/hsa/gfx1201/libtwo.so", fixture(LIBRARY));
    sandbox.run("check in --to gfx1030").ok();
}

//! Wheels, and the RECORD of a package that is installed.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use amdpatch_testkit::{tensile, wheel};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use zip::ZipArchive;

use crate::support::*;

const NAME: &str = "demo-1.0-py3-none-any.whl";
const RECORD: &str = "demo-1.0.dist-info/RECORD";

type Files = BTreeMap<String, Vec<u8>>;

fn record_of(files: &Files, line_end: &str) -> Vec<u8> {
    let mut record = String::new();
    for (name, bytes) in files {
        if name != RECORD {
            let quote = if name.contains(',') { "\"" } else { "" };
            let hash = URL_SAFE_NO_PAD.encode(Sha256::digest(bytes));
            record += &format!("{quote}{name}{quote},sha256={hash},{}{line_end}", bytes.len());
        }
    }
    format!("{record}{RECORD},,{line_end}").into_bytes()
}

fn package(line_end: &str) -> Files {
    let mut files = Files::new();
    let mut add = |name: &str, bytes: &[u8]| files.insert(name.to_owned(), bytes.to_vec());
    add("demo/__init__.py", "print('a line')\n".repeat(500).as_bytes());
    add("demo/lib,two.so", &fixture("hip/libtwo.so"));
    for gpu in ["gfx1030", "gfx90a"] {
        let index = tensile::lazy_index(&[(tensile::is_gpu(gpu), "TensileLibrary_SS")]);
        add(&format!("demo/library/TensileLibrary_lazy_{gpu}.dat"), &index);
        add(
            &format!("demo/library/Kernels.so-000-{gpu}.hsaco"),
            &fixture(&format!("hsa/mix-{gpu}.co")),
        );
    }
    add("demo-1.0.dist-info/METADATA", b"Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n");
    add(
        "demo-1.0.dist-info/WHEEL",
        b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    );
    files.insert(RECORD.into(), record_of(&files, line_end));
    files
}

fn zipped(files: &Files) -> Vec<u8> {
    wheel::archive(&Vec::from_iter(files.iter().map(|(name, bytes)| (name.as_str(), &bytes[..]))))
}

fn unzipped(wheel: &[u8]) -> Files {
    let mut archive = ZipArchive::new(Cursor::new(wheel)).unwrap();
    let mut files = Files::new();
    for index in 0..archive.len() {
        let mut member = archive.by_index(index).unwrap();
        let mut bytes = Vec::new();
        member.read_to_end(&mut bytes).unwrap();
        files.insert(member.name().unwrap().into(), bytes);
    }
    files
}

fn with_wheel() -> Sandbox {
    let sandbox = Sandbox::with(&[(NAME, &zipped(&package("\n")))]);
    std::fs::create_dir(sandbox.path().join("out")).unwrap();
    sandbox
}

fn installed() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    for (name, bytes) in package("\r\n") {
        sandbox.write(&format!("venv/site-packages/{name}"), bytes);
    }
    sandbox
}

fn files_in(sandbox: &Sandbox, folder: &str) -> Files {
    let read = |name: String| (name.clone(), sandbox.read(&format!("{folder}/{name}")));
    sandbox.files(folder).into_iter().map(read).collect()
}

#[track_caller]
fn assert_record_is_true(files: &Files, line_end: &str) {
    let lines = |record: &[u8]| {
        let mut lines: Vec<_> =
            str::from_utf8(record).unwrap().split(line_end).map(String::from).collect();
        lines.sort();
        lines
    };
    assert_eq!(lines(&files[RECORD]), lines(&record_of(files, line_end)));
}

#[test]
fn a_pruned_wheel_has_a_true_record_and_its_other_members_as_they_were() {
    let sandbox = with_wheel();
    sandbox.run(&format!("prune {NAME} --keep gfx1030 -o out")).ok();
    let wheel = sandbox.read(&format!("out/{NAME}"));
    let files = unzipped(&wheel);
    assert_record_is_true(&files, "\n");
    assert_eq!(files.len(), package("\n").len() - 2);
    assert!(files["demo/lib,two.so"] == pruned(&fixture("hip/libtwo.so"), &["gfx1030"]).unwrap());

    let compressed = |wheel: &[u8]| {
        let mut archive = ZipArchive::new(Cursor::new(wheel)).unwrap();
        let index = archive.index_for_name("demo/__init__.py").unwrap();
        let mut bytes = Vec::new();
        archive.by_index_raw(index).unwrap().read_to_end(&mut bytes).unwrap();
        bytes
    };
    assert_eq!(compressed(&wheel), compressed(&sandbox.read(NAME)));
    let mut archive = ZipArchive::new(Cursor::new(&wheel)).unwrap();
    assert_eq!(archive.by_name("demo/lib,two.so").unwrap().unix_mode(), Some(0o100755));
}

#[test]
fn a_retargeted_wheel_lists_its_new_names() {
    let sandbox = with_wheel();
    let before = sandbox.read(NAME);
    sandbox.run(&format!("retarget {NAME} --to gfx1031 --in-place --backup saved")).ok();
    let files = unzipped(&sandbox.read(NAME));
    assert_record_is_true(&files, "\n");
    assert_eq!(targets(&files["demo/library/Kernels.so-000-gfx1031.hsaco"]), ["gfx1031"]);
    assert!(sandbox.read(&format!("saved/{NAME}")) == before);
    assert_eq!(sandbox.run(&format!("inspect {NAME} --json")).json()["format"], "wheel");
}

#[test]
fn an_installed_package_gets_a_true_record_from_any_folder() {
    for folder in ["venv", "venv/site-packages", "venv/site-packages/demo"] {
        for job in ["prune --keep gfx1030", "retarget --to gfx1031"] {
            let sandbox = installed();
            sandbox.run(&format!("{job} {folder} --in-place")).ok();
            let files = files_in(&sandbox, "venv/site-packages");
            assert!(files != package("\r\n"));
            assert_record_is_true(&files, "\r\n");
        }
    }
    let sandbox = installed();
    sandbox.run("prune venv --keep gfx1030 -o small").ok();
    assert_record_is_true(&files_in(&sandbox, "small/site-packages"), "\r\n");
}

#[test]
fn a_path_that_leaves_site_packages_is_kept() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("venv/lib/libtwo.so", fixture("hip/libtwo.so"));
    sandbox.write(&format!("venv/lib/python/site-packages/{RECORD}"), "../../libtwo.so,,\n");
    sandbox.run("prune venv --keep gfx1030 --in-place").ok();
    assert!(
        sandbox
            .read(&format!("venv/lib/python/site-packages/{RECORD}"))
            .starts_with(b"../../libtwo.so,sha256=")
    );
}

#[test]
fn a_record_that_a_backup_cannot_hold_is_left_alone() {
    let sandbox = installed();
    sandbox
        .run("prune venv/site-packages/demo --keep gfx1030 --in-place --backup saved")
        .fails(0, "RECORD is not mended");
    assert_eq!(files_in(&sandbox, "venv/site-packages")[RECORD], package("\r\n")[RECORD]);
}

#[test]
fn a_name_cannot_leave_the_archive() {
    for name in ["../up.so", "demo/../../up.so", "/root.so", "..\\up.so", "C:/drive.so"] {
        let sandbox =
            Sandbox::with(&[(NAME, &wheel::archive(&[(name, &fixture("hip/libtwo.so"))]))]);
        sandbox.refuses(
            &format!("prune {NAME} --keep gfx1030 -o out.whl"),
            2,
            "leads out of the archive",
        );
    }
}

#[test]
fn a_damaged_or_too_large_member_is_an_error_with_its_place() {
    let whole = zipped(&package("\n"));
    let data = position(&whole, b"demo/lib,two.so") + 100;
    let job = format!("prune {NAME} --keep gfx1030 --in-place");
    let cases = [
        (whole[..whole.len() / 2].to_vec(), "", "the archive is truncated or damaged"),
        (with_bytes_at(&whole, data, b"junk"), "", "in member `demo/lib,two.so`, at offset"),
        (wheel::archive(&[("a/b", b""), ("a//b", b"")]), "", "another member has the same path"),
        (whole.clone(), "--limit member_bytes=9000", "(--limit member_bytes=N)"),
        (whole.clone(), "--limit total_inflated_bytes=9000", "(--limit total_inflated_bytes=N)"),
    ];
    for (wheel, flags, message) in cases {
        Sandbox::with(&[(NAME, &wheel)]).refuses(&format!("{job} {flags}"), 2, message);
    }
}

#[test]
#[ignore = "needs Debian's python3-pip and python3-wheel"]
fn pythons_tools_unpack_and_install_the_results() {
    for job in ["prune --keep gfx1030", "retarget --to gfx1031"] {
        let sandbox = with_wheel();
        sandbox.run(&format!("{job} {NAME} -o out")).ok();
        // This checks each member against the RECORD.
        sandbox.tool(&format!("/usr/bin/python3 -m wheel unpack out/{NAME}"));
        let pip = "/usr/bin/python3 -m pip install --quiet --no-index --no-compile --disable-pip-version-check --root-user-action ignore";
        sandbox.tool(&format!("{pip} --target site out/{NAME}"));
        assert!(files_in(&sandbox, "site/demo") == files_in(&sandbox, "demo-1.0/demo"));
    }
}

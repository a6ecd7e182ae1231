//! What an object must have to take the place of another.

use amdpatch::ErrorKind;
use amdpatch_testkit::bundle;

use crate::llvm::{compiled, linked, object_from};
use crate::porting::retargeted;
use crate::support::*;

#[test]
#[ignore = "needs LLVM 22"]
fn a_replacement_has_all_that_the_host_uses() {
    let object = |source: &str| {
        compiled("clang-22", "-mcpu=gfx1030 -cl-std=CL2.0 -fvisibility=protected", source)
    };
    let first = "void first(global int *p) { *p = 1; }";
    let second = "kernel void second(global int *p, int n) { *p = n; }";
    let table = "global int table[4];";
    let host = bundle::plain(&[("gfx1030", &object(&format!("{first} {second} {table}")))], 4096);
    for (source, lost) in [
        (format!("{first} {table}"), "lacks the kernel `second`"),
        (format!("{first} {second}"), "lacks the variable `table`"),
        (
            format!("{first} {} {table}", second.replace("int n", "long n")),
            "arguments of [8, 4] bytes",
        ),
    ] {
        let error = replaced(&host, 0, &object(&source)).unwrap_err();
        assert!(error.kind() == ErrorKind::Refused && error.to_string().contains(lost), "{error}");
    }
    let more =
        object(&format!("{} {second} {table} kernel void third() {{}}", first.replace('1', "2")));
    assert!(objects(&replaced(&host, 0, &more).unwrap())[0].1 == more);
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_runtime_must_find_each_kernel_and_its_arguments_as_before() {
    let sandbox = Sandbox::with(&[("k.cl", b"kernel void k(global int *p, int n) { *p = n; }")]);
    sandbox.tool("clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O2 -S k.cl");
    let source = String::from_utf8(sandbox.read("k.s")).unwrap();
    let object = |source: &str| linked(&object_from("amdgcn-amd-amdhsa", "gfx1030", source), "");
    let host = bundle::plain(&[("gfx1030", &object(&source))], 4096);
    for (source, lost) in [
        (
            source.split("\t.amdgpu_metadata").next().unwrap().into(),
            "metadata lacks the kernel `k`",
        ),
        (source.replace(".name:           k\n", ".name: other\n"), "names that kernel `other`"),
        (source.replace(".offset:         8\n", ".offset: 12\n"), "at offsets [0, 8]"),
        (format!("{source}\n.hidden k.kd\n"), "does not export `k.kd`"),
    ] {
        let error = replaced(&host, 0, &object(&source)).unwrap_err();
        assert!(error.kind() == ErrorKind::Refused && error.to_string().contains(lost), "{error}");
    }
    replaced(&host, 0, &object(&source.replace("s_endpgm", "s_nop 0\ns_endpgm"))).unwrap();
}

#[test]
fn edited_flags_do_not_make_a_replacement_fit() {
    let original = fixture("hsa/mix-gfx1030.co");
    let flagged = with_bytes_at(&original, 48, &[0x37]);
    let moved = retargeted(&original, "gfx1031");
    let error = replaced(&moved, 0, &flagged).unwrap_err();
    assert!(error.to_string().contains("compiled for gfx1030"), "{error}");
    assert!(replaced(&flagged, 0, &flagged).unwrap() == flagged);
    assert!(replaced(&flagged, 0, &moved).unwrap() == moved);
}

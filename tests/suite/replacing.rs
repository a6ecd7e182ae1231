//! What an object must have to take the place of another.

use amdpatch::ErrorKind;
use amdpatch_testkit::bundle;

use crate::llvm::compiled;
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

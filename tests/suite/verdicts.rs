//! Moves that look safe but are not, and the other way round.

use amdpatch::{Program, Verdict};
use amdpatch_testkit::bundle;

use crate::llvm::*;
use crate::porting::*;
use crate::support::*;

/// clang's object for gfx1030, with this spelling of the target in its metadata.
fn with_triple(triple: &str) -> Vec<u8> {
    let sandbox = Sandbox::with(&[("k.cl", format!("kernel {PLAIN}").as_bytes())]);
    sandbox.tool("clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O2 -S k.cl");
    let source = String::from_utf8(sandbox.read("k.s")).unwrap();
    let (code, metadata) = source.split_once("amdhsa.target:").unwrap();
    let metadata = metadata.replace("amdgcn-amd-amdhsa--gfx1030", triple);
    linked(
        &object_from("amdgcn-amd-amdhsa", "gfx1030", &format!("{code}amdhsa.target:{metadata}")),
        "",
    )
}

/// The spellings are those of LLVM's tests for its `amdgpu` architecture.
#[test]
#[ignore = "needs LLVM 22"]
fn a_triple_that_names_the_gpu_twice_is_renamed_twice() {
    let old = "amdgpu10.30-amd-amdhsa-unknown-gfx1030";
    let object = with_triple(old);
    let id = format!("hipv4-{old}");
    let in_bundle = bundle::with_ids(&[(&id, &object)], 4096);
    for (to, new) in [
        ("gfx1031", "amdgpu10.31-amd-amdhsa-unknown-gfx1031"),
        ("gfx10-3-generic", "amdgpu10.3-amd-amdhsa-unknown-gfx10-3-generic"),
    ] {
        assert_eq!(notes(&retargeted(&object, to)), notes(&with_triple(new)));
        let moved = retargeted(&in_bundle, to);
        let entry = Program::parse(&moved).unwrap().objects().next().unwrap().unwrap();
        assert_eq!(entry.entry_id().unwrap(), &*format!("hipv4-{new}"));
    }
    let bare = retargeted(&with_triple("amdgpu-amd-amdhsa--gfx1030"), "gfx1031");
    assert!(notes(&bare).contains("amdgpu-amd-amdhsa--gfx1031"));
    expect(
        &with_bytes_at(&object, 48, &[0x33]),
        "gfx1010",
        Verdict::Unproven,
        "compiled for gfx1030",
    );
    assert!(read_error(&bundle::with_ids(&[(&id, b"damaged")], 8)).to_string().contains("damaged"));
}

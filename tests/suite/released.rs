//! What users stored with an earlier release still opens. Each expected value is that release's result.

use std::fs;

use amdpatch::{Rules, Selection};
use sha2::{Digest, Sha256};

use crate::adapter;
use crate::assembly::{kernel_of, text_of};
use crate::support::*;

const RELEASE: &str = "released/cd73c5f";

#[test]
fn rule_files_give_the_same_code() {
    let cases = [
        (
            "fuse-select",
            "v5",
            "v_xor_b32 v0, v1, v2; v_and_b32 v0, v3, v0; v_xor_b32 v0, v2, v0",
            "v_bfi_b32 v0, v3, v1, v2; s_nop 0",
        ),
        ("full-waits", "gfx1030", "s_waitcnt vmcnt(3)", "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"),
        (
            "cache-modifier",
            "gfx90a",
            "global_load_dword v0, v[2:3], off offset:16",
            "global_load_dword v0, v[2:3], off offset:16 glc",
        ),
        ("remove", "gfx1201", "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)", "s_nop 0"),
        (
            "every-key",
            "v5",
            "v_not_b32 v0, v1; v_not_b32 v0, v0; v_alignbyte_b32 v0, v1, v2, v3; v_mul_f32 v0, 2.0, v1",
            "v_mov_b32_e32 v0, v1; s_nop 0; v_bfi_b32 v0, v1, v2, v3; v_add_f32_e32 v0, v1, v1",
        ),
    ];
    for (name, object, before, after) in cases {
        let text = fs::read_to_string(fixture_path(&format!("{RELEASE}/{name}.toml"))).unwrap();
        let rules = Rules::from_toml(&text).unwrap().select(Selection::all().kernel("mix"));
        assert_eq!(text_of(&patched(&kernel_of(object, before), &rules)), after, "{name}");
    }
}

#[test]
#[ignore = "needs the OpenCL ICD loader"]
fn cache_entries_are_found_and_give_the_same_binary() {
    const ALL_PATCHED: &str = "df8b72ab35318bc87a9ec9454e1430989bd047be0419b70e545aca5f0d54ba29";
    const SEARCH_PATCHED: &str = "b97fc50629bd31ad7c113ad4f16451c3fc74672dd2791ec6c8de00e7240133ba";
    const FALLBACK: &str = "d46de129b33d058f938ccff4ab9762efd2d8a9ed614411a1229319078cc2228e";
    let sandbox = Sandbox::with(&[
        ("k.cl", b"kernel void search() {}"),
        ("rules.toml", &fixture(&format!("{RELEASE}/terascale.toml"))),
    ]);
    for entry in fs::read_dir(fixture_path(&format!("{RELEASE}/cache"))).unwrap() {
        let entry = entry.unwrap();
        let name = format!("cache/{}", entry.file_name().display());
        sandbox.write(&name, fs::read(entry.path()).unwrap());
    }
    let cases = [
        ("--device 0", "plain", 0, ALL_PATCHED),
        ("--device 0 --options=-DBFI_INT --builtin bfi-int", "patched", 368, ALL_PATCHED),
        ("--device 0 --options=-DBFI_INT --rules rules.toml", "patched", 243, SEARCH_PATCHED),
        (
            "--device 1 --options=-DBFI_INT --builtin bfi-int --fallback-options=",
            "fallback",
            0,
            FALLBACK,
        ),
    ];
    for (flags, route, sites, hash) in cases {
        let line = format!("build k.cl -o out --cache cache --json {flags}");
        let report = adapter::run(&sandbox, &line, "").json();
        assert_eq!(report["cached"], true, "{flags}");
        assert_eq!(report["route"], route);
        assert_eq!(report["rewritten"], sites);
        let digest = Sha256::digest(sandbox.read("out"));
        assert_eq!(digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>(), hash);
    }
}

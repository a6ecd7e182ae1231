//! Code that is not in HIP's own section, and files that hold something else.

use amdpatch::{ErrorKind, Program, ReadOptions};
use amdpatch_testkit::elf::{SHT_PROGBITS, Writer};
use amdpatch_testkit::{bundle, wheel};

use crate::support::*;

const SAME_SIZE: &str = "v_fmac_f32 $d, $a, $b => v_add_f32 $d, $a, $b";
const LONGER: &str = "s_endpgm => s_nop 0; $&";

fn saxpy() -> Vec<u8> {
    fixture("hsa/saxpy-gfx1030.co")
}

fn host_with(sections: &[(&'static str, &[u8])]) -> Vec<u8> {
    let mut writer = Writer::new(true);
    for &(name, data) in sections {
        writer.section(name, SHT_PROGBITS, data);
    }
    writer.finish(0, 62, 0)
}

/// `file` with each copy of `old` replaced by `new`, which is as long.
fn with_replaced(file: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut result = file.to_vec();
    for start in 0..=file.len() - old.len() {
        if file[start..].starts_with(old) {
            result[start..][..new.len()].copy_from_slice(new);
        }
    }
    result
}

#[test]
fn bundles_and_entries_in_other_sections_change_only_at_their_size() {
    let hcc = bundle::with_ids(&[("hcc-amdgcn-amd-amdhsa--gfx1030", &saxpy())], 1);
    let entry = "__CLANG_OFFLOAD_BUNDLE__hipv4-amdgcn-amd-amdhsa--gfx1030";
    for host in [host_with(&[(".kernel", &hcc)]), host_with(&[(entry, &saxpy())])] {
        let expected = with_replaced(&host, &saxpy(), &patched(&saxpy(), &rules(SAME_SIZE)));
        assert!(patched(&host, &rules(SAME_SIZE)) == expected);
        assert!(refused(&host, &rules(LONGER)).to_string().contains("keeps its size"));

        let sandbox = Sandbox::with(&[("host", &host)]);
        sandbox.run("retarget host --to gfx1031 -o out").ok();
        let report = sandbox.run("inspect out --json").json();
        assert_eq!(report["objects"][0]["target"], "gfx1031");
        assert!(report["objects"][0]["id"].as_str().unwrap().ends_with("--gfx1031"));
    }
}

#[test]
fn a_section_that_only_starts_with_the_magic_number_is_no_bundle() {
    let host = host_with(&[(".rodata", b"__CLANG_OFFLOAD_BUNDLE__\0and other strings")]);
    assert_eq!(read_error(&host).kind(), ErrorKind::NoGpuCode);
}

#[test]
fn a_scan_finds_each_embedded_object_and_patches_it_where_it_is() {
    let bundle = bundle::plain(&[("gfx1030", &saxpy())], 8);
    let decoy = &saxpy()[..200];
    let data = [b"odd", &saxpy()[..], decoy, b"x", &bundle, &saxpy(), b"end"].concat();
    for file in [host_with(&[(".rodata", &data)]), data.clone()] {
        let sandbox = Sandbox::with(&[("file", &file)]);
        sandbox.run("inspect file").fails(2, "with `--scan`");
        let report = sandbox.run("inspect file --scan --json").json();
        assert_eq!(report["objects"].as_array().unwrap().len(), 3);

        sandbox.run(&format!("patch file --scan -e '{SAME_SIZE}' -o out")).ok();
        let expected = with_replaced(&file, &saxpy(), &patched(&saxpy(), &rules(SAME_SIZE)));
        assert!(sandbox.read("out") == expected);
        sandbox.refuses(
            &format!("patch file --scan -e '{LONGER}' --in-place"),
            1,
            "keeps its size",
        );
        sandbox.refuses("retarget file --scan --to gfx1010 --accept-unproven --in-place", 1, "");
    }
}

#[test]
fn a_scan_adds_to_what_the_tables_list_and_opens_compressed_bundles() {
    let listed = bundle::plain(&[("gfx90a", &fixture("hsa/mix-gfx90a.co"))], 8);
    let packed = bundle::compressed(&bundle::plain(&[("gfx1030", &saxpy())], 8), 3, bundle::ZSTD);
    let data = [b"text", &packed[..], b"more"].concat();
    let host = host_with(&[(".rodata", &data), (".hip_fatbin", &listed)]);
    assert_eq!(targets(&host), ["gfx90a"]);

    let sandbox = Sandbox::with(&[("host", &host)]);
    sandbox
        .run("retarget host --scan --from gfx1030 --to gfx1031 -o out")
        .fails(1, "no code for gfx1030");
    sandbox.run(&format!("patch host --scan -e '{SAME_SIZE}' --target gfx1030 -o out")).ok();
    let mut options = ReadOptions::default();
    options.scans = true;
    let output = sandbox.read("out");
    let program = Program::parse_with(&output, &options).unwrap();
    let found = program.map_objects(|object| Ok(object.bytes().to_vec())).unwrap();
    assert!(found == [fixture("hsa/mix-gfx90a.co"), patched(&saxpy(), &rules(SAME_SIZE))]);
    assert_eq!(output.len(), host.len());
}

#[test]
fn a_file_of_false_candidates_is_refused_quickly() {
    let sandbox = Sandbox::with(&[("file", &[b"x", &saxpy()[..64].repeat(2000)[..]].concat())]);
    sandbox.run("inspect file --scan").fails(2, "more than 1024 places");
}

#[test]
fn bare_words_are_read_and_patched() {
    let code = code_of(&saxpy(), "saxpy");
    let sandbox = Sandbox::with(&[("words", &code), ("object", &saxpy()), ("odd", &code[..6])]);
    let listing = sandbox.run("disasm words --raw --assume gfx1030 --plain").ok();
    assert_eq!(listing, sandbox.run("disasm object --kernel saxpy --plain").ok());

    sandbox.run(&format!("patch words --raw --assume gfx1030 -e '{SAME_SIZE}' -o out")).ok();
    assert_eq!(sandbox.read("out"), code_of(&patched(&saxpy(), &rules(SAME_SIZE)), "saxpy"));
    sandbox.run("disasm words").fails(2, "`--raw` reads bare instructions");
    sandbox.run("disasm words --raw").fails(2, "--assume");
    sandbox.run("disasm odd --raw --assume gfx1030").fails(2, "at offset 4");
}

#[test]
fn no_advice_leads_to_retargeting_what_cannot_be_relabelled() {
    let words = code_of(&saxpy(), "saxpy");
    let sandbox = Sandbox::with(&[("words", &words), ("shader", &fixture("hsa/shader-pal.o"))]);
    for (input, gpu) in [("words --raw --assume gfx1030", "gfx1031"), ("shader", "gfx1101")] {
        for line in [format!("prune {input} --keep {gpu}"), format!("retarget {input} --to {gpu}")]
        {
            let said =
                sandbox.refuses(&format!("{line} -o out"), 1, "only HSA code objects").stderr;
            assert!(!said.contains("amdpatch retarget") && !said.contains("--accept"), "{said}");
        }
    }
}

#[test]
fn what_is_recognised_but_not_read_is_named() {
    let cases = [
        ([b"SQLite format 3\0", &saxpy()[..]].concat(), "sqlite", "an SQLite database"),
        (b"BC\xc0\xde".to_vec(), "bitcode", "LLVM bitcode"),
        (b"\x03\x02\x23\x07".to_vec(), "spirv", "SPIR-V"),
        (b"AKS2".to_vec(), "aotriton", "AOTriton"),
        (wheel::archive(&[("a", b"b")]), "wheel", "a wheel"),
        (host_with(&[(".rodata", &saxpy())]), "embedded", "embedded as data"),
    ];
    for (file, kind, words) in cases {
        let sandbox = Sandbox::with(&[]);
        sandbox.write("in/other", &file);
        sandbox.run("disasm in/other").fails(2, words);
        sandbox.run("check in --to gfx1030").fails(2, words);

        sandbox.write("in/code", saxpy());
        for line in ["check in --to gfx1030", "inspect in", "grep s_endpgm in", "lint in"] {
            let ran = sandbox.run(&format!("{line} --json")).fails(0, "not read: in/other is ");
            assert_eq!(ran.json()["other_code"][0]["kind"], kind, "{line}");
        }
    }
}

/// A database splits a blob among its pages, so what looks like an object there may be none.
#[test]
fn a_scan_does_not_enter_a_database() {
    let sandbox = Sandbox::with(&[("cache.db", &[b"SQLite format 3\0", &saxpy()[..]].concat())]);
    sandbox.run("inspect cache.db --scan").fails(2, "an SQLite database");
}

#[test]
fn finding_nothing_says_where_was_looked() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("in/host", host_with(&[(".text", b"\x90")]));
    sandbox.write("in/text", "text");
    sandbox
        .run("inspect in/host")
        .fails(2, "no OpenMP image in `.llvm.offloading`, no bundle in another section");
    sandbox.run("inspect in/text --scan").fails(2, "a scan of all its bytes");
    sandbox.run("inspect in").fails(2, "symbolic links were not followed");
}

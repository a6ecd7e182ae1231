//! `$&`, labels, conditions and `--at`. The expected code is what llvm-objdump would list.

use amdpatch::{Address, ErrorKind, Pattern, Plan, Program, Rule, Rules, Selection};
use amdpatch_testkit::catalyst::{CAYMAN, CYPRESS};
use amdpatch_testkit::terascale::{BYTE_ALIGN_INT, LAST, op3};

use crate::assembly::*;
use crate::support::*;

fn in_mix(rule: &str) -> Rules {
    rules(rule).select(Selection::all().kernel("mix"))
}

fn after(gpu: &str, code: &str, rule: &str) -> String {
    text_of(&patched(&kernel_of(gpu, code), &in_mix(rule)))
}

/// The index among the kernel's instructions of each site.
fn sites(gpu: &str, code: &str, rule: &str) -> Vec<usize> {
    let file = kernel_of(gpu, code);
    let all = instructions(&file);
    let plan = Plan::new(&Program::parse(&file).unwrap(), &in_mix(rule).expect(0..)).unwrap();
    let index_of = |address| all.iter().position(|one| one.address() == address).unwrap();
    plan.report().sites().map(|site| index_of(site.address())).collect()
}

#[track_caller]
fn is_mistake(rule: &str, message: &str, word: &str) {
    let error = rule.parse::<Rule>().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidRule);
    let text = error.to_string();
    assert!(text.contains(message), "{text}");
    let lines: Vec<&str> = text.lines().collect();
    let [.., quoted, pointer] = lines[..] else { panic!("{text}") };
    assert_eq!(&quoted[pointer.find('^').unwrap()..pointer.len()], word, "{text}");
}

#[test]
fn the_whole_match_keeps_its_bits_and_modifiers() {
    assert_eq!(
        after(
            "v5",
            "global_load_dword v0, v[2:3], off offset:16 glc",
            "global_load_* => $&; s_waitcnt vmcnt(0)"
        ),
        "global_load_dword v0, v[2:3], off offset:16 glc; s_waitcnt vmcnt(0)"
    );
    assert_eq!(
        after(
            "v5",
            "v_not_b32_e64 v0, v1; s_sleep 2",
            "v_not_b32 $d, _; s_sleep => s_nop 1; $&; v_mov_b32 v2, $d"
        ),
        "s_nop 1; v_not_b32_e64 v0, v1; s_sleep 2; v_mov_b32_e32 v2, v0"
    );
    let pair = "v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, v3";
    assert_eq!(after("gfx1201", pair, "v_dual_mov_b32 => $&; s_nop 1"), format!("{pair}; s_nop 1"));
}

#[test]
fn a_source_that_the_match_overwrites_cannot_be_read_after_it() {
    let rule = "v_not_b32 $d, $a => $&; v_mov_b32 v2, $a";
    assert!(after("v5", "v_not_b32 v0, v1", rule).ends_with("v_mov_b32_e32 v2, v1"));
    let error = refused(&kernel_of("v5", "v_not_b32 v0, v0"), &in_mix(rule));
    assert!(error.to_string().contains("just overwritten"), "{error}");
    // A register that is spelled out means whatever it holds by then.
    after("v5", "v_not_b32 v0, v0", "v_not_b32 $d, $a => $&; v_mov_b32 v2, v0");
}

#[test]
fn each_site_has_its_own_labels() {
    let rule =
        "s_sleep $n => .Lagain: s_sleep $n; s_cbranch_vccz .Ldone; s_branch .LAGAIN; .Ldone:";
    let one = |n| format!("s_sleep {n}; s_cbranch_vccz 1; s_branch 65533");
    assert_eq!(after("v5", "s_sleep 1; s_sleep 2", rule), format!("{}; {}", one(1), one(2)));
}

#[test]
fn a_captured_offset_goes_where_its_branch_went() {
    let code = "s_cbranch_scc0 1; s_sleep 1; s_sleep 2";
    assert_eq!(
        after("v5", code, "s_cbranch_scc0 $to => s_cbranch_vccz $to; s_cbranch_scc0 $to; s_nop 1"),
        "s_cbranch_vccz 3; s_cbranch_scc0 2; s_nop 1; s_sleep 1; s_sleep 2"
    );
    // Both offsets are 1, but they lead to different places.
    let code = "s_cbranch_scc0 1; s_branch 1; s_sleep 1; s_sleep 2";
    assert_eq!(
        after("v5", code, "s_cbranch_scc0 $a; s_branch $b => s_cbranch_scc1 $b"),
        "s_cbranch_scc1 2; s_nop 0; s_sleep 1; s_sleep 2"
    );
}

#[test]
fn a_comparison_chooses_among_matches() {
    let code =
        "v_alignbit_b32 v0, v1, v1, 8; v_alignbit_b32 v0, v1, v2, 8; v_alignbit_b32 v0, v1, v2, 16";
    let chosen = |condition| {
        sites("v5", code, &format!("v_alignbit_b32 _, $a, $b, $n where {condition} => v_bfi_b32"))
    };
    assert_eq!(chosen("$a != $b"), [1, 2]);
    assert_eq!(chosen("$A==$b"), [0]);
    assert_eq!(chosen("$a != $b, $n == 0x10"), [2]);
    assert_eq!(chosen("v2 != $b"), [0]);
}

#[test]
fn a_condition_chooses_the_half_of_a_pair() {
    let code = "v_dual_add_f32 v0, v2, v2 :: v_dual_add_f32 v1, v3, v1";
    assert_eq!(
        after("gfx1201", code, "v_dual_add_f32 _, $a, $b where $a != $b => v_dual_mul_f32"),
        "v_dual_add_f32 v0, v2, v2 :: v_dual_mul_f32 v1, v3, v1"
    );
}

#[test]
fn a_miner_tells_a_placeholder_from_a_rotate() {
    let clause =
        [op3(BYTE_ALIGN_INT, 0, [1, 1, 3]) | LAST, op3(BYTE_ALIGN_INT, 0, [1, 2, 3]) | LAST];
    for device in [CYPRESS, CAYMAN] {
        let rule = rules("BYTE_ALIGN_INT _, $a, $b, _ where $a != $b => BFI_INT").expect(1);
        let listed = instructions(&patched(&with_clause(device, &clause), &rule));
        let names: Vec<_> = listed
            .iter()
            .filter_map(|one| one.mnemonic())
            .filter(|name| name.ends_with("_INT"))
            .collect();
        assert_eq!(names, ["BYTE_ALIGN_INT", "BFI_INT"]);
    }
}

const FUSE_IF_DEAD: &str =
    "v_mul_f32 $t, $a, $b; v_add_f32 $d, $t, $c where dead($t) => v_fma_f32 $d, $a, $b, $c";

#[test]
fn a_register_is_dead_only_if_no_path_reads_it() {
    let store = |register| format!("global_store_dword v[2:3], {register}, off");
    for (rest, is_dead) in [
        (store("v1"), true),
        (store("v0"), false),
        (format!("v_mov_b32 v0, 1; {}", store("v0")), true),
        (format!("s_cbranch_scc0 1; v_mov_b32 v0, 1; {}", store("v0")), false),
        (
            format!(
                "s_and_saveexec_b64 s[0:1], vcc; v_mov_b32 v0, 1; s_mov_b64 exec, s[0:1]; {}",
                store("v0")
            ),
            false,
        ),
    ] {
        let code = format!("v_mul_f32 v0, v1, v2; v_add_f32 v1, v0, v3; {rest}");
        assert_eq!(sites("v5", &code, FUSE_IF_DEAD).len(), usize::from(is_dead), "{rest}");

        let file = kernel_of("v5", &code);
        let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
        let pattern: Pattern = FUSE_IF_DEAD.split_once("=>").unwrap().0.parse().unwrap();
        let found = pattern.search(&object, &Selection::all().kernel("mix")).unwrap();
        assert_eq!(found.len(), usize::from(is_dead), "{rest}");
    }
}

#[test]
fn a_register_that_another_site_comes_to_read_is_not_dead() {
    let file = kernel_of("v5", "v_mul_f32 v0, v1, v2; v_add_f32 v1, v0, v3; s_sleep 1");
    let both = [FUSE_IF_DEAD, "s_sleep 1 => v_mov_b32 v2, v0"].map(|rule| rule.parse().unwrap());
    let error = refused(&file, &Rules::from_iter(both));
    assert!(error.to_string().contains("v0 was dead after the match"), "{error}");
}

#[test]
fn a_rule_file_has_the_same_syntax_however_it_is_saved() {
    let text = "[[rule]]\nmatch = '''\nv_not_b32 $d, $a # where it is\n'''\nwhere = ['$d != $a', 'DEAD($a)']\n\
        replace = '''\n.Lagain: ; once more\n  $&  // as it was\n\ns_cbranch_vccz .Lagain\n'''\nkernels = 'mix'\n";
    let file = kernel_of("v5", "v_not_b32 v0, v0; v_not_b32 v2, v0; v_not_b32 v1, v0");
    for saved in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        assert_eq!(
            text_of(&patched(&file, &Rules::from_toml(&saved).unwrap())),
            "v_not_b32_e32 v0, v0; v_not_b32_e32 v2, v0; v_not_b32_e32 v1, v0; s_cbranch_vccz 65534"
        );
    }
    let error = Rules::from_toml(&text.replace("DEAD($a)", "dead($x)")).unwrap_err().to_string();
    assert!(error.starts_with("line 5, column 28: the pattern does not capture this"), "{error}");
}

#[test]
fn a_rule_displays_as_text_that_parses_to_it() {
    let text = "v_not_b32 $d, $a where $d != $a, dead($a) => .lagain: v_mov_b32 %v0, $a; $&; s_branch .lagain";
    let rule: Rule = text.to_uppercase().parse().unwrap();
    assert_eq!(rule.to_string(), text);
    assert_eq!(text.parse::<Rule>().unwrap().to_string(), text);
}

#[test]
fn a_mistake_is_pointed_at() {
    is_mistake("s_sleep => s_branch .Lnone", "defines no such label", ".Lnone");
    is_mistake("s_sleep => .La: $&; .La: s_nop 0", "defined this label already", ".La");
    is_mistake("s_sleep => .La: s_sleep .La", "only a branch takes a label", ".La");
    is_mistake("s_branch .La => s_nop 0", "labels are only in listings", ".La");
    is_mistake("s_sleep => s_nop $&", "stands alone", "$&");
    is_mistake("v_not_b32 %v0, _ => s_nop 0", "belongs in a replacement", "%v0");
    is_mistake("s_sleep => v_mov_b32 %x0, 1", "a temporary is written as", "%x0");
    is_mistake("v_not_b32 $d, _ => v_or_b32 $d, %v65535, %v65535", "is written as", "%v65535");
    is_mistake("s_sleep => s_mov_b64 %s[1:2], 0", "", "%s[1:2]");
    is_mistake("s_sleep $n where $n < 3 => s_nop 0", "a condition is", "$n < 3");
    is_mistake("s_sleep $n where $n != m => s_nop 0", "a capture starts with `$`", "m");
    is_mistake("s_sleep $n where $m != 1 => s_nop 0", "does not capture", "$m");
    is_mistake("s_sleep $n where => s_nop 0", "a condition is", "where");
    is_mistake("BFI_INT => $&", "TeraScale code keeps its size", "$&");
    is_mistake("BFI_INT $d, _, _, _ where dead($d) => BFE_INT", "not TeraScale", "dead($d)");
}

#[test]
fn at_takes_an_address_as_a_listing_or_json_gives_it() {
    let file = kernel_of("v5", "s_sleep 1; s_sleep 1; s_sleep 1");
    let second = instructions(&file)[1].address().get();
    let sandbox = Sandbox::with(&[("in", &file)]);
    for address in [format!("{second:#x}"), format!("{second:06X}"), second.to_string()] {
        // The match at that address overlaps one that would come first.
        let line =
            format!("patch in -e 's_sleep; s_sleep => $&; s_nop 1' --at {address} -o out --json");
        let report = sandbox.run(&line).json();
        assert_eq!(report["sites"][0]["address"], second);
        assert_eq!(text_of(&sandbox.read("out")), "s_sleep 1; s_sleep 1; s_sleep 1; s_nop 1");
    }
    sandbox
        .run("patch in -e 's_sleep => s_nop' --at 0x2 --dry-run")
        .fails(1, "matches nothing at 0x2");
    sandbox.run("patch in -e 's_sleep => s_nop' --at here --dry-run").fails(2, "--at");

    let file = fixture("catalyst/sha256-cypress.unpatched.bin");
    let program = Program::parse(&file).unwrap();
    let all = Plan::new(&program, &Rules::bfi_int()).unwrap();
    let address = Address::new(all.report().sites().nth(5).unwrap().address().get());
    let one = Plan::new(&program, &Rules::bfi_int().at(address)).unwrap();
    assert_eq!(Vec::from_iter(one.report().sites().map(|site| site.address())), [address]);
}

#[test]
fn the_report_has_old_and_new_addresses_and_growth() {
    let file = kernel_of("v5", "s_sleep 1; s_sleep 2");
    let start = instructions(&file)[0].address().get();
    let sandbox = Sandbox::with(&[("in", &file)]);
    let line = "patch in -e 's_sleep => v_mov_b32 v9, 0x1234; $&' -o out";
    let report = sandbox.run(&format!("{line} --json")).json();
    let second = &report["sites"][1];
    assert_eq!([&second["address"], &second["new_address"]], [start + 4, start + 12]);
    let offset = second["offset"].as_u64().unwrap() as usize;
    assert_eq!(file[offset..offset + 4], 0xbf8e_0002_u32.to_le_bytes());
    assert_eq!(instructions(&sandbox.read("out"))[2].address().get(), start + 12);

    let added = 10 - resources_of(&file).vgprs.unwrap();
    let growth = &report["growth"][0];
    assert_eq!(growth["kernel"], "mix");
    assert_eq!([&growth["added_bytes"], &growth["added_vgprs"]], [16, added]);
    let text = sandbox.run(line).ok();
    assert!(text.contains(&format!("grows by 16 bytes, {added} vector registers")), "{text}");
    assert!(text.contains(&format!("{:06x} -> {:06x}", start + 4, start + 12)), "{text}");
}

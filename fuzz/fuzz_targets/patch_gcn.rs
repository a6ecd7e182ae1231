//! In any GCN code, a patch that keeps its size changes its sites and nothing else, and a search finds
//! what a listing has.
#![no_main]

use std::sync::LazyLock;

use amdpatch::{Pattern, Plan, Program, Rule, Rules, Selection};

static RULES: LazyLock<[Rules; 8]> = LazyLock::new(|| {
    [
        "v_* => v_xor_b32",
        "s_* => s_sub_u32",
        "v_* $d, $a, $b => v_sub_f32 $d, $b, $a",
        "v_* $d, $a, $b, $c => v_fma_f32 $d, $c, s9, $a",
        "s_* $d, $a => s_movk_i32 $d, $a",
        "s_*; v_* $d, $a => v_mov_b32 $d, $a",
        "v_*; s_* $to => s_nop 1; s_branch $to",
        "*_load_* => s_nop 0",
    ]
    .map(|text| Rules::from(text.parse::<Rule>().unwrap()).allow_partial(true).keep_size(true))
});
static MOVES: LazyLock<Pattern> = LazyLock::new(|| "*_mov_*".parse().unwrap());

fn check_search(program: &Program<'_>) {
    let object = program.objects().next().unwrap().unwrap();
    let mix = Selection::all().kernel("mix");
    let listed = object.kernels().unwrap().next().unwrap().instructions().unwrap();
    let moves = listed.filter(|one| one.mnemonic().is_some_and(|name| name.contains("_mov_")));
    let found: Vec<_> = MOVES
        .search(&object, &mix)
        .unwrap()
        .into_iter()
        .flat_map(|found| found.addresses)
        .collect();
    assert!(moves.map(|one| one.address()).all(|address| found.contains(&address)));
}

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let choice = usize::from(input.0);
    let before = amdpatch_fuzz::object_with_code(input.0, input.1);
    let program = Program::parse(&before).unwrap();
    check_search(&program);
    amdpatch_fuzz::check_porting(&before, input.0 / 32);

    let plan = Plan::survey(&program, &RULES[choice / 4 % 8]).unwrap();
    let mut after = Vec::new();
    if plan.write_to(&mut after).is_ok() {
        let mut expected = before.clone();
        for site in plan.report().sites().filter(|site| site.refusal().is_none()) {
            let words = site.after().iter().flat_map(|one| one.words());
            let new: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
            assert_eq!(new.len(), site.before().iter().map(|one| one.size()).sum());
            expected[site.offset().unwrap().get() as usize..][..new.len()].copy_from_slice(&new);
        }
        assert!(after == expected);
        amdpatch::diff(&program, &Program::parse(&after).unwrap(), &Selection::all()).unwrap();
    }
});

//! Edits that a program computes.

use std::process::Command;

use amdpatch::{Editor, ErrorKind, Instruction, Op, Pass, Plan, Program, RegisterFile, Selection};

use crate::assembly::*;
use crate::support::*;

type Edit<'a> = &'a (dyn Fn(&mut Editor<'_>, &[Instruction]) -> amdpatch::Result<()> + Sync);

fn pass() -> Pass {
    Pass::new("mine").select(Selection::all().kernel("mix"))
}

fn output_of(plan: &Plan<'_>) -> Vec<u8> {
    let mut output = Vec::new();
    plan.write_to(&mut output).unwrap();
    output
}

/// `edit` also gets the kernel's instructions.
fn edited(pass: &Pass, file: &[u8], edit: Edit<'_>) -> amdpatch::Result<Vec<u8>> {
    let plan = pass.plan(&Program::parse(file)?, |editor| {
        let all: Vec<Instruction> = editor.function().instructions().collect();
        edit(editor, &all)
    })?;
    Ok(output_of(&plan))
}

#[test]
fn a_pass_gives_the_bytes_of_the_same_rule_in_every_container() {
    for name in [
        "hsa/mix-gfx1201.co",
        "hsa/mix-gfx1030.o",
        "hip/libtwo-compressed.so",
        "hip/two.dll",
        "hip/libtwo.a",
    ] {
        let file = fixture(name);
        let plan = Pass::new("mine").plan(&Program::parse(&file).unwrap(), |editor| {
            let sleep = editor.parse("s_sleep 1")?;
            for instruction in editor.function().instructions() {
                if instruction.mnemonic().is_some_and(|name| name.starts_with("v_")) {
                    editor.insert_after(instruction.address(), &[sleep])?;
                }
            }
            Ok(())
        });
        assert!(
            output_of(&plan.unwrap()) == patched(&file, &rules("v_* => $&; s_sleep 1")),
            "{name}"
        );
    }
}

#[test]
fn the_edits_at_one_address_make_one_site() {
    let file = kernel_of("v5", "s_branch 1; s_sleep 1; s_cbranch_scc0 65534; s_sleep 2");
    let output = edited(&pass(), &file, &|editor, all| {
        let nop = |count: u8| editor.parse(&format!("s_nop {count}")).unwrap();
        let [first, second, third] = [1, 2, 3].map(nop);
        let branch = all[2];
        editor.insert_after(branch.address(), &[third])?;
        editor.insert_before(branch.address(), &[first])?;
        editor.replace(branch.address(), 1, &[second, branch])
    });
    assert_eq!(
        text_of(&output.unwrap()),
        "s_branch 1; s_sleep 1; s_nop 1; s_nop 2; s_cbranch_scc0 65532; s_nop 3; s_sleep 2"
    );
}

#[test]
fn a_temporary_is_dead_and_given_once() {
    let file = kernel_of("v5", "s_sleep 1; v_not_b32 v0, v0");
    let output = edited(&pass(), &file, &|editor, all| {
        let place = all[0].address();
        let one = editor.temporary(place, RegisterFile::Vector, 1)?;
        let other = editor.temporary(place, RegisterFile::Vector, 1)?;
        let copy = editor.parse(&format!("v_mov_b32 {one}, 1"))?;
        editor.replace(place, 1, &[copy, copy.with_operand_value(0, other)?])
    });
    assert_eq!(
        text_of(&output.unwrap()),
        "v_mov_b32_e32 v1, 1; v_mov_b32_e32 v2, 1; v_not_b32_e32 v0, v0"
    );
}

#[test]
fn an_edit_meets_the_checks_of_a_rule() {
    let file = kernel_of("v5", "s_mov_b32 m0, s4; s_movrels_b32 s0, s8; s_cbranch_scc0 0");
    let clobber: Edit<'_> = &|editor, all| {
        editor.insert_before(all[2].address(), &[editor.parse("s_cmp_eq_u32 s0, 0")?])
    };
    let swap: Edit<'_> = &|editor, all| editor.replace(all[0].address(), 2, &[all[1], all[0]]);
    let grow: Edit<'_> =
        &|editor, all| editor.insert_before(all[0].address(), &[editor.parse("s_nop 0")?]);
    for (pass, edit, reason) in [
        (pass(), clobber, "overwrite scc"),
        (pass(), swap, "reads m0"),
        (pass().keep_size(true), grow, "the size is to be kept"),
    ] {
        let error = edited(&pass, &file, edit).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Refused && error.to_string().contains(reason),
            "{error}"
        );
    }

    let both: Edit<'_> = &|editor, all| clobber(editor, all).and(grow(editor, all));
    let partial = edited(&pass().allow_partial(true), &file, both).unwrap();
    assert!(partial == edited(&pass(), &file, grow).unwrap());
}

#[test]
fn a_wrong_call_is_an_error_that_names_the_kernel() {
    let file = kernel_of("v5", "s_mov_b32 s0, 0x1234; s_sleep 1; s_sleep 2");
    let for_other_gpu = Instruction::parse("s_nop 0", "gfx1030".parse().unwrap(), None).unwrap();
    let inside = |all: &[Instruction]| amdpatch::Address::new(all[0].address().get() + 4);
    let cases: [(Edit<'_>, &str); 5] = [
        (
            &|editor, all| editor.insert_before(inside(all), &[all[1]]),
            "no instruction of this function starts",
        ),
        (
            &|editor, all| editor.insert_before(all[0].address(), &[for_other_gpu]),
            "was not made for gfx906",
        ),
        (
            &|editor, all| editor.replace(all[0].address(), usize::MAX, &[]),
            "instructions can be replaced",
        ),
        (
            &|editor, all| {
                editor
                    .replace(all[0].address(), 2, &[])
                    .and(editor.insert_after(all[1].address(), &[all[2]]))
            },
            "overlaps another",
        ),
        (
            &|editor, all| editor.temporary(all[0].address(), RegisterFile::Vcc, 1).map(drop),
            "vector or scalar",
        ),
    ];
    for (edit, message) in cases {
        let error = edited(&pass(), &file, edit).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert!(
            error.to_string().contains(message) && error.to_string().contains("kernel `mix`"),
            "{error}"
        );
    }
}

#[test]
fn the_report_has_each_new_instruction_as_the_output_does() {
    let file = fixture("hsa/mix-gfx1030.co");
    let plan = Pass::new("mine").plan(&Program::parse(&file).unwrap(), |editor| {
        let sleep = editor.parse("s_sleep 1")?;
        for instruction in editor.function().instructions() {
            editor.insert_before(instruction.address(), &[sleep])?;
        }
        Ok(())
    });
    let plan = plan.unwrap();
    let output = output_of(&plan);
    let object = Program::parse(&output).unwrap().objects().next().unwrap().unwrap();
    let mut written = Vec::new();
    for function in object.select(&Selection::all()).unwrap() {
        written.extend(function.instructions().unwrap());
    }
    assert!(written.iter().any(|instruction| instruction.op() == Some(Op::SGetpcB64)));
    assert_eq!(
        Vec::from_iter(plan.report().sites().flat_map(|site| site.after()).copied()),
        written
    );
    assert!(plan.report().sites().all(|site| site.new_address() == site.after()[0].address()));
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_example_makes_each_block_trace_its_old_address() {
    let sandbox = Sandbox::with(&[]);
    let mut command = Command::new(env!("CARGO"));
    command.args(["run", "--quiet", "--example", "trace_blocks", "--"]);
    command.arg(fixture_path("hsa/mix-gfx1030.co")).arg(sandbox.path().join("out"));
    Ran::from(command.output().unwrap()).ok();

    let listing = sandbox.tool("llvm-objdump-22 -d out");
    let mut numbers = Vec::new();
    for line in listing.lines() {
        if let Some(rest) = line.strip_prefix("\ts_mov_b32 m0, 0x") {
            numbers.push(&rest[..4]);
        }
    }
    // The three functions start at the first, second and fourth. The others follow their calls.
    assert_eq!(numbers, ["1600", "1700", "173c", "1774", "17e8"]);
    assert_eq!(listing.matches("s_ttracedata").count(), 5);
}

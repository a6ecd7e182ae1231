//! The Catalyst and CAL containers.

use amdpatch::{ErrorKind, Plan, Program, ReadOptions, Rules, Selection};
use amdpatch_testkit::catalyst::*;

use crate::support::*;

fn set_u32(file: &mut [u8], at: usize, value: u32) {
    file[at..at + 4].copy_from_slice(&value.to_le_bytes());
}

fn get_u32(file: &[u8], at: usize) -> usize {
    u32::from_le_bytes(file[at..at + 4].try_into().unwrap()) as usize
}

/// The offset of a section header of the ELF32 file at `start`.
fn section_header(file: &[u8], start: usize, index: usize) -> usize {
    start + get_u32(file, start + 32) + 40 * index
}

fn targets(program: &Program) -> Vec<Option<String>> {
    program
        .objects()
        .map(|object| object.unwrap().target().map(|target| target.to_string()))
        .collect()
}

#[test]
fn every_kernel_is_found_with_its_resources() {
    let kernels = [
        Kernel {
            program_info: vec![(KEY_GPRS, 9), (KEY_STACK, 2), (KEY_LDS, 512)],
            ..Kernel::new("a_kernel", [1; 8])
        },
        Kernel {
            program_info: vec![(KEY_VGPRS, 40), (KEY_SGPRS, 18)],
            ..Kernel::new("b_metadata", [2; 12])
        },
    ];
    for elf64 in [false, true] {
        let file = program(
            TAHITI,
            &kernels,
            &Layout { elf64, reversed_symbols: true, ..Layout::default() },
        );
        let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
        assert_eq!(object.target().unwrap().to_string(), "gfx600");
        assert_eq!(object.producer().unwrap().unwrap(), DRIVER);
        let found: Vec<_> = object.kernels().unwrap().collect();
        assert_eq!(found.len(), 2);
        for (found, kernel) in found.iter().zip(&kernels) {
            assert_eq!(
                (found.name().as_bytes(), found.code()),
                (&kernel.name[..], &kernel.code[..])
            );
            assert_eq!(found.offset().unwrap().get() as usize, position(&file, &kernel.code));
        }
        let first = found[0].resources().unwrap();
        let second = found[1].resources().unwrap();
        assert_eq!(
            (first.gprs, first.stack_entries, first.lds_bytes, first.vgprs),
            (Some(9), Some(2), Some(512), None)
        );
        assert_eq!((second.vgprs, second.sgprs, second.gprs), (Some(40), Some(18), None));
    }
}

#[test]
fn an_image_with_one_text_section_is_patched() {
    let file = program(
        CYPRESS,
        &[Kernel::new("k", placeholder_code())],
        &Layout { il: None, ..Layout::default() },
    );
    assert_eq!(amdpatch::patch(&mut { file }, &Rules::bfi_int()).unwrap().rewritten(), 1);
}

#[test]
fn machine_code_with_no_program_info_is_still_the_last_text() {
    let kernel = Kernel { program_info: Vec::new(), ..Kernel::new("k", placeholder_code()) };
    assert_eq!(code_of(&program(CYPRESS, &[kernel], &Layout::default()), "k"), placeholder_code());
}

#[test]
fn a_copy_of_the_kernel_in_the_source_or_the_il_is_left_alone() {
    let kernel = Kernel::new("k", placeholder_code());
    let filler = image(CYPRESS, &kernel, &Layout::default());
    let file = program(
        CYPRESS,
        &[kernel],
        &Layout { filler, il: Some(placeholder_code()), ..Layout::default() },
    );
    let after = patched(&file, &Rules::bfi_int());
    let changed: Vec<_> = (0..file.len()).filter(|&at| file[at] != after[at]).collect();
    let real = file.windows(24).rposition(|window| window == placeholder_code()).unwrap();
    assert_eq!(changed, [real + 21, real + 22]);
}

#[test]
fn a_bare_image_has_an_object_for_each_device() {
    let info = &[(KEY_GPRS, 1)][..];
    let code = &placeholder_code()[..];
    let file = image_of_encodings(&[
        (10, &[], IL),
        (CYPRESS.encoding, info, code),
        (REDWOOD.encoding, info, code),
    ]);
    let program = Program::parse(&file).unwrap();
    assert_eq!(program.format().to_string(), "cal");
    assert_eq!(targets(&program), [Some("cypress".into()), Some("redwood".into())]);
    let plan = Plan::new(&program, &Rules::bfi_int()).unwrap();
    assert_eq!(plan.report().sites().map(|site| site.object()).collect::<Vec<_>>(), [0, 1]);
    let only_redwood = Rules::bfi_int().select(Selection::all().target("redwood".parse().unwrap()));
    assert_eq!(Plan::new(&program, &only_redwood).unwrap().report().rewritten(), 1);
}

#[test]
fn notes_count_only_for_their_own_encoding_and_under_their_own_name() {
    let code = placeholder_code();
    let file = image_of_encodings(&[
        (9, &[(KEY_GPRS, 7)], &code),
        (9, &[], IL),
        (15, &[(KEY_GPRS, 2)], &code),
    ]);
    assert_eq!(
        (targets(&Program::parse(&file).unwrap()).len(), resources_of(&file).gprs),
        (2, Some(7))
    );
    let foreign = with_bytes_at(&file, position(&file, b"ATI CAL"), b"X");
    assert_eq!(resources_of(&foreign).gprs, Some(2));
}

#[test]
fn an_unrecorded_gpu_is_never_guessed() {
    let file = image_of_encodings(&[(13, &[(KEY_GPRS, 1)], &placeholder_code())]);
    assert_eq!(targets(&Program::parse(&file).unwrap()), [None]);
    assert_eq!(refused(&file, &Rules::bfi_int()).kind(), ErrorKind::UnknownTarget);
    let mut options = ReadOptions::default();
    options.assume = Some("juniper".parse().unwrap());
    assert!(Plan::new(&Program::parse_with(&file, &options).unwrap(), &Rules::bfi_int()).is_ok());
    let recorded = wrapped(CAYMAN, [0; 8]);
    assert_eq!(
        targets(&Program::parse_with(&recorded, &options).unwrap()),
        [Some("cayman".into())]
    );
}

#[test]
fn e_machine_names_the_device_and_the_metadata_stands_in() {
    let known = [
        (1006, "rv770"),
        (1010, "juniper"),
        (1014, "sumo"),
        (1015, "cedar"),
        (1018, "barts"),
        (1020, "caicos"),
        (1023, "gfx601"),
        (1024, "cayman"),
        (1026, "gfx602"),
        (1027, "gfx704"),
        (1030, "gfx703"),
        (1032, "gfx701"),
        (1034, "gfx802"),
        (1037, "gfx801"),
        (1039, "gfx803"),
        (1041, "gfx810"),
        (1099, "turks"),
    ];
    for (e_machine, target) in known {
        let file = wrapped(Device { name: "turks", e_machine, encoding: 0 }, [0; 8]);
        assert_eq!(targets(&Program::parse(&file).unwrap()), [Some(target.into())], "{e_machine}");
    }
}

#[test]
fn an_image_with_only_il_has_no_code() {
    let error = Program::parse(&image_of_encodings(&[(10, &[], IL)])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoGpuCode);
    assert_eq!(
        Program::parse(&program(CYPRESS, &[], &Layout::default())).unwrap_err().kind(),
        ErrorKind::NoGpuCode
    );
}

#[test]
fn a_cpu_build_is_named() {
    for e_machine in [2002, 2004] {
        let error = refused(
            &wrapped(Device { e_machine, ..CYPRESS }, placeholder_code()),
            &Rules::bfi_int(),
        );
        assert_eq!(error.kind(), ErrorKind::CpuBuild);
        assert!(error.to_string().contains("built for a CPU"));
    }
}

#[test]
fn a_tahiti_file_that_holds_the_placeholder_word_is_refused() {
    let error =
        refused(&wrapped(TAHITI, 0x0001_a000_0000_0000_u64.to_le_bytes()), &Rules::bfi_int());
    assert_eq!(error.kind(), ErrorKind::WrongTarget);
    assert!(
        error
            .to_string()
            .contains("is for other GPUs (evergreen, cayman); this file is for gfx600"),
        "{error}"
    );
}

#[test]
fn a_nested_section_past_the_end_is_an_error_with_its_place() {
    let mut file = wrapped(CYPRESS, placeholder_code());
    let nested = 4 + position(&file[4..], b"\x7fELF");
    let code_header = section_header(&file, nested, 5);
    // Still inside the file, but not inside the kernel's image.
    let outside = file.len() - 30;
    set_u32(&mut file, code_header + 16, (outside - nested) as u32);
    let error = refused(&file, &Rules::bfi_int());
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Malformed, Some(outside as u64)));
    assert_eq!(error.path(), ["the catalyst file", "kernel `k`"]);
}

#[test]
fn two_symbols_for_one_image_are_an_error() {
    let kernels = [Kernel::new("a", placeholder_code()), Kernel::new("b", placeholder_code())];
    let mut file = program(CYPRESS, &kernels, &Layout::default());
    let symbols = get_u32(&file, section_header(&file, 0, 5) + 16);
    file.copy_within(symbols + 3 * 16 + 4..symbols + 3 * 16 + 8, symbols + 5 * 16 + 4);
    assert!(refused(&file, &Rules::bfi_int()).to_string().contains("two kernels overlap"));
}

#[test]
fn every_truncation_is_an_error_with_an_offset() {
    let file = wrapped(CYPRESS, placeholder_code());
    for length in 0..file.len() {
        let error = refused(&file[..length], &Rules::bfi_int());
        assert_eq!(
            error.kind(),
            if length < 4 { ErrorKind::UnknownFormat } else { ErrorKind::Malformed }
        );
        assert!(error.offset().is_some());
    }
}

#[test]
fn no_damaged_byte_panics_or_half_patches() {
    let file = wrapped(CYPRESS, placeholder_code());
    for (at, value) in (0..file.len()).flat_map(|at| [0x00, 0x7f, 0xff].map(|value| (at, value))) {
        let mut before = file.clone();
        before[at] = value;
        let mut after = before.clone();
        let sites =
            amdpatch::patch(&mut after, &Rules::bfi_int()).map_or(0, |report| report.rewritten());
        assert_eq!(before.iter().zip(&after).filter(|(old, new)| old != new).count(), 2 * sites);
    }
}

#[test]
fn limits_refuse_and_can_be_raised() {
    let file = program(CYPRESS, &[Kernel::new("n".repeat(70_000), [0; 8])], &Layout::default());
    assert_eq!(Program::parse(&file).unwrap_err().kind(), ErrorKind::LimitExceeded);
    let mut options = ReadOptions::default();
    options.limits.name_bytes = 80_000;
    assert!(Program::parse_with(&file, &options).is_ok());
    options.limits.table_entries = 3;
    assert_eq!(Program::parse_with(&file, &options).unwrap_err().kind(), ErrorKind::LimitExceeded);
}

#[test]
fn the_public_types_can_cross_threads() {
    fn check<T: Send + Sync>() {}
    check::<(
        Program,
        amdpatch::Object,
        amdpatch::Kernel,
        Plan,
        amdpatch::Report,
        Rules,
        amdpatch::Error,
    )>();
}

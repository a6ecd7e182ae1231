//! Properties of patching, on generated TeraScale programs.

use amdpatch::{Plan, Program, Rules};
use amdpatch_testkit::catalyst::{self, CAYMAN, CYPRESS, Kernel, Layout};
use amdpatch_testkit::terascale::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::*;

/// A word, and whether the generator made it as a true BYTE_ALIGN_INT.
type Marked = (u64, bool);

fn group() -> impl Strategy<Value = Vec<Marked>> {
    let source = prop_oneof![0..1u64 << 13, (0..4u64).prop_map(|channel| LITERAL | channel << 10)];
    let opcode = prop::sample::select(vec![BYTE_ALIGN_INT, BIT_ALIGN_INT, BFE_UINT]);
    let instruction = (opcode, [source.clone(), source.clone(), source], any::<u64>());
    let literal = prop_oneof![
        any::<u64>(),
        any::<u64>().prop_map(|word| word & !OP3_MASK | BYTE_ALIGN_INT << 45)
    ];
    (vec(instruction, 1..=4), [literal.clone(), literal]).prop_map(|(instructions, literals)| {
        // Index mode, predicate, bank swizzle, destination and clamp.
        const FREE_BITS: u64 = 0x1f << 26 | 0x7ff << 50 | 1 << 63;
        let sources = instructions.iter().flat_map(|(_, sources, _)| sources);
        let literal_words = sources
            .filter(|&source| source & 0x1ff == LITERAL)
            .map(|source| 1 + (source >> 11 & 1))
            .max();
        let mut words: Vec<Marked> = (instructions.iter().zip(0..))
            .map(|(&(opcode, sources, noise), channel)| {
                (op3(opcode, channel, sources) ^ noise & FREE_BITS, opcode == BYTE_ALIGN_INT)
            })
            .collect();
        words.last_mut().unwrap().0 |= LAST;
        words.extend(
            literals[..literal_words.unwrap_or(0) as usize].iter().map(|&word| (word, false)),
        );
        words
    })
}

/// Clauses, for each of some kernels.
fn kernels() -> impl Strategy<Value = Vec<Vec<Vec<Marked>>>> {
    vec(vec(vec(group(), 1..6).prop_map(|groups| groups.concat()), 1..4), 1..4)
}

fn layout() -> impl Strategy<Value = Layout> {
    let junk = || vec(any::<u8>(), 0..40);
    (any::<bool>(), prop::option::of(junk()), junk(), any::<bool>()).prop_map(
        |(elf64, il, filler, reversed_symbols)| Layout { elf64, il, filler, reversed_symbols },
    )
}

/// The kernels, with `opcode` at each marked word.
fn assembled(kernels: &[Vec<Vec<Marked>>], is_cayman: bool, opcode: u64) -> Vec<Kernel> {
    let assemble = |(index, clauses): (usize, &Vec<Vec<Marked>>)| {
        let word =
            |&(word, marked): &Marked| if marked { word & !OP3_MASK | opcode << 45 } else { word };
        let clauses: Vec<Vec<u64>> =
            clauses.iter().map(|clause| clause.iter().map(word).collect()).collect();
        let clauses: Vec<&[u64]> = clauses.iter().map(Vec::as_slice).collect();
        Kernel::new(
            format!("k{index}"),
            kernel(&clauses, if is_cayman { CAYMAN_END } else { EVERGREEN_END }),
        )
    };
    kernels.iter().enumerate().map(assemble).collect()
}

fn file(kernels: &[Kernel], is_cayman: bool, layout: &Layout) -> Vec<u8> {
    catalyst::program(if is_cayman { CAYMAN } else { CYPRESS }, kernels, layout)
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn only_opcode_bits_at_reported_sites_change(kernels in kernels(), layout in layout(), is_cayman: bool) {
        let before = file(&assembled(&kernels, is_cayman, BYTE_ALIGN_INT), is_cayman, &layout);
        let mut after = before.clone();
        let report = amdpatch::patch(&mut after, &Rules::bfi_int().expect(0..)).unwrap();
        prop_assert!(after == file(&assembled(&kernels, is_cayman, BFI_INT), is_cayman, &layout));
        for site in report.sites() {
            let at = site.offset().unwrap().get() as usize;
            let word = u64::from_le_bytes(after[at..at + 8].try_into().unwrap());
            after[at..at + 8].copy_from_slice(&(word ^ (BFI_INT ^ BYTE_ALIGN_INT) << 45).to_le_bytes());
        }
        prop_assert!(after == before);
    }

    #[test]
    fn a_swap_and_its_inverse_restore_the_input(kernels in kernels(), layout in layout(), is_cayman: bool) {
        let before = file(&assembled(&kernels, is_cayman, BYTE_ALIGN_INT), is_cayman, &layout);
        let mut swapped = Vec::new();
        let plan = Plan::new(&Program::parse(&before).unwrap(), &rules("BIT_ALIGN_INT => LERP_UINT").expect(0..)).unwrap();
        plan.write_to(&mut swapped).unwrap();
        let sites = plan.report().rewritten();
        prop_assert_eq!(swapped == before, sites == 0);
        prop_assert!(patched(&swapped, &rules("LERP_UINT => BIT_ALIGN_INT").expect(sites)) == before);
    }

    #[test]
    fn layout_and_kernel_order_do_not_matter(kernels in kernels(), first in layout(), second in layout()) {
        let kernels = assembled(&kernels, false, BYTE_ALIGN_INT);
        let reversed: Vec<Kernel> = kernels.iter().rev().cloned().collect();
        let outcome = |mut file: Vec<u8>| {
            let report = amdpatch::patch(&mut file, &Rules::bfi_int().expect(0..)).unwrap();
            let mut sites: Vec<_> = report.sites().map(|site| (site.kernel().to_string(), site.address())).collect();
            sites.sort();
            (sites, (0..kernels.len()).map(|index| code_of(&file, &format!("k{index}"))).collect::<Vec<_>>())
        };
        prop_assert_eq!(outcome(file(&kernels, false, &first)), outcome(file(&reversed, false, &second)));
    }
}

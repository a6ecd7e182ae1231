use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// The length of the longest common subsequence, by the textbook's table.
fn most_kept(old: &[Token], new: &[Token]) -> usize {
    let mut row = vec![0; new.len() + 1];
    for old_token in old {
        let above = row.clone();
        for (index, new_token) in new.iter().enumerate() {
            let with_both = above[index] + usize::from(old_token == new_token);
            row[index + 1] = with_both.max(above[index + 1]).max(row[index]);
        }
    }
    row[new.len()]
}

fn kept_of(tokens: &[Token], is_edited: &[bool]) -> Vec<Token> {
    (0..tokens.len()).filter(|&index| !is_edited[index]).map(|index| tokens[index]).collect()
}

/// How many tokens are kept, which must be the same ones on both sides.
fn checked_count(old: &[Token], new: &[Token]) -> usize {
    let edits = Edits::between(old, new);
    let kept = kept_of(old, &edits.removed);
    assert!(kept == kept_of(new, &edits.added));
    kept.len()
}

/// Tokens below `kinds`, from a linear congruential generator.
fn noise(seed: u32, length: usize, kinds: u32) -> Vec<Token> {
    let mut state = seed;
    let mut tokens = Vec::new();
    for _ in 0..length {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        tokens.push((state >> 16) % kinds);
    }
    tokens
}

/// `+` and `-` for each edit, and `.` for each kept token.
fn picture(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.chars().map(Token::from)));
    let edits = Edits::between(&old, &new);
    let removals = edits.removed.split(|&is_removed| !is_removed);
    let additions = edits.added.split(|&is_added| !is_added);
    let gaps =
        removals.zip(additions).map(|(old, new)| "-".repeat(old.len()) + &"+".repeat(new.len()));
    Vec::from_iter(gaps).join(".")
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(2000) })]

    #[test]
    fn short_lists_keep_as_much_as_the_plain_table_finds(
        old in prop::collection::vec(0..5_u32, 0..40),
        new in prop::collection::vec(1..6_u32, 0..40),
    ) {
        prop_assert_eq!(checked_count(&old, &new), most_kept(&old, &new));
    }
}

#[test]
fn runs_are_joined_and_face_each_other() {
    assert_eq!(picture("abcde", "aybxbcdze"), ".+++...+.");
    assert_eq!(picture("aaaaa", "ababa"), ".-+.-+.");
    assert_eq!(picture("caaad", "cabbade"), "..-++..+");
}

#[test]
fn any_number_of_insertions_keeps_all_of_a_repetitive_list() {
    let old = noise(1, 200_000, 3);
    let mut new = Vec::new();
    for (&token, choice) in old.iter().zip(noise(2, old.len(), 9)) {
        new.push(token);
        if choice < 3 {
            new.push(choice);
        }
    }
    assert_eq!(checked_count(&old, &new), old.len());
    assert_eq!(checked_count(&new, &old), old.len());
}

#[test]
fn anchors_lead_past_blocks_that_are_too_long_for_one_search() {
    let [first, second, third] = [1, 2, 3].map(|seed| noise(seed, 3000, 50));
    let old = [&first[..], &noise(4, 1500, 50), &second, &third].concat();
    let new = [&first[..], &second, &noise(5, 1400, 50), &third].concat();
    assert!(checked_count(&old, &new) >= 9000);
}

#[test]
fn a_periodic_list_with_many_replacements_and_no_anchor_stays_in_step() {
    let old: Vec<Token> = (0..100_000).map(|index| index % 7).collect();
    let mut new = old.clone();
    for token in new.iter_mut().step_by(49) {
        *token = 3;
    }
    new.push(0);
    assert!(checked_count(&old, &new) >= old.len() - old.len().div_ceil(49));
}

#[test]
fn unrelated_lists_keep_nearly_as_much_as_the_plain_table_finds() {
    let old = noise(1, 2000, 4);
    let new = noise(2, 2100, 4);
    assert!(100 * checked_count(&old, &new) >= 90 * most_kept(&old, &new));
}

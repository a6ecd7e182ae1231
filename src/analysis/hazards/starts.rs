//! The hazards that are worth following from each instruction.
//!
//! Nearly every VALU is the first instruction of some hazard, and nearly none has a second close behind.

use super::hazard::{Distance, Hazard};
use super::kinds::Kinds;
use super::processor::Processor;
use super::profile::Profiles;
use super::routine::Routine;

/// How many instructions ahead are looked at. Few hazards reach further.
const WINDOW: usize = 5;

/// For each instruction, the hazards that it starts and whose second instruction may come in time.
pub(super) fn find_starts(
    processor: &Processor,
    routine: &Routine<'_>,
    profiles: Profiles<'_>,
) -> Vec<u32> {
    let mut anywhere = profiles.iter().fold(0, |all, profile| all | profile.second_of);
    // Those that reach past so many instructions.
    let mut reaching = [0; WINDOW + 1];
    for (number, hazard) in processor.hazards.iter().enumerate() {
        anywhere |= u32::from(!routine.exits.is_empty() && hazard.crosses_calls()) << number;
        for set in reaching.iter_mut().take(reach_of(hazard)) {
            *set |= 1 << number;
        }
    }

    let mut starts = vec![0; routine.insts.len()];
    // The hazards whose second instruction may follow, after so many others.
    let mut ahead = [anywhere; WINDOW];
    for (position, own) in starts.iter_mut().enumerate().rev() {
        let profile = profiles.at(position);
        if profile.is(Kinds::JUMPS) {
            ahead = [anywhere; WINDOW];
        }
        let mut in_time = anywhere & reaching[WINDOW];
        for (seconds, reaching) in ahead.iter().zip(reaching) {
            in_time |= seconds & reaching;
        }
        *own = profile.first_of & in_time;
        let [next, second, third, fourth, _] = ahead;
        ahead = [profile.second_of, next, second, third, fourth];
    }
    starts
}

/// How many instructions after its first can be its second.
fn reach_of(hazard: &Hazard) -> usize {
    match hazard.distance {
        Distance::WaitStates(count) => count.into(),
        _ => usize::MAX,
    }
}

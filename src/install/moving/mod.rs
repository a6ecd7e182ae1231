//! `check` and `retarget` for a whole install. Both do the same work, but `check` keeps no new file.

mod file;
mod outcome;
mod report;
mod set;

pub use report::{FileMove, LibraryMove, Move};

use self::file::Mover;
use self::outcome::Outcome;
use super::changes::{Changes, NewFile};
use super::open::Install;
use crate::parallel;
use crate::port::{Port, Verdict};

impl Install {
    /// Whether each library will run on the GPU of `port`, from the best source in each set.
    pub fn check(&self, port: Port) -> Move<()> {
        self.move_all(&Mover { files: &self.files, port, stage: None })
    }

    /// Translates each library that needs it. Tensile's files and kpack archives get the names and indexes
    /// by which they are found on the new GPU. `stage` is given each new file, on any thread, and may be
    /// given some that end up unused.
    pub fn retarget<T: Send>(
        &self,
        port: Port,
        stage: impl Fn(&NewFile<'_>) -> T + Sync,
    ) -> Move<T> {
        self.move_all(&Mover { files: &self.files, port, stage: Some(&stage) })
    }

    fn move_all<T: Send>(&self, mover: &Mover<'_, T>) -> Move<T> {
        // The files of a set with a choice are counted as they are tried.
        let sets = self.libraries.iter().flat_map(|library| &library.sets);
        let certain = sets.filter(|set| !set.has_choice()).map(|set| set.members.len());
        self.files.progress.start(certain.sum());
        let outcomes = parallel::map_all(&self.libraries, |library| {
            Outcome::joined(parallel::map_all(&library.sets, |set| mover.move_set(set)))
        });

        let mut all =
            Move { libraries: Vec::new(), skipped: Vec::new(), changes: Changes::default() };
        for (library, outcome) in self.libraries.iter().zip(outcomes) {
            let mut verdict = outcome.verdict();
            if outcome.skipped.iter().any(|file| file.may_hold_gpu_code) {
                verdict = verdict.max(Verdict::Unproven);
            }
            let is_present = outcome.is_present();
            let Outcome { files, other_files, caveats, skipped, changes, .. } = outcome;
            if !files.is_empty() {
                let name = library.name.clone();
                let kind = library.kind;
                all.libraries.push(LibraryMove {
                    name,
                    kind,
                    files,
                    verdict,
                    is_present,
                    other_files,
                    caveats,
                });
            }
            all.skipped.extend(skipped);
            all.changes.append(changes);
        }
        all.changes.complete(&self.files.entries);
        all
    }
}

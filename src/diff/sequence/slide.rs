//! Choosing among alignments that keep equally many tokens.
//!
//! A run of edits can move down by one if its first token is the one after it, and up likewise. Runs that
//! can meet are joined, and each is left beside an edit of the other list if it can reach one.

/// A run that has grown is slid again, but only this often, so that the time stays linear.
const MOST_ROUNDS: usize = 4;

/// `is_edited` marks the edits among `tokens`, and `other` those of the other list.
pub(super) fn join_runs<T: PartialEq>(tokens: &[T], is_edited: &mut [bool], other: &[bool]) {
    let has_counterpart = gaps_with_edits(other);
    let mut run = Run { tokens, is_edited, start: 0, end: 0, gap: 0 };
    while run.find_next() {
        for _ in 0..MOST_ROUNDS {
            let length = run.len();
            while run.slide_up() {}
            while run.slide_down() {}
            if run.len() == length {
                break;
            }
        }
        run.slide_up_to(&has_counterpart);
    }
}

/// Whether edits come before each kept token, and then whether any follow the last.
fn gaps_with_edits(is_edited: &[bool]) -> Vec<bool> {
    is_edited.split(|&is_edited| !is_edited).map(|edits| !edits.is_empty()).collect()
}

struct Run<'a, T> {
    tokens: &'a [T],
    is_edited: &'a mut [bool],
    start: usize,
    end: usize,
    /// How many kept tokens come before it.
    gap: usize,
}

impl<T: PartialEq> Run<'_, T> {
    fn len(&self) -> usize {
        self.end - self.start
    }

    /// Becomes the next run, if there is one.
    fn find_next(&mut self) -> bool {
        let Some(kept) = self.is_edited[self.end..].iter().position(|&is_edited| is_edited) else {
            return false;
        };
        self.gap += kept;
        self.start = self.end + kept;
        self.end = self.start;
        self.join_neighbours();
        true
    }

    fn join_neighbours(&mut self) {
        while self.start > 0 && self.is_edited[self.start - 1] {
            self.start -= 1;
        }
        while self.is_edited.get(self.end) == Some(&true) {
            self.end += 1;
        }
    }

    fn can_slide_up(&self, steps: usize) -> bool {
        self.start >= steps && self.tokens[self.start - steps] == self.tokens[self.end - steps]
    }

    fn slide_up(&mut self) -> bool {
        if !self.can_slide_up(1) {
            return false;
        }
        self.start -= 1;
        self.end -= 1;
        self.is_edited.swap(self.start, self.end);
        self.gap -= 1;
        self.join_neighbours();
        true
    }

    fn slide_down(&mut self) -> bool {
        if self.tokens.get(self.end) != Some(&self.tokens[self.start]) {
            return false;
        }
        self.is_edited.swap(self.start, self.end);
        self.start += 1;
        self.end += 1;
        self.gap += 1;
        self.join_neighbours();
        true
    }

    /// Slides to the nearest of these gaps, if it can get there.
    fn slide_up_to(&mut self, is_wanted: &[bool]) {
        let mut steps = 0;
        while !is_wanted[self.gap - steps] {
            steps += 1;
            if !self.can_slide_up(steps) || self.is_edited[self.start - steps] {
                return;
            }
        }
        for _ in 0..steps {
            self.slide_up();
        }
    }
}

//! Printing the figures as the tables of docs/performance.md have them.

pub fn print_heading() {
    println!("| Work | Time | Peer | Its time | Times as fast | Target |");
    println!("|---|---|---|---|---|---|");
}

/// The tool that amdpatch is compared with, and the seconds that it took.
#[derive(Clone, Copy)]
pub struct Peer<'a> {
    pub name: &'a str,
    pub seconds: f64,
}

/// What a row must reach.
#[derive(Clone, Copy)]
pub enum Target {
    /// The row is there only to be watched.
    None,
    /// So many times as fast as the peer.
    Ratio(f64),
    /// The same, with a peak of memory that is within a limit. Both are in megabytes.
    RatioAndMemory { ratio: f64, peak: f64, limit: f64 },
}

impl Peer<'_> {
    /// Prints the row of some work of ours. A figure that misses its target is bold.
    pub fn print_row(self, work: &str, seconds: f64, target: Target) {
        let ratio = self.seconds / seconds;
        let mut time = duration(seconds);
        let (least_ratio, target_text) = match target {
            Target::None => (0.0, String::new()),
            Target::Ratio(least) => (least, least.to_string()),
            Target::RatioAndMemory { ratio: least, peak, limit } => {
                time += &format!(", in {}", bold_if(peak > limit, format!("{peak:.0} MB")));
                (least, format!("{least}, in {limit} MB"))
            }
        };
        let ratio_text = bold_if(ratio < least_ratio, three_digits(ratio));
        println!(
            "| {work} | {time} | {} | {} | {ratio_text} | {target_text} |",
            self.name,
            duration(self.seconds)
        );
    }
}

fn bold_if(condition: bool, text: String) -> String {
    if condition { format!("**{text}**") } else { text }
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-3 => format!("{} µs", three_digits(seconds * 1e6)),
        ..1.0 => format!("{} ms", three_digits(seconds * 1e3)),
        _ => format!("{} s", three_digits(seconds)),
    }
}

fn three_digits(number: f64) -> String {
    match number {
        ..10.0 => format!("{number:.2}"),
        ..100.0 => format!("{number:.1}"),
        _ => format!("{number:.0}"),
    }
}

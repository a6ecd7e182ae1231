//! Differences as JSON.

use std::borrow::Cow;
use std::io;

use amdpatch::{Context, Difference, Instruction, Place, Reach, Redirection, Setting};
use serde::Serialize;
use serde_json::{Value, json};

use super::tally::{Detail, Tally};
use crate::output::console::Stdout;
use crate::output::json::{self, Stream};

#[derive(Serialize)]
struct DiffJson<'a> {
    same: bool,
    differences: Stream<'a, DifferenceJson<'a>>,
    totals: Tally,
}

#[derive(Serialize)]
struct DifferenceJson<'a> {
    first: Option<Value>,
    second: Option<Value>,
    kernel: Option<Cow<'a, str>>,
    settings: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Stream<'a, ChangeJson<'a>>>,
    #[serde(flatten)]
    tally: Tally,
}

#[derive(Serialize)]
struct ChangeJson<'a> {
    before: Stream<'a, InstructionJson>,
    after: Stream<'a, InstructionJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reaches: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<ContextJson<'a>>,
}

#[derive(Serialize)]
struct ContextJson<'a> {
    first_address: u64,
    second_address: u64,
    continues_previous: bool,
    leading: Stream<'a, InstructionJson>,
    trailing: Stream<'a, InstructionJson>,
}

#[derive(Serialize)]
struct InstructionJson {
    address: u64,
    text: String,
}

pub fn print(out: &mut Stdout, all: &[Difference], same: bool, detail: Detail) -> io::Result<()> {
    let differences = Stream::new(all.iter().map(|difference| difference_json(difference, detail)));
    json::print(out, &DiffJson { same, differences, totals: Tally::of_all(all) })
}

fn difference_json(difference: &Difference, detail: Detail) -> DifferenceJson<'_> {
    let changes = (0..difference.changes.len()).map(|index| change_json(difference, index));
    DifferenceJson {
        first: difference.first.map(place_json),
        second: difference.second.map(place_json),
        kernel: difference.kernel.as_deref().map(String::from_utf8_lossy),
        settings: difference.settings.iter().map(setting_json).collect(),
        changes: if detail == Detail::Instructions { Some(Stream::new(changes)) } else { None },
        tally: Tally::of(difference),
    }
}

fn change_json(difference: &Difference, index: usize) -> ChangeJson<'_> {
    let (before, after) = &difference.changes[index];
    ChangeJson {
        before: instructions_json(before),
        after: instructions_json(after),
        reaches: difference.redirection(index).map(redirection_json),
        context: difference.contexts.get(index).map(context_json),
    }
}

fn place_json(place: Place) -> Value {
    json!({ "object": place.object, "target": place.target.map(|target| target.to_string()) })
}

fn setting_json(setting: &Setting) -> Value {
    json!({ "name": setting.name, "before": setting.before, "after": setting.after })
}

fn redirection_json(redirection: &Redirection) -> Value {
    let Redirection { before, after, .. } = redirection;
    json!({ "first": before.as_ref().map(reach_json), "second": after.as_ref().map(reach_json) })
}

fn reach_json(reach: &Reach) -> Value {
    match reach {
        Reach::Address(address) => json!({ "address": address.get() }),
        Reach::Symbol { name, offset } => {
            json!({ "symbol": String::from_utf8_lossy(name), "offset": offset })
        }
        _ => json!({}),
    }
}

fn context_json(context: &Context) -> ContextJson<'_> {
    ContextJson {
        first_address: context.first.get(),
        second_address: context.second.get(),
        continues_previous: context.continues_previous,
        leading: instructions_json(&context.leading),
        trailing: instructions_json(&context.trailing),
    }
}

fn instructions_json(instructions: &[Instruction]) -> Stream<'_, InstructionJson> {
    Stream::new(instructions.iter().map(|instruction| InstructionJson {
        address: instruction.address().get(),
        text: instruction.to_string(),
    }))
}

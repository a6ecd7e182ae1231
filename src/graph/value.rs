//! What constant propagation can know of a scalar value.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::body::Body;
use super::location::Location;
use crate::position::Address;

/// A register that may hold more addresses than this is not followed.
const MOST_ADDRESSES: usize = 64;
/// Spills to more lanes than this at once are not followed, so that a state has a bounded size.
const MOST_VALUES: usize = 512;

/// What a location holds on every path. Instructions are given by their index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Unknown,
    Constant(u32),
    /// The low half of what the `s_getpc_b64` at this index gave, with nothing added yet.
    PcLow(usize),
    /// The high half of that.
    PcHigh(usize),
    /// A `PcLow` on some paths only.
    MaybePcLow(usize),
    /// The low half of one of some addresses.
    Address(Addresses),
    /// The low half of what the call at this index saved.
    ReturnPoint(usize),
    /// The low half of what some call saved.
    ReturnAddress,
    /// What a relocation gives for a symbol of another section or object, or an address made of it.
    Linked,
    /// What a relocation makes of a value that was not followed. A call takes that to be a function.
    Relocated,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Addresses {
    /// Each address, by the index of the instruction that its computation started at.
    pub by_origin: Rc<BTreeMap<usize, Address>>,
    /// Whether they were held across a call, in a register that the callee may change. A compiler
    /// keeps a function's address in any register that it knows the callee to leave alone, so
    /// another call may rely on them, but a jump may not.
    pub is_only_for_calls: bool,
}

impl Addresses {
    /// `None` if one origin has two addresses, as a pointer that a loop advances does.
    fn join(&self, other: &Self) -> Option<Self> {
        let mut by_origin = BTreeMap::clone(&self.by_origin);
        for (&origin, &address) in other.by_origin.iter() {
            if *by_origin.entry(origin).or_insert(address) != address {
                return None;
            }
        }
        if by_origin.len() > MOST_ADDRESSES {
            return None;
        }
        let is_only_for_calls = self.is_only_for_calls || other.is_only_for_calls;
        Some(Self { by_origin: Rc::new(by_origin), is_only_for_calls })
    }

    pub fn offset_by(&self, distance: i64) -> Self {
        let mut by_origin = BTreeMap::clone(&self.by_origin);
        for address in by_origin.values_mut() {
            *address = address.offset_by(distance);
        }
        Self { by_origin: Rc::new(by_origin), ..*self }
    }
}

impl Value {
    pub fn address(origin: usize, address: Address) -> Self {
        let by_origin = Rc::new(BTreeMap::from([(origin, address)]));
        Self::Address(Addresses { by_origin, is_only_for_calls: false })
    }

    /// The `s_getpc_b64` whose low half it is, or may be.
    pub fn pc_origin(&self) -> Option<usize> {
        match *self {
            Self::PcLow(origin) | Self::MaybePcLow(origin) => Some(origin),
            _ => None,
        }
    }

    /// What is known of a location that holds `self` on one path and `other` on another.
    pub fn join(&self, other: &Self) -> Self {
        if self == other {
            return self.clone();
        }
        // A use of the program counter must never go unnoticed.
        if let Some(origin) = self.pc_origin().or(other.pc_origin()) {
            return Self::MaybePcLow(origin);
        }
        match (self, other) {
            (Self::Address(one), Self::Address(other)) => {
                one.join(other).map_or(Self::Unknown, Self::Address)
            }
            (
                Self::ReturnPoint(_) | Self::ReturnAddress,
                Self::ReturnPoint(_) | Self::ReturnAddress,
            ) => Self::ReturnAddress,
            _ => Self::Unknown,
        }
    }
}

/// The values at one point of a function, in the order of their locations. A location that it lacks is
/// unknown. There are seldom more than a few.
#[derive(Clone, Debug, Default)]
pub(super) struct State(Vec<(Location, Value)>);

impl State {
    fn position(&self, location: Location) -> Result<usize, usize> {
        self.0.binary_search_by_key(&location, |&(own, _)| own)
    }

    pub fn get(&self, location: Location) -> Value {
        match self.position(location) {
            Ok(position) => self.0[position].1.clone(),
            Err(_) => Value::Unknown,
        }
    }

    /// Returns false if there is no room for the value, which is then unknown.
    pub fn set(&mut self, location: Location, value: Value) -> bool {
        match self.position(location) {
            Ok(position) if value == Value::Unknown => drop(self.0.remove(position)),
            Ok(position) => self.0[position].1 = value,
            Err(_) if value == Value::Unknown => {}
            Err(_) if location.lane.is_some() && self.0.len() >= MOST_VALUES => return false,
            Err(position) => self.0.insert(position, (location, value)),
        }
        true
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Forgets each value for which `is_kept`, which may also change it, gives false.
    pub fn retain(&mut self, mut is_kept: impl FnMut(Location, &mut Value) -> bool) {
        self.0.retain_mut(|(location, value)| is_kept(*location, value));
    }

    /// Whether an `s_getpc_b64` still waits for its addition.
    pub fn holds_pc(&self) -> bool {
        self.0.iter().any(|(_, value)| value.pc_origin().is_some())
    }

    /// Whether it has the program counter, or an address in `body`.
    pub fn holds_own_address(&self, body: &Body) -> bool {
        self.0.iter().any(|(_, value)| match value {
            Value::Address(addresses) => addresses.by_origin.values().any(|&to| body.contains(to)),
            _ => value.pc_origin().is_some(),
        })
    }

    /// Whether a value is spilled to a lane.
    pub fn holds_spill(&self) -> bool {
        self.0.iter().any(|(location, _)| location.lane.is_some())
    }

    /// Keeps what holds in `other` as well, and returns whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        self.retain(|location, value| {
            let joined = value.join(&other.get(location));
            has_changed |= joined != *value;
            *value = joined;
            *value != Value::Unknown
        });
        for (location, value) in &other.0 {
            if let Some(origin) = value.pc_origin()
                && let Err(position) = self.position(*location)
            {
                self.0.insert(position, (*location, Value::MaybePcLow(origin)));
                has_changed = true;
            }
        }
        has_changed
    }
}

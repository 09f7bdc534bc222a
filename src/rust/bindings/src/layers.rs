//! What the built-in layers need.

use std::hash::{BuildHasher, RandomState};

use extendr_api::prelude::*;
use ggmlvk_core::api::forked;
use ggmlvk_core::api::trace::{self, Event};

use crate::reply::{not_forked, reply};

#[extendr]
fn trace_switch(on: bool) {
    trace::set_on(on);
}

#[extendr]
fn trace_clear() {
    if !forked() {
        trace::clear();
    }
}

/// The columns of the trace.
#[extendr]
fn trace_events() -> Robj {
    fn column<'a, T>(events: &'a [Event], of: impl Fn(&'a Event) -> T) -> Vec<T> {
        events.iter().map(of).collect()
    }
    reply(|| {
        not_forked()?;
        let events = trace::events();
        let origin = events.first().map_or(0.0, |first| first.span[0]);
        Ok(list!(
            device = column(&events, |event| event.device as i32),
            queue = column(&events, |event| event.queue.as_str()),
            kind = column(&events, |event| event.kind),
            name = column(&events, |event| event.name.as_str()),
            bytes = column(&events, |event| event.bytes as f64),
            start = column(&events, |event| event.span[0] - origin),
            end = column(&events, |event| event.span[1] - origin)
        ))
    })
}

/// Numbers of either sign and a size from 1 to 2, drawn without R's generator.
#[extendr]
fn random_probe(length: i32) -> Vec<f64> {
    let keys = RandomState::new();
    let draw = |index| {
        let uniform = f64::from(keys.hash_one(index) as i32) / f64::from(i32::MAX);
        uniform + uniform.signum()
    };
    (0..length).map(draw).collect()
}

extendr_module! {
    mod layers;
    fn trace_switch;
    fn trace_clear;
    fn trace_events;
    fn random_probe;
}

//! What only the package's tests call.

use extendr_api::prelude::*;
use ggmlvk_core::api::testing::{self, Costs, Hold, Rates};
use ggmlvk_core::api::Precision;

use crate::context::context;
use crate::reply::{reply, RState, Result};
use crate::values::{list, Fields};

/// Lets `calls` Vulkan calls through and fails the next. Returns whether the fault before has yet
/// to strike, or `NA` in a build that cannot do this.
#[extendr]
fn inject_fault(calls: i32, lose_device: bool) -> Option<bool> {
    #[cfg(feature = "fault-injection")]
    return Some(testing::arm_fault(calls.into(), lose_device));
    #[cfg(not(feature = "fault-injection"))]
    {
        let _ = (calls, lose_device);
        None
    }
}

/// While `hold` is on, the open devices start none of the work that is queued from now on.
#[extendr]
fn hold_queues(hold: bool) -> Robj {
    static HOLD: RState<Option<Hold>> = RState::new(None);
    reply(|| {
        let new = hold.then(|| testing::hold_queues(context())).transpose()?;
        HOLD.with(|held| *held = new);
        Ok(())
    })
}

fn read_costs(costs: &List) -> Result<Costs> {
    Ok(Costs {
        per_flop: costs.number("flop")?,
        per_native_flop: costs.number("flop")?,
        per_factored_cell: 0.0,
        memory: f64::INFINITY,
        per_byte_read: costs.number("byte_read")?,
        per_byte_written: costs.number("byte_written")?,
    })
}

fn describe_costs(costs: Costs) -> List {
    list!(
        flop = costs.per_flop,
        byte_read = costs.per_byte_read,
        byte_written = costs.per_byte_written
    )
}

/// Stands in for the measurements of the `host`, and of the first `devices` in double precision.
/// If there are any of those, work is compared with them at once.
#[extendr]
fn set_rates(host: Robj, devices: List) -> Robj {
    reply(|| {
        let mut given = Rates {
            host: list(&host).map(|host| read_costs(&host)).transpose()?,
            per_fresh_byte: list(&host).map(|_| 0.0),
            comparing: !devices.is_empty(),
            ..Rates::default()
        };
        for (id, costs) in devices
            .values()
            .filter_map(|costs| costs.as_list())
            .enumerate()
        {
            given
                .devices
                .insert((id, Precision::F64), read_costs(&costs)?);
        }
        testing::with_rates(context(), |rates| *rates = given);
        Ok(())
    })
}

/// The measurements of the `host` and of the first `device` in double precision, where they exist.
#[extendr]
fn known_rates() -> List {
    let rates = testing::with_rates(context(), |rates| rates.clone());
    let describe =
        |costs: Option<Costs>| costs.map_or(Robj::from(()), |costs| describe_costs(costs).into());
    list!(
        host = describe(rates.host),
        device = describe(rates.devices.get(&(0, Precision::F64)).copied())
    )
}

extendr_module! {
    mod testing;
    fn inject_fault;
    fn hold_queues;
    fn set_rates;
    fn known_rates;
}

//! Queued copies between any two views, on one device or on two.

use std::sync::Arc;

use crate::kernels::copy::{self, Mode};
use crate::plan::cuts;
use crate::runtime::{Device, Stream, Token, View};
use crate::{Precision, Result};

/// Queues a copy. If the devices differ, no later job may change the cells of `from`.
pub fn copy(from: &View, to: &View, mode: Mode, token: &Token) {
    if to.is_empty() {
        return;
    }
    let (source, target) = (from.clone(), to.clone());
    if Arc::ptr_eq(from.device(), to.device()) {
        to.device().queue(token, &[&to.buffer], move |stream| {
            copy::copy(stream, &source, &target, mode)
        });
    } else {
        from.device()
            .bridge(to.device(), token, &to.buffer, move |sender, receiver| {
                across(sender, &source, receiver, &target, mode)
            });
    }
}

/// `view` on `device` in `prec`: itself if it is there already, or else a queued copy.
pub fn fetch(view: &View, device: &Arc<Device>, prec: Precision, token: &Token) -> Result<View> {
    if Arc::ptr_eq(view.device(), device) && view.prec == prec {
        return Ok(view.clone());
    }
    let to = View::alloc(device.memory(token), view.rows, view.cols, prec)?;
    copy(view, &to, Mode::PLAIN, token);
    Ok(to)
}

/// Only views with no gaps cross the link, in the lower of the two precisions. Any other goes
/// through scratch memory, a block at a time.
fn across(sender: &Stream, from: &View, receiver: &Stream, to: &View, mode: Mode) -> Result<()> {
    let prec = from.prec.min(to.prec);
    let is_ready = |view: &View| view.is_dense() && view.prec == prec;
    if is_ready(from) && is_ready(to) && mode == Mode::PLAIN {
        return sender.send(from, receiver, to);
    }
    let cells = sender
        .memory()
        .scratch_bytes()
        .min(receiver.memory().scratch_bytes())
        / prec.bytes();
    let height = from.rows.min(cells).max(1);
    for cols in cuts(0..from.cols, cells / height) {
        for rows in cuts(0..from.rows, height) {
            let scratch = |on: &Stream| View::scratch(on.memory(), rows.len(), cols.len(), prec);
            let mut leaving = from.window(rows.clone(), cols.clone());
            if !is_ready(&leaving) {
                let packed = scratch(sender)?;
                copy::copy(sender, &leaving, &packed, Mode::PLAIN)?;
                leaving = packed;
            }
            let arriving = scratch(receiver)?;
            sender.send(&leaving, receiver, &arriving)?;
            let target = match mode.transpose {
                true => to.window(cols.clone(), rows),
                false => to.window(rows, cols.clone()),
            };
            copy::copy(receiver, &arriving, &target, mode)?;
        }
    }
    Ok(())
}

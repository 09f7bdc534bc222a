//! What a routine knows of the call that it serves, and how it waits for its own jobs.

use std::future::poll_fn;
use std::sync::mpsc::channel;
use std::task::Poll;

use super::Placement;
use crate::kernels::copy::{self, Mode};
use crate::runtime::{Device, Family, Stream, Token};
use crate::{Error, Precision, Result};

/// A routine must not keep a clone of `token` while it waits, since a wait ends when the call's
/// own token is the only one left.
pub struct Scope<'a> {
    pub token: &'a Token,
    /// The devices that the caller has named.
    pub devices: Option<Placement>,
    /// The precision that the caller has named.
    pub prec: Option<Precision>,
}

impl<'a> Scope<'a> {
    /// The scope of a step, which takes its devices and its precision from its operands.
    pub fn step(&self) -> Scope<'a> {
        Scope {
            token: self.token,
            devices: None,
            prec: None,
        }
    }

    /// Waits until the call's jobs so far have finished. The caller gets its thread back meanwhile.
    /// If a job fails or the call is dropped, the routine is not resumed.
    pub async fn finish(&self) {
        let mut resumed = false;
        poll_fn(|_| match std::mem::replace(&mut resumed, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
        .await;
    }

    /// Runs `work` on a device's thread, and waits for its value.
    pub async fn ask<T: Send + 'static>(
        &self,
        device: &Device,
        work: impl FnOnce(&Stream) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, answer) = channel();
        device.queue(self.token, &[], move |stream| {
            // Nobody listens after a cancellation.
            let _ = sender.send(work(stream)?);
            Ok(())
        });
        self.finish().await;
        answer.try_recv().map_err(Error::internal)
    }

    /// An error unless every device has passed a test of `family`. `test` runs one where needed.
    ///
    /// A routine that returns before its kernels have run calls this first, so that its caller
    /// hears of a failure while the work can still go elsewhere.
    pub async fn prove(
        &self,
        placement: &Placement,
        family: Family,
        prec: Precision,
        test: impl FnOnce(&Stream) -> Result<()> + Clone + Send + 'static,
    ) -> Result<()> {
        placement.require(prec)?;
        let mut queued = false;
        for device in placement.devices.iter() {
            if !device.is_proven(family, prec)? {
                device.queue(self.token, &[], test.clone());
                queued = true;
            }
        }
        if queued {
            self.finish().await;
        }
        Ok(())
    }

    /// As [`Scope::prove`], for copies of this kind.
    pub async fn prove_copies(
        &self,
        placement: &Placement,
        prec: Precision,
        mode: Mode,
    ) -> Result<()> {
        let test = move |stream: &Stream| copy::prove(stream, [prec; 2], mode);
        self.prove(placement, Family::Copies, prec, test).await
    }
}

//! Which families of kernels have given known answers on a card, and which have not.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::time::Instant;

use super::{trace, Device, Stream};
use crate::error::Remedy;
use crate::threads::lock;
use crate::{Error, Precision, Result};

/// Kernels that are trusted, or distrusted, together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Family {
    Products,
    /// Products on matrix units, and emulated doubles.
    MatrixUnits,
    Elementwise,
    Reductions,
    Copies,
    Distances,
    Solvers,
}

impl Family {
    const NAMES: [(Self, &'static str); 7] = [
        (Self::Products, "products"),
        (Self::MatrixUnits, "matrix units"),
        (Self::Elementwise, "elementwise"),
        (Self::Reductions, "reductions"),
        (Self::Copies, "copies"),
        (Self::Distances, "distances"),
        (Self::Solvers, "solvers"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub fn parse(name: &str) -> Result<Self> {
        let found = Self::NAMES.iter().find(|entry| entry.1 == name);
        found
            .map(|entry| entry.0)
            .ok_or_else(|| Error::internal("no such family of kernels"))
    }
}

#[derive(Default)]
struct Record {
    /// The hashes of the variants that have passed.
    passed: HashMap<(Family, Precision), HashSet<u64>>,
    /// Each family that has failed, with the precision in which it did.
    failed: BTreeMap<Family, Precision>,
    /// Each family's longest test, less the time to compile it.
    seconds: BTreeMap<Family, f64>,
}

/// One card's record under one driver, which its logical devices share.
#[derive(Default)]
pub struct Trust(Mutex<Record>);

impl Trust {
    pub fn has_failed(&self, family: Family) -> bool {
        lock(&self.0).failed.contains_key(&family)
    }

    pub fn failures(&self) -> Vec<(Family, Precision)> {
        lock(&self.0).failed.clone().into_iter().collect()
    }

    /// Each family that was tested, with the seconds of its longest test beyond compilation.
    pub fn times(&self) -> Vec<(Family, f64)> {
        lock(&self.0).seconds.clone().into_iter().collect()
    }

    pub fn fail(&self, family: Family, prec: Precision) {
        lock(&self.0).failed.entry(family).or_insert(prec);
    }
}

impl Device {
    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    /// Whether `variant` has passed, or without one whether any has. A failed family is an error.
    fn has_passed(&self, family: Family, prec: Precision, variant: Option<u64>) -> Result<bool> {
        let record = lock(&self.trust.0);
        if let Some(failed_in) = record.failed.get(&family) {
            return Err(Error::Device(Remedy::UpdateDriver.after(format!(
                "Device {} ({}) gave wrong numbers in a known-answer test ({}, {}), so it is not \
                 used for such work.",
                self.id,
                self.caps().name,
                family.name(),
                failed_in.name(),
            ))));
        }
        let passed = record.passed.get(&(family, prec));
        Ok(passed.is_some_and(|all| variant.is_none_or(|variant| all.contains(&variant))))
    }

    /// Whether some kernel of `family` has passed its test here.
    pub fn is_proven(&self, family: Family, prec: Precision) -> Result<bool> {
        self.has_passed(family, prec, None)
    }
}

impl Stream {
    /// An error unless this variant of a kernel gives known answers. `test` says whether it does,
    /// and runs on the variant's first use on the card.
    pub fn prove(
        &self,
        (family, prec): (Family, Precision),
        variant: impl Hash,
        test: impl FnOnce() -> Result<bool>,
    ) -> Result<()> {
        let mut hasher = DefaultHasher::new();
        variant.hash(&mut hasher);
        let (device, variant) = (self.device(), hasher.finish());
        // A test launches the kernel that it is about.
        let (outer, bit) = (self.proving.get(), 1 << family as u8);
        if outer & bit != 0 || device.has_passed(family, prec, Some(variant))? {
            return Ok(());
        }
        self.proving.set(outer | bit);
        let (started, compiled_before) = (Instant::now(), self.compiling.get());
        let right = self.unreported(|| trace::muted(test));
        self.proving.set(outer);
        let spent = started
            .elapsed()
            .saturating_sub(self.compiling.get() - compiled_before);

        if right? {
            let mut record = lock(&device.trust.0);
            record
                .passed
                .entry((family, prec))
                .or_default()
                .insert(variant);
            let longest = record.seconds.entry(family).or_default();
            *longest = longest.max(spent.as_secs_f64());
        } else {
            device.trust.fail(family, prec);
        }
        device.has_passed(family, prec, Some(variant)).map(drop)
    }
}

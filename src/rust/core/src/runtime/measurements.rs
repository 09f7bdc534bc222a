//! Measurements that are made once and then kept, so that the choices they decide never change.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Mutex;

use crate::threads::lock;
use crate::Result;

#[derive(Default)]
pub struct Measurements(Mutex<HashMap<String, Box<dyn Any + Send>>>);

impl Measurements {
    /// What `measure` gave for `key`. An error, such as an interrupt, is not kept. Other threads
    /// wait here meanwhile, and so do not disturb the measurement.
    pub fn get<T: Any + Clone + Send>(
        &self,
        key: String,
        measure: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let mut all = lock(&self.0);
        if let Some(found) = all.get(&key).and_then(|found| found.downcast_ref::<T>()) {
            return Ok(found.clone());
        }
        let found = measure()?;
        all.insert(key, Box::new(found.clone()));
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn an_interrupted_measurement_is_made_again_and_a_finished_one_is_not() {
        let all = Measurements::default();
        assert_eq!(
            all.get::<u8>("gain".into(), || Err(Error::cancelled())),
            Err(Error::cancelled())
        );
        assert_eq!(all.get("gain".into(), || Ok(7_u8)), Ok(7));
        assert_eq!(all.get("gain".into(), || Ok(8_u8)), Ok(7));
    }
}

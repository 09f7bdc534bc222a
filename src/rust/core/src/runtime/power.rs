//! Whether the machine runs on a battery, by Linux's list of power supplies.

use std::fs::{read_dir, read_to_string};
use std::path::Path;

pub fn is_on_battery() -> bool {
    any_discharges(Path::new("/sys/class/power_supply"))
}

fn any_discharges(supplies: &Path) -> bool {
    let mut all = read_dir(supplies).into_iter().flatten().flatten();
    all.any(|supply| {
        let says = |file: &str, word: &str| {
            read_to_string(supply.path().join(file)).is_ok_and(|text| text.trim() == word)
        };
        // The battery of a mouse has the scope of a device.
        says("status", "Discharging") && !says("scope", "Device")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_machines_own_battery_counts_and_only_while_it_discharges() {
        let top = std::env::temp_dir().join(format!("ggmlvk-power-{}", std::process::id()));
        let write = |supply: &str, file: &str, word: &str| {
            std::fs::create_dir_all(top.join(supply)).unwrap();
            std::fs::write(top.join(supply).join(file), format!("{word}\n")).unwrap();
        };
        assert!(!any_discharges(&top));
        write("BAT0", "status", "Charging");
        write("mouse", "status", "Discharging");
        write("mouse", "scope", "Device");
        assert!(!any_discharges(&top));
        write("BAT0", "status", "Discharging");
        assert!(any_discharges(&top));
        std::fs::remove_dir_all(&top).unwrap();
    }
}

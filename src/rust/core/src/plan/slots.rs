//! Keeps panels in a fixed number of device buffers.

use std::collections::HashMap;

/// Where a panel is for one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PanelSlot {
    pub slot: usize,
    /// Whether it has to be uploaded first.
    pub load: bool,
}

/// For each use of a panel, when it is used next.
fn next_uses(uses: &[usize]) -> Vec<Option<usize>> {
    let mut later = HashMap::new();
    let mut next: Vec<_> = uses
        .iter()
        .enumerate()
        .rev()
        .map(|(at, id)| later.insert(id, at))
        .collect();
    next.reverse();
    next
}

/// The fewest slots with which no panel is uploaded twice, and the number of panels.
pub fn demand(uses: &[usize]) -> (usize, usize) {
    let next = next_uses(uses);
    let mut held = vec![false; uses.len()];
    let (mut live, mut most, mut panels) = (0, 0, 0);
    for at in 0..uses.len() {
        if !held[at] {
            (live, panels) = (live + 1, panels + 1);
            most = most.max(live);
        }
        match next[at] {
            Some(next) => held[next] = true,
            None => live -= 1,
        }
    }
    (most, panels)
}

/// Gives a slot to each of the panels `uses`. The last `guard` uses keep theirs: a kernel may need
/// them still, and an upload that waits for it cannot hide behind it.
pub fn assign(uses: &[usize], slots: usize, guard: usize) -> Vec<PanelSlot> {
    struct Held {
        id: usize,
        last: usize,
        next: Option<usize>,
    }
    let mut held: Vec<Held> = Vec::new();
    let panel_slot = |(at, (&id, next)): (usize, (&usize, Option<usize>))| {
        let found = held.iter().position(|panel| panel.id == id);
        let vacant = (held.len() < slots).then_some(held.len());
        // First the panel that has been finished longest, then the one needed latest.
        let rank = |panel: &Held| {
            (
                at - panel.last > guard,
                panel.next.unwrap_or(usize::MAX),
                at - panel.last,
            )
        };
        let victim = || {
            (0..held.len())
                .max_by_key(|&slot| rank(&held[slot]))
                .unwrap_or(0)
        };
        let slot = found.or(vacant).unwrap_or_else(victim);
        let panel = Held { id, last: at, next };
        match held.get_mut(slot) {
            Some(old) => *old = panel,
            None => held.push(panel),
        }
        PanelSlot {
            slot,
            load: found.is_none(),
        }
    };
    uses.iter()
        .zip(next_uses(uses))
        .enumerate()
        .map(panel_slot)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finished_panels_give_way_before_those_needed_again() {
        let uses = [0, 1, 0, 2, 0, 3, 0];
        assert_eq!(demand(&uses), (2, 4));
        let panels = assign(&uses, 3, 1);
        assert_eq!(
            panels.iter().filter(|panel_slot| panel_slot.load).count(),
            4
        );
        assert_eq!(
            panels[5],
            PanelSlot {
                slot: 1,
                load: true
            }
        );
    }
}

//! One thread's stable sort: by the leading bits in which the keys differ, then by the next.

/// A key, and the place that it came from.
pub(super) type Entry = (u64, u32);

/// Up to this many, moving each entry to its place is quicker than counting.
const FEW: usize = 24;
const MOST_BITS: u32 = 14;

pub(super) fn sort(entries: &mut [Entry]) {
    let (mut spare, mut counts) = (Vec::new(), Vec::new());
    group(entries, &mut spare, &mut counts);
    // Each entry is now among a few that it has yet to be compared with.
    for next in 1..entries.len() {
        let (entry, mut place) = (entries[next], next);
        while place > 0 && entries[place - 1].0 > entry.0 {
            entries[place] = entries[place - 1];
            place -= 1;
        }
        entries[place] = entry;
    }
}

/// Orders the entries but for groups of a few. `counts` is a stack that the levels share.
fn group(entries: &mut [Entry], spare: &mut Vec<Entry>, counts: &mut Vec<u32>) {
    let widen = |(least, most): (u64, u64), entry: &Entry| (least.min(entry.0), most.max(entry.0));
    let (least, most) = entries.iter().fold((u64::MAX, 0), widen);
    if entries.len() <= FEW || least == most {
        return;
    }
    let bits = (entries.len().ilog2() + 1).min(MOST_BITS);
    let shift = ((most - least).ilog2() + 1).saturating_sub(bits);
    let digit = |key: u64| ((key - least) >> shift) as usize;
    let base = counts.len();
    counts.resize(base + digit(most) + 1, 0);
    let own = &mut counts[base..];
    entries.iter().for_each(|entry| own[digit(entry.0)] += 1);
    let (mut total, mut largest) = (0, 0);
    for count in own.iter_mut() {
        largest = largest.max(*count);
        total += std::mem::replace(count, total);
    }
    spare.clear();
    spare.extend_from_slice(entries);
    for &entry in spare.iter() {
        let slot = &mut own[digit(entry.0)];
        entries[*slot as usize] = entry;
        *slot += 1;
    }
    if shift > 0 && largest as usize > FEW {
        let mut start = 0;
        for n in base..counts.len() {
            let end = counts[n] as usize;
            if end - start > FEW {
                group(&mut entries[start..end], spare, counts);
            }
            start = end;
        }
    }
    counts.truncate(base);
}

//! Sorting the rows of one bucket, which fit the cache and span a narrow range of keys.

/// A row on its way through the sort.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub(super) struct Item<K: Copy> {
    pub key: K,
    /// Twice the row number, plus one on the positive side.
    pub tag: u32,
}

/// Up to here a comparison sort beats counting.
const FEW: usize = 40;

/// Sorts `items`, whose keys lie from `low` to `high`.
///
/// Two counting passes order them by enough leading bits to leave few collisions. That takes a
/// third of the time of `sort_unstable`, which then settles the collisions.
pub(super) fn sort<K: Copy + Ord + Default + Into<u64>>(
    items: &mut [Item<K>],
    [low, high]: [K; 2],
    scratch: &mut Scratch<K>,
) {
    if items.len() <= FEW {
        return items.sort_unstable_by_key(|item| item.key);
    }
    let low: u64 = low.into();
    let range_bits = u64::BITS - (high.into() - low).leading_zeros();
    let digit_bits = (items.len().ilog2() / 2 + 3).min(11).min(range_bits.div_ceil(2));
    let shift = range_bits.saturating_sub(2 * digit_bits);
    let prefix = |item: &Item<K>| (({ item.key }.into() - low) >> shift) as usize;
    let digits = 1 << digit_bits;

    scratch.items.resize(items.len().max(scratch.items.len()), Item::default());
    scratch.counts.clear();
    scratch.counts.resize(2 * digits, 0);
    let (minor, major) = scratch.counts.split_at_mut(digits);
    for item in items.iter() {
        minor[prefix(item) & (digits - 1)] += 1;
        major[prefix(item) >> digit_bits] += 1;
    }
    let spare = &mut scratch.items[..items.len()];
    scatter(items, spare, minor, |item| prefix(item) & (digits - 1));
    scatter(spare, items, major, |item| prefix(item) >> digit_bits);

    let mut at = if shift == 0 { items.len() } else { 0 };
    while let Some(descent) =
        items[at..].windows(2).position(|pair| { pair[0].key } > { pair[1].key })
    {
        let (before, after) = items.split_at(at + descent);
        let collides = |item: &&Item<K>| prefix(item) == prefix(&after[0]);
        let start = before.len() - before.iter().rev().take_while(collides).count();
        at = before.len() + after.iter().take_while(collides).count();
        items[start..at].sort_unstable_by_key(|item| item.key);
    }
}

#[derive(Default)]
pub(super) struct Scratch<K: Copy> {
    items: Vec<Item<K>>,
    counts: Vec<u32>,
}

#[inline(always)]
fn scatter<T: Copy>(from: &[T], to: &mut [T], counts: &mut [u32], digit: impl Fn(&T) -> usize) {
    let mut start = 0;
    for count in counts.iter_mut() {
        start += std::mem::replace(count, start);
    }
    for item in from {
        let place = &mut counts[digit(item)];
        to[*place as usize] = *item;
        *place += 1;
    }
}

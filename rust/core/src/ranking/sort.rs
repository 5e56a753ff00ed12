//! Sorting the rows of one bucket, which fit the cache and span a narrow range of keys.
//!
//! The plain algorithm is `items.sort_unstable_by_key(key)`. This takes a third of its time.
//!
//! - Less the bucket's least key, the keys have few bits, and their leading bits are spread about
//!   evenly. A radix sort on those bits alone leaves nearly every row in its place.
//! - It takes two counting passes. Together their digits have about five bits more than the number
//!   of rows, so few rows share a prefix, and the counts are still small enough for the cache.
//! - A last scan looks for a key above the next, and gives only the rows with that prefix to the
//!   comparison sort. So crowded keys cost time, but are still sorted.

/// A row on its way through the sort.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub(super) struct Item<K: Copy> {
    pub key: K,
    /// Twice the row number, plus one on the positive side.
    pub tag: u32,
}

impl<K: Copy> Item<K> {
    /// A copy of the key. A field of a packed struct cannot be borrowed, as comparing it would do.
    #[inline(always)]
    pub fn key(&self) -> K {
        self.key
    }
}

/// Up to here a comparison sort beats counting.
const FEW: usize = 40;

/// Sorts `items`, whose keys lie from `low` to `high`.
pub(super) fn sort<K: Copy + Ord + Default + Into<u64>>(
    items: &mut [Item<K>],
    [low, high]: [K; 2],
    scratch: &mut Scratch<K>,
) {
    if items.len() <= FEW {
        return items.sort_unstable_by_key(Item::key);
    }
    let low: u64 = low.into();
    let range_bits = u64::BITS - (high.into() - low).leading_zeros();
    let digit_bits = (items.len().ilog2() / 2 + 3).min(11).min(range_bits.div_ceil(2));
    let shift = range_bits.saturating_sub(2 * digit_bits);
    let prefix = |item: &Item<K>| ((item.key().into() - low) >> shift) as usize;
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

    // With no bits shifted out, the prefixes were the whole keys.
    let mut at = if shift == 0 { items.len() } else { 0 };
    while let Some(descent) = items[at..].windows(2).position(|pair| pair[0].key() > pair[1].key())
    {
        let (before, after) = items.split_at(at + descent);
        let collides = |item: &&Item<K>| prefix(item) == prefix(&after[0]);
        let start = before.len() - before.iter().rev().take_while(collides).count();
        at = before.len() + after.iter().take_while(collides).count();
        items[start..at].sort_unstable_by_key(Item::key);
    }
}

#[derive(Default)]
pub(super) struct Scratch<K: Copy> {
    items: Vec<Item<K>>,
    counts: Vec<u32>,
}

/// One stable pass of a counting sort, given how many items have each digit.
#[inline(always)]
fn scatter<T: Copy>(from: &[T], to: &mut [T], counts: &mut [u32], digit: impl Fn(&T) -> usize) {
    let mut start = 0;
    for count in counts.iter_mut() {
        let end = start + *count;
        *count = start;
        start = end;
    }
    for item in from {
        let place = &mut counts[digit(item)];
        to[*place as usize] = *item;
        *place += 1;
    }
}

//! A sample in the order of its score, down to single scores in the buckets that were sorted.

use std::ops::Range;

use super::cuts::Group;
use super::sample::add;
use super::sort::{Item, Scratch, sort};
use crate::compute::{Compute, map, parts_for, take_front};
use crate::real::Real;

pub(super) struct Sorted<'a, T: Real> {
    buckets: Vec<Group<T>>,
    /// Where each bucket's rows start in `items`. A bucket that is left unsorted has none there.
    starts: Vec<usize>,
    items: Vec<Item<T::Key>>,
    masses: Option<&'a [u64]>,
}

impl<'a, T: Real> Sorted<'a, T> {
    /// Sorts the `items` of each bucket.
    pub fn new(
        buckets: Vec<Group<T>>,
        starts: Vec<usize>,
        mut items: Vec<Item<T::Key>>,
        masses: Option<&'a [u64]>,
        compute: Compute,
    ) -> Self {
        let threads = compute.threads_for(5 * items.len());
        let mut rest = &mut items[..];
        let tasks = parts(buckets.len(), threads).map(|part| {
            let items = take_front(&mut rest, starts[part.end] - starts[part.start]);
            (part, items)
        });
        map(threads, tasks, |(part, mut items)| {
            let mut scratch = Scratch::default();
            for bucket in part {
                let Group { low, high, .. } = buckets[bucket];
                let own = take_front(&mut items, starts[bucket + 1] - starts[bucket]);
                sort(own, [low.key(), high.key()], &mut scratch);
            }
        });
        Self { buckets, starts, items, masses }
    }

    /// Runs of buckets to share among threads.
    pub fn parts(&self, threads: usize) -> impl Iterator<Item = Range<usize>> + use<T> {
        parts(self.buckets.len(), threads)
    }

    fn rows(&self, bucket: usize) -> &[Item<T::Key>] {
        &self.items[self.starts[bucket]..self.starts[bucket + 1]]
    }

    /// How many groups `visit` finds in these buckets.
    pub fn count(&self, buckets: Range<usize>) -> usize {
        let steps = |bucket| {
            self.rows(bucket).windows(2).filter(|pair| pair[0].key() != pair[1].key()).count()
        };
        buckets.map(|bucket| 1 + steps(bucket)).sum()
    }

    /// Calls `each` with every row of a sorted bucket by rising score, or once with any other.
    ///
    /// The flag says that a group starts here. Callers can use it without a branch, which ties
    /// would make hard to predict.
    #[inline(always)]
    pub fn visit(&self, bucket: usize, mut each: impl FnMut(Group<T>, bool)) {
        let rows = self.rows(bucket);
        if rows.is_empty() {
            each(self.buckets[bucket], true);
        }
        let mut previous = None;
        for &Item { key, tag } in rows {
            let weight = self.masses.map_or(1, |masses| masses[tag as usize / 2]);
            let positive = weight * u64::from(tag & 1);
            let score = T::from_key(key);
            let row = Group { low: score, high: score, mass: [weight - positive, positive] };
            each(row, previous != Some(key));
            previous = Some(key);
        }
    }

    pub fn groups(&self) -> Vec<Group<T>> {
        let mut groups: Vec<Group<T>> = Vec::with_capacity(self.buckets.len() + self.items.len());
        for bucket in 0..self.buckets.len() {
            self.visit(bucket, |group, starts| match groups.last_mut() {
                Some(last) if !starts => last.mass = add(last.mass, group.mass),
                _ => groups.push(group),
            });
        }
        groups
    }
}

fn parts(buckets: usize, threads: usize) -> impl Iterator<Item = Range<usize>> {
    let size = buckets.div_ceil(parts_for(threads)).max(1);
    (0..buckets).step_by(size).map(move |start| start..buckets.min(start + size))
}

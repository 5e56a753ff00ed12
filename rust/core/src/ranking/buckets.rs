//! The one counting routine behind every hull, band and curve.
//!
//! The plain algorithm sorts all rows by score, and adds up the weight of each side in that order.
//!
//! - One pass puts each row in a bucket by a monotone [`BucketMap`], and counts both sides of each
//!   bucket. That gives the exact sums at every cut between buckets, with no sort.
//! - The caller picks the buckets that could hold its answer, and only their rows are copied and
//!   sorted. Each row's bucket is remembered, so the other scores are not read again.
//! - A bucket's least and greatest score are kept. They show that its rows are all tied and need no
//!   sort, and else give the sort a narrow range of keys.
//! - Each thread counts its own share of the rows. Those counts give it its own stretch of every
//!   bucket to copy to, so the threads fill one array without locks.
//! - Rows to copy are first listed from bit masks, which avoids a branch that cannot be predicted,
//!   and leaves time for their scores to be prefetched.

use std::slice::IterMut;

use fearless_simd::dispatch;

use super::bucket_map::{BucketMap, MAX_BUCKETS, STEP, assign};
use super::cuts::Group;
use super::sample::{Mass, Sample, add};
use super::sort::Item;
use super::sorted::Sorted;
use crate::compute::{Compute, map, take_front};
use crate::error::{Error, Result};
use crate::real::Real;
use crate::simd::prefetch::prefetch;

/// Rows listed at a time, so that their scores arrive from memory before they are copied.
const BLOCK: usize = 2048;
/// Fewer rows than this go in a single bucket.
const FEW_ROWS: usize = 2048;
const CACHE_LINE: usize = 64;

/// One bucket's least and greatest key, and its negative and positive rows.
#[derive(Clone, Copy)]
struct Tally<K> {
    low: K,
    high: K,
    rows: [u32; 2],
}

/// What one thread counted in its share of the rows.
struct Counts<T: Real> {
    tallies: Vec<Tally<T::Key>>,
    /// Empty without weights.
    masses: Vec<Mass>,
}

/// A sample counted in buckets.
pub(super) struct Buckets<'a, T: Real> {
    sample: Sample<'a, T>,
    bucket_of_row: Vec<u16>,
    shares: Vec<Counts<T>>,
    /// The buckets that hold any weight, by rising score.
    pub groups: Vec<Group<T>>,
    /// The bucket number of each of `groups`.
    numbers: Vec<u16>,
}

impl<'a, T: Real> Buckets<'a, T> {
    /// Counts the rows in buckets of about `size` rows, and checks that the scores are finite.
    pub fn count(sample: Sample<'a, T>, size: usize, compute: Compute) -> Result<Self> {
        let rows = sample.scores.len();
        let buckets = if rows < FEW_ROWS { 1 } else { (rows / size).clamp(1, MAX_BUCKETS) };
        let bucket_map = (buckets > 1).then(|| BucketMap::new(sample.scores, buckets));
        let threads = compute.threads_for(2 * rows);
        let share = rows.div_ceil(threads).max(1);
        let mut bucket_of_row = vec![0; rows];
        let tasks = (0..).step_by(share).zip(bucket_of_row.chunks_mut(share));
        let shares = map(threads, tasks, |(first, numbers)| {
            let mut counts = Counts::new(buckets, sample.masses.is_some());
            counts.count(&sample, bucket_map.as_ref(), first, numbers, compute)?;
            Ok(counts)
        });
        let shares = shares.into_iter().collect::<Result<Vec<_>>>()?;

        let merged = |number: usize| {
            let parts = shares.iter().filter_map(|counts| counts.group(number));
            Some((parts.reduce(merge)?, number as u16))
        };
        let (groups, numbers) = (0..buckets).filter_map(merged).unzip();
        Ok(Self { sample, bucket_of_row, shares, groups, numbers })
    }

    pub fn total(&self) -> Mass {
        self.groups.iter().fold([0; 2], |total, group| add(total, group.mass))
    }

    /// Sorts the rows of each of `groups` that `wanted` marks, unless they are all tied.
    pub fn sort(self, wanted: &[bool], compute: Compute) -> Sorted<'a, T> {
        let buckets = self.shares.first().map_or(0, |counts| counts.tallies.len());
        // With a power of two for a length, a mask can stand in for the bounds check.
        let mut selected = vec![false; buckets.next_power_of_two()];
        for ((group, &number), &wanted) in self.groups.iter().zip(&self.numbers).zip(wanted) {
            selected[usize::from(number)] = wanted && group.low < group.high;
        }
        let mut starts = vec![0];
        let mut end = 0;
        for number in self.numbers.iter().map(|&number| usize::from(number)) {
            if selected[number] {
                end += self.shares.iter().map(|counts| counts.rows(number)).sum::<usize>();
            }
            starts.push(end);
        }
        let mut items = vec![Item::default(); end];
        if end > 0 {
            self.copy_rows(&selected[..], buckets, &mut items);
        }
        Sorted::new(self.groups, starts, items, self.sample.masses, compute)
    }

    /// Fills `items` with the rows of the selected buckets, bucket by bucket.
    fn copy_rows(&self, selected: &[bool], buckets: usize, mut items: &mut [Item<T::Key>]) {
        let threads = self.shares.len();
        let mut stretches: Vec<_> = (0..threads).map(|_| Vec::with_capacity(buckets)).collect();
        for (number, &selected) in selected[..buckets].iter().enumerate() {
            for (own, counts) in stretches.iter_mut().zip(&self.shares) {
                let rows = if selected { counts.rows(number) } else { 0 };
                own.push(take_front(&mut items, rows).iter_mut());
            }
        }
        let share = self.bucket_of_row.len().div_ceil(threads);
        let tasks = stretches.into_iter().zip(self.bucket_of_row.chunks(share)).enumerate();
        map(threads, tasks, |(index, (mut stretches, numbers))| {
            gather(&self.sample, index * share, numbers, selected, &mut stretches);
        });
    }
}

fn merge<T: Real>(a: Group<T>, b: Group<T>) -> Group<T> {
    Group {
        low: if a.low < b.low { a.low } else { b.low },
        high: if a.high > b.high { a.high } else { b.high },
        mass: add(a.mass, b.mass),
    }
}

impl<T: Real> Counts<T> {
    fn new(buckets: usize, weighted: bool) -> Self {
        let empty = Tally { low: T::MAX.key(), high: (-T::MAX).key(), rows: [0; 2] };
        let masses = if weighted { vec![[0; 2]; buckets] } else { Vec::new() };
        Self { tallies: vec![empty; buckets], masses }
    }

    /// Counts the rows from row `first` on, and writes the bucket of each to `numbers`.
    fn count(
        &mut self,
        sample: &Sample<'_, T>,
        bucket_map: Option<&BucketMap<T>>,
        first: usize,
        numbers: &mut [u16],
        compute: Compute,
    ) -> Result<()> {
        let mut keys = [T::Key::default(); STEP];
        for (start, numbers) in (first..).step_by(STEP).zip(numbers.chunks_mut(STEP)) {
            let scores = &sample.scores[start..][..numbers.len()];
            for row in (0..STEP).step_by(CACHE_LINE / size_of::<T>()) {
                prefetch(sample.scores, start + 4 * STEP + row);
            }
            let finite = dispatch!(compute.level, simd => {
                assign(simd, bucket_map, scores, numbers, &mut keys)
            });
            if !finite {
                let row = start + scores.iter().take_while(|score| score.finite()).count();
                return Err(Error::NotFiniteRow { name: sample.name, row });
            }
            self.add(sample, start, numbers, &keys);
        }
        Ok(())
    }

    fn add(&mut self, sample: &Sample<'_, T>, start: usize, numbers: &[u16], keys: &[T::Key]) {
        let rows = numbers.iter().zip(keys).zip(&sample.positive[start..]);
        let tallies = &mut self.tallies[..];
        let mut tally = |number: u16, key: T::Key, positive: bool| {
            let tally = &mut tallies[usize::from(number)];
            tally.low = tally.low.min(key);
            tally.high = tally.high.max(key);
            tally.rows[usize::from(positive)] += 1;
        };
        let Some(masses) = sample.masses else {
            return rows.for_each(|((&number, &key), &positive)| tally(number, key, positive));
        };
        for (((&number, &key), &positive), &mass) in rows.zip(&masses[start..]) {
            if mass > 0 {
                tally(number, key, positive);
                self.masses[usize::from(number)][usize::from(positive)] += mass;
            }
        }
    }

    fn rows(&self, number: usize) -> usize {
        let [negative, positive] = self.tallies[number].rows;
        (negative + positive) as usize
    }

    fn group(&self, number: usize) -> Option<Group<T>> {
        let Tally { low, high, rows } = self.tallies[number];
        let mass = self.masses.get(number).copied().unwrap_or(rows.map(u64::from));
        (rows != [0; 2]).then(|| Group { low: T::from_key(low), high: T::from_key(high), mass })
    }
}

/// Copies the rows of the selected buckets, from row `first` on, each to its bucket's stretch.
fn gather<T: Real>(
    sample: &Sample<'_, T>,
    first: usize,
    numbers: &[u16],
    selected: &[bool],
    stretches: &mut [IterMut<'_, Item<T::Key>>],
) {
    let last = selected.len() - 1;
    let bit = |&number: &u16| u64::from(selected[usize::from(number) & last]);
    let mut listed = Vec::with_capacity(BLOCK);
    for (block, numbers) in (first..).step_by(BLOCK).zip(numbers.chunks(BLOCK)) {
        listed.clear();
        for (start, group) in (block..).step_by(64).zip(numbers.chunks(64)) {
            let mut mask = group.iter().rev().map(bit).fold(0, |mask, bit| 2 * mask + bit);
            if mask == u64::MAX {
                listed.extend(start..start + 64);
                continue;
            }
            while mask != 0 {
                let row = start + mask.trailing_zeros() as usize;
                prefetch(sample.scores, row);
                prefetch(sample.positive, row);
                listed.push(row);
                mask &= mask - 1;
            }
        }
        for &row in &listed {
            if sample.masses.is_none_or(|masses| masses[row] > 0)
                && let Some(item) = stretches[usize::from(numbers[row - block])].next()
            {
                *item = Item {
                    key: sample.scores[row].key(),
                    tag: 2 * row as u32 + u32::from(sample.positive[row]),
                };
            }
        }
    }
}

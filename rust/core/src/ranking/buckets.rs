//! The one counting routine behind every hull, band and curve.

use std::ops::Range;

use fearless_simd::dispatch;

use super::sample::{Mass, Sample, add};
use super::sort::{Item, Scratch, sort};
use super::spread::{MAX_BUCKETS, STEP, Spread, assign};
use crate::compute::{Compute, map, prefetch, take_front};
use crate::error::{Error, Result};
use crate::real::Real;

/// Rows listed at a time, so that their scores arrive from memory before they are copied.
const BLOCK: usize = 2048;
/// Fewer rows than this go in a single bucket.
const FEW_ROWS: usize = 2048;

/// Rows that are neighbours in the order of the score: a whole bucket, or rows that are tied.
#[derive(Debug, Clone, Copy)]
pub(super) struct Group<T> {
    pub low: T,
    pub high: T,
    pub mass: Mass,
}

/// The mass below each cut: before the first group, between groups and after the last.
pub(super) fn cumulate<T>(groups: &[Group<T>]) -> Vec<Mass> {
    let (mut below, mut total) = (vec![[0; 2]; groups.len() + 1], [0; 2]);
    for (after, group) in below[1..].iter_mut().zip(groups) {
        total = add(total, group.mass);
        *after = total;
    }
    below
}

#[derive(Clone, Copy)]
struct Tally<K> {
    low: K,
    high: K,
    rows: [u32; 2],
}

/// What one thread counted in its share of the rows.
struct Counts<K> {
    tallies: Vec<Tally<K>>,
    /// Empty without weights.
    masses: Vec<Mass>,
}

/// A sample counted in buckets.
pub(super) struct Buckets<'a, T: Real> {
    sample: Sample<'a, T>,
    bucket_of_row: Vec<u16>,
    shares: Vec<Counts<T::Key>>,
    /// The buckets that hold any weight, by rising score, and their numbers.
    pub groups: Vec<Group<T>>,
    numbers: Vec<u16>,
}

impl<'a, T: Real> Buckets<'a, T> {
    /// Counts the rows in buckets of about `size` rows, and checks that the scores are finite.
    pub fn count(sample: Sample<'a, T>, size: usize, compute: Compute) -> Result<Self> {
        let rows = sample.scores.len();
        let buckets = if rows < FEW_ROWS { 1 } else { (rows / size).clamp(1, MAX_BUCKETS) };
        let spread = (buckets > 1).then(|| Spread::new(sample.scores, buckets));
        let threads = compute.threads_for(2 * rows);
        let share = rows.div_ceil(threads).max(1);
        let mut bucket_of_row = vec![0; rows];
        let shares = map(
            threads,
            bucket_of_row.chunks_mut(share).enumerate(),
            |(index, bucket_of_row)| {
                let empty = Tally { low: T::MAX.key(), high: (-T::MAX).key(), rows: [0; 2] };
                let mut counts = Counts {
                    tallies: vec![empty; buckets],
                    masses: vec![[0; 2]; sample.masses.map_or(0, |_| buckets)],
                };
                let mut keys = [T::Key::default(); STEP];
                for (start, numbers) in
                    (index * share..).step_by(STEP).zip(bucket_of_row.chunks_mut(STEP))
                {
                    let scores = &sample.scores[start..][..numbers.len()];
                    (0..STEP)
                        .step_by(64 / size_of::<T>())
                        .for_each(|row| prefetch(sample.scores, start + 4 * STEP + row));
                    let finite = dispatch!(compute.level, simd => assign(simd, spread.as_ref(), scores, numbers, &mut keys));
                    if !finite {
                        let row = start + scores.iter().take_while(|score| score.finite()).count();
                        return Err(Error::NotFiniteRow { name: sample.name, row });
                    }
                    counts.add(&sample, start, numbers, &keys);
                }
                Ok(counts)
            },
        );
        let shares = shares.into_iter().collect::<Result<Vec<_>>>()?;
        let whole = |number: usize| {
            let parts = shares.iter().filter_map(|counts| counts.group::<T>(number));
            let merged = parts.reduce(|a, b| Group {
                low: if a.low < b.low { a.low } else { b.low },
                high: if a.high > b.high { a.high } else { b.high },
                mass: add(a.mass, b.mass),
            });
            merged.map(|group| (group, number as u16))
        };
        let (groups, numbers) = (0..buckets).filter_map(whole).unzip();
        Ok(Self { sample, bucket_of_row, shares, groups, numbers })
    }

    pub fn total(&self) -> Mass {
        self.groups.iter().fold([0; 2], |total, group| add(total, group.mass))
    }

    /// Sorts the rows of each bucket that `wanted` marks, unless they are all tied.
    pub fn open(self, wanted: &[bool], compute: Compute) -> Ranking<'a, T> {
        let buckets = self.shares.first().map_or(0, |counts| counts.tallies.len());
        let mut opened = vec![false; buckets.next_power_of_two()];
        for ((group, &number), &wanted) in self.groups.iter().zip(&self.numbers).zip(wanted) {
            opened[usize::from(number)] = wanted && group.low < group.high;
        }
        let size = |counts: &Counts<T::Key>, number: usize| {
            let [negative, positive] = counts.tallies[number].rows;
            if opened[number] { (negative + positive) as usize } else { 0 }
        };
        let mut starts = vec![0];
        for &number in &self.numbers {
            let rows: usize = self.shares.iter().map(|counts| size(counts, number.into())).sum();
            starts.push(starts[starts.len() - 1] + rows);
        }
        let mut items = vec![Item::default(); starts[self.numbers.len()]];

        if !items.is_empty() {
            // Each thread owns a stretch of every bucket, so all can write to one array.
            let mut rest = &mut items[..];
            let mut stretches: Vec<_> =
                self.shares.iter().map(|_| Vec::with_capacity(buckets)).collect();
            for number in 0..buckets {
                for (own, counts) in stretches.iter_mut().zip(&self.shares) {
                    own.push(take_front(&mut rest, size(counts, number)).iter_mut());
                }
            }
            let share = self.bucket_of_row.len().div_ceil(self.shares.len());
            let tasks = stretches.into_iter().zip(self.bucket_of_row.chunks(share)).enumerate();
            map(self.shares.len(), tasks, |(index, (mut stretches, numbers))| {
                gather(&self.sample, index * share, numbers, &opened, &mut stretches);
            });
        }

        let mut ranking =
            Ranking { masses: self.sample.masses, buckets: self.groups, starts, items: Vec::new() };
        let threads = compute.threads_for(5 * items.len());
        let mut rest = &mut items[..];
        let tasks = ranking.parts(threads).map(|part| {
            (take_front(&mut rest, ranking.starts[part.end] - ranking.starts[part.start]), part)
        });
        map(threads, tasks, |(mut items, part)| {
            let mut scratch = Scratch::default();
            for bucket in part {
                let Group { low, high, .. } = ranking.buckets[bucket];
                sort(
                    take_front(&mut items, ranking.starts[bucket + 1] - ranking.starts[bucket]),
                    [low.key(), high.key()],
                    &mut scratch,
                );
            }
        });
        ranking.items = items;
        ranking
    }
}

impl<K: Copy + Ord> Counts<K> {
    fn add<T>(&mut self, sample: &Sample<'_, T>, start: usize, numbers: &[u16], keys: &[K]) {
        let rows = numbers.iter().zip(keys).zip(&sample.positive[start..]);
        let tallies = &mut self.tallies[..];
        let mut tally = |number: u16, key: K, positive: bool| {
            let tally = &mut tallies[usize::from(number)];
            (tally.low, tally.high) = (tally.low.min(key), tally.high.max(key));
            tally.rows[usize::from(positive)] += 1;
        };
        match sample.masses {
            None => rows.for_each(|((&number, &key), &positive)| tally(number, key, positive)),
            Some(masses) => {
                for (((&number, &key), &positive), &mass) in
                    rows.zip(&masses[start..]).filter(|(_, mass)| **mass > 0)
                {
                    tally(number, key, positive);
                    self.masses[usize::from(number)][usize::from(positive)] += mass;
                }
            }
        }
    }

    fn group<T: Real<Key = K>>(&self, number: usize) -> Option<Group<T>> {
        let Tally { low, high, rows } = self.tallies[number];
        let mass = self.masses.get(number).copied().unwrap_or(rows.map(u64::from));
        (rows != [0; 2]).then(|| Group { low: T::from_key(low), high: T::from_key(high), mass })
    }
}

/// Copies the rows of the opened buckets, from row `first` on, each to its bucket's stretch.
fn gather<T: Real>(
    sample: &Sample<'_, T>,
    first: usize,
    numbers: &[u16],
    opened: &[bool],
    stretches: &mut [std::slice::IterMut<'_, Item<T::Key>>],
) {
    let last = opened.len() - 1;
    let mut listed = Vec::with_capacity(BLOCK);
    for (block, numbers) in (first..).step_by(BLOCK).zip(numbers.chunks(BLOCK)) {
        listed.clear();
        for (start, group) in (block..).step_by(64).zip(numbers.chunks(64)) {
            // A mask of the rows avoids a branch for each that cannot be predicted.
            let bits =
                group.iter().rev().map(|&number| u64::from(opened[usize::from(number) & last]));
            let mut picked = bits.fold(0, |mask, bit| 2 * mask + bit);
            if picked == u64::MAX {
                listed.extend(start..start + 64);
                continue;
            }
            while picked != 0 {
                let row = start + picked.trailing_zeros() as usize;
                prefetch(sample.scores, row);
                prefetch(sample.positive, row);
                listed.push(row);
                picked &= picked - 1;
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

/// A sample in the order of its score, down to single scores in the buckets that were opened.
pub(super) struct Ranking<'a, T: Real> {
    masses: Option<&'a [u64]>,
    pub buckets: Vec<Group<T>>,
    /// Where each bucket's rows start in `items`; a closed bucket has none there.
    starts: Vec<usize>,
    items: Vec<Item<T::Key>>,
}

impl<T: Real> Ranking<'_, T> {
    /// Runs of buckets to share among threads: several each, as their sizes differ.
    pub fn parts(&self, threads: usize) -> impl Iterator<Item = Range<usize>> + Clone + use<T> {
        let buckets = self.buckets.len();
        let size = buckets.div_ceil(8 * threads - 7).max(1);
        (0..buckets).step_by(size).map(move |start| start..buckets.min(start + size))
    }

    fn rows(&self, bucket: usize) -> &[Item<T::Key>] {
        &self.items[self.starts[bucket]..self.starts[bucket + 1]]
    }

    /// How many groups `visit` finds in these buckets.
    pub fn count(&self, buckets: Range<usize>) -> usize {
        let steps = |bucket| {
            self.rows(bucket).windows(2).filter(|pair| { pair[0].key } != { pair[1].key }).count()
        };
        buckets.map(|bucket| 1 + steps(bucket)).sum()
    }

    /// Calls `each` with every row of an opened bucket, or once with a closed one, by rising score.
    ///
    /// The flag says that a group starts here. Callers can use it without a branch, which ties
    /// would make hard to predict.
    #[inline(always)]
    pub fn visit(&self, bucket: usize, mut each: impl FnMut(Group<T>, bool)) {
        let (rows, mut previous) = (self.rows(bucket), None);
        if rows.is_empty() {
            each(self.buckets[bucket], true);
        }
        for &Item { key, tag } in rows {
            let weight = self.masses.map_or(1, |masses| masses[tag as usize / 2]);
            let (score, positive) = (T::from_key(key), weight * u64::from(tag & 1));
            each(
                Group { low: score, high: score, mass: [weight - positive, positive] },
                previous.replace(key) != Some(key),
            );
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

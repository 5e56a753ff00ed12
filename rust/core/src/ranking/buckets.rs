//! The one counting routine behind every hull, band and curve.

use std::ops::Range;

use fearless_simd::dispatch;

use super::sample::{Mass, Sample, add};
use super::sort::{Item, Scratch, sort};
use super::spread::{MAX_BUCKETS, Spread, assign};
use crate::compute::{Compute, map, take_front};
use crate::error::{Error, Result};
use crate::real::Real;

/// Rows handled at a time, so that a second loop over them finds them in the cache.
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
    let mut below = [0; 2];
    let after = groups.iter().map(|group| {
        below = add(below, group.mass);
        below
    });
    std::iter::once([0; 2]).chain(after).collect()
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
        let shares =
            map(threads, bucket_of_row.chunks_mut(share).enumerate(), |(index, bucket_of_row)| {
                let empty = Tally { low: T::MAX.key(), high: (-T::MAX).key(), rows: [0; 2] };
                let mut counts = Counts {
                    tallies: vec![empty; buckets],
                    masses: vec![[0; 2]; sample.masses.map_or(0, |_| buckets)],
                };
                for (start, numbers) in
                    (index * share..).step_by(BLOCK).zip(bucket_of_row.chunks_mut(BLOCK))
                {
                    let scores = &sample.scores[start..][..numbers.len()];
                    let finite = match &spread {
                        Some(spread) => {
                            dispatch!(compute.level, simd => assign(simd, spread, scores, numbers))
                        }
                        None => scores.iter().all(|score| score.finite()),
                    };
                    if !finite {
                        let row = start + scores.iter().take_while(|score| score.finite()).count();
                        return Err(Error::NotFiniteRow { name: sample.name, row });
                    }
                    counts.add(&sample, start, numbers);
                }
                Ok(counts)
            });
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
        let mut opened = vec![false; buckets];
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
    fn add<T: Real<Key = K>>(&mut self, sample: &Sample<'_, T>, start: usize, numbers: &[u16]) {
        let rows = numbers.iter().zip(&sample.scores[start..]).zip(&sample.positive[start..]);
        let tallies = &mut self.tallies[..];
        let mut tally = |number: u16, score: T, positive: bool| {
            let tally = &mut tallies[usize::from(number)];
            tally.low = tally.low.min(score.key());
            tally.high = tally.high.max(score.key());
            tally.rows[usize::from(positive)] += 1;
        };
        match sample.masses {
            None => rows.for_each(|((&number, &score), &positive)| tally(number, score, positive)),
            Some(masses) => {
                for (((&number, &score), &positive), &mass) in
                    rows.zip(&masses[start..]).filter(|(_, mass)| **mass > 0)
                {
                    tally(number, score, positive);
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
    let mut picked = [0u16; BLOCK];
    for (start, numbers) in (first..).step_by(BLOCK).zip(numbers.chunks(BLOCK)) {
        // Listing the rows first avoids a branch that cannot be predicted.
        let mut count = 0;
        for (offset, &number) in numbers.iter().enumerate() {
            picked[count % BLOCK] = offset as u16;
            count += usize::from(opened[usize::from(number)]);
        }
        for &offset in &picked[..count] {
            let row = start + usize::from(offset);
            if sample.masses.is_none_or(|masses| masses[row] > 0)
                && let Some(item) = stretches[usize::from(numbers[usize::from(offset)])].next()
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

    /// Calls `each` with every group of these buckets, by rising score.
    #[inline(always)]
    pub fn visit(&self, buckets: Range<usize>, mut each: impl FnMut(Group<T>)) {
        for bucket in buckets {
            let rows = self.rows(bucket);
            if rows.is_empty() {
                each(self.buckets[bucket]);
            }
            let mut mass = [0; 2];
            for (index, &Item { key, tag }) in rows.iter().enumerate() {
                let weight = self.masses.map_or(1, |masses| masses[tag as usize / 2]);
                let positive = weight * u64::from(tag & 1);
                mass = add(mass, [weight - positive, positive]);
                if rows.get(index + 1).is_none_or(|next| { next.key } != key) {
                    each(Group { low: T::from_key(key), high: T::from_key(key), mass });
                    mass = [0; 2];
                }
            }
        }
    }

    pub fn groups(&self) -> Vec<Group<T>> {
        let mut groups = Vec::with_capacity(self.buckets.len() + self.items.len());
        self.visit(0..self.buckets.len(), |group| groups.push(group));
        groups
    }
}

//! A sample in the order of its score, down to single scores in the buckets that were sorted.

use std::ops::Range;

use fearless_simd::dispatch;

use super::cuts::Cuts;
use super::rows::Rows;
use super::sample::Mass;
use super::sort::Sorter;
use crate::compute::{Compute, map, parts_for};
use crate::real::Real;

pub(super) struct Sorted<T> {
    /// The cuts between the buckets.
    pub buckets: Cuts<T>,
    /// Where each bucket starts in `rows`. A bucket that is left unsorted has none there.
    starts: Vec<usize>,
    rows: Rows<T>,
}

impl<T: Real> Sorted<T> {
    /// Sorts the `rows` of each run of buckets.
    pub fn new(
        buckets: Cuts<T>,
        starts: Vec<usize>,
        runs: &[Range<usize>],
        mut rows: Rows<T>,
        compute: Compute,
    ) -> Self {
        let threads = compute.threads_for(3 * rows.scores.len());
        let mut rest = rows.as_mut();
        let tasks = parts(runs.len(), threads).map(|part| {
            let runs = &runs[part];
            (runs, rest.take_front(starts[runs[runs.len() - 1].end] - starts[runs[0].start]))
        });
        map(threads, tasks, |(runs, mut rest)| {
            let mut sorter = Sorter::new();
            for run in runs {
                let own = rest.take_front(starts[run.end] - starts[run.start]);
                dispatch!(compute.level, simd => sorter.sort(simd, own));
            }
        });
        Self { buckets, starts, rows }
    }

    /// Ranges of buckets to share among threads.
    pub fn parts(&self, threads: usize) -> impl Iterator<Item = Range<usize>> + use<T> {
        parts(self.buckets.groups(), threads)
    }

    #[inline(always)]
    fn places(&self, buckets: Range<usize>) -> Range<usize> {
        self.starts[buckets.start]..self.starts[buckets.end]
    }

    /// How many groups `visit` finds in these buckets.
    #[inline(always)]
    pub fn count(&self, buckets: Range<usize>) -> usize {
        let unsorted =
            buckets.clone().filter(|&bucket| self.starts[bucket] == self.starts[bucket + 1]);
        let scores = &self.rows.scores[self.places(buckets)];
        let steps = scores.iter().zip(scores.iter().skip(1)).filter(|(a, b)| a != b).count();
        unsorted.count() + steps + usize::from(!scores.is_empty())
    }

    /// Calls `each` with every row of a sorted bucket by rising score, or once for any other.
    ///
    /// It gets the mass below the row, the row's score, and whether a group starts there. Callers
    /// can use that flag without a branch, which ties would make hard to predict.
    #[inline(always)]
    pub fn visit(&self, bucket: usize, mut each: impl FnMut(Mass, T, bool)) {
        let places = self.places(bucket..bucket + 1);
        let mut below = self.buckets.below[bucket];
        if places.is_empty() {
            return each(below, self.buckets.scores[bucket], true);
        }
        let mut previous = T::of(f64::NEG_INFINITY);
        let mut step = |(&score, &positive): (&T, &bool), weight: u64| {
            each(below, score, previous < score);
            previous = score;
            let on_positive = weight * u64::from(positive);
            below = [below[0] + weight - on_positive, below[1] + on_positive];
        };
        let rows = self.rows.scores[places.clone()].iter().zip(&self.rows.positive[places.clone()]);
        match self.rows.masses.get(places) {
            Some(masses) => rows.zip(masses).for_each(|(row, &weight)| step(row, weight)),
            None => rows.for_each(|row| step(row, 1)),
        }
    }

    /// Replaces `cuts` by those of some buckets.
    #[inline(always)]
    pub fn write_cuts(&self, buckets: Range<usize>, cuts: &mut Cuts<T>) {
        cuts.make_room(buckets.len() + self.places(buckets.clone()).len());
        let scores = &mut cuts.scores[..];
        let masses = &mut cuts.below[..scores.len()];
        let mut group = 0;
        for bucket in buckets.clone() {
            self.visit(bucket, |below, score, starts| {
                // A row inside a group writes a cut that the next group overwrites.
                masses[group] = below;
                scores[group] = score;
                group += usize::from(starts);
            });
        }
        cuts.below[group] = self.buckets.below[buckets.end];
        cuts.truncate(group);
    }

    pub fn cuts(&self) -> Cuts<T> {
        let mut cuts = Cuts::with_room(0);
        self.write_cuts(0..self.buckets.groups(), &mut cuts);
        cuts
    }
}

fn parts(len: usize, threads: usize) -> impl Iterator<Item = Range<usize>> {
    let size = len.div_ceil(parts_for(threads)).max(1);
    (0..len).step_by(size).map(move |start| start..len.min(start + size))
}

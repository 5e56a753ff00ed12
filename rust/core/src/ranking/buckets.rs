//! The one routine behind every hull, band and curve.
//!
//! The plain algorithm sorts all rows by score, and adds up the weight of each side in that order.
//!
//! - One pass puts each row in a bucket by a monotone [`BucketMap`], and counts both sides of each
//!   bucket. That gives the exact sums at every cut between buckets, with no sort.
//! - The caller picks the buckets that could hold its answer. A second pass copies their rows, and
//!   only those are sorted. Nothing is kept for a row between the passes.
//! - Neighbouring buckets are copied and sorted together, in runs that fit the cache.
//! - Each thread counts its own share of the rows. Those counts give it its own stretch of every
//!   run to copy to, so the threads fill one array without locks.

use std::ops::Range;

use fearless_simd::dispatch;

use super::bucket_map::BucketMap;
use super::counts::{Counts, tied_score};
use super::cuts::Cuts;
use super::gather::{Selection, Stretch};
use super::rows::{Rows, RowsMut};
use super::sample::{Sample, add};
use super::sorted::Sorted;
use crate::compute::{Compute, map};
use crate::error::Result;
use crate::real::Real;

/// With more buckets, their counts would leave the second-level cache.
const MAX_BUCKETS: usize = 1 << 17;
/// Fewer buckets than this do not repay a map.
const FEW_BUCKETS: usize = 16;
/// A run ends before it would have more rows than this.
const RUN_ROWS: usize = 4096;

/// A sample counted in buckets.
pub(super) struct Buckets<'a, T: Real> {
    sample: Sample<'a, T>,
    bucket_map: BucketMap<T>,
    shares: Vec<Counts<T>>,
    /// The cuts between the buckets that hold any weight. Each such bucket is a group.
    pub cuts: Cuts<T>,
    /// Each group's bucket in the map.
    numbers: Vec<u32>,
}

impl<'a, T: Real> Buckets<'a, T> {
    /// Counts the rows in buckets of about `size` rows, and checks that the scores are finite.
    pub fn count(sample: Sample<'a, T>, size: usize, compute: Compute) -> Result<Self> {
        let rows = sample.scores.len();
        let buckets = (rows / size).min(MAX_BUCKETS);
        let bucket_map =
            BucketMap::new(sample.scores, if buckets < FEW_BUCKETS { 1 } else { buckets });
        let threads = compute.threads_for(rows);
        let shares = map(
            threads,
            shares_of(rows, threads),
            |rows| dispatch!(compute.level, simd => Counts::new(simd, &sample, &bucket_map, rows)),
        );
        let shares = shares.into_iter().collect::<Result<Vec<_>>>()?;

        let mut cuts = Cuts::with_room(bucket_map.len);
        let mut numbers = vec![0; bucket_map.len];
        let mut total = [0; 2];
        let mut group = 0;
        for bucket in 0..bucket_map.len {
            let mass = shares.iter().map(|counts| counts.mass(bucket)).fold([0; 2], add);
            total = add(total, mass);
            // The next bucket overwrites an empty one.
            cuts.below[group + 1] = total;
            cuts.scores[group] = tied_score(&shares, bucket);
            numbers[group] = bucket as u32;
            group += usize::from(mass != [0; 2]);
        }
        cuts.truncate(group);
        numbers.truncate(group);
        Ok(Self { sample, bucket_map, shares, cuts, numbers })
    }

    /// Sorts the rows of each group that `wanted` marks, unless they are known to be tied.
    pub fn sort(self, wanted: &[bool], compute: Compute) -> Sorted<T> {
        let mut starts = Vec::with_capacity(self.numbers.len() + 1);
        let mut runs: Vec<Range<usize>> = Vec::new();
        let mut end = 0;
        for (group, &bucket) in self.numbers.iter().enumerate() {
            starts.push(end);
            if !wanted[group] || self.cuts.scores[group].finite() {
                continue;
            }
            end += self.shares.iter().map(|counts| counts.rows(bucket as usize)).sum::<usize>();
            match runs.last_mut() {
                Some(run) if run.end == group && end - starts[run.start] <= RUN_ROWS => {
                    run.end += 1
                }
                _ => runs.push(group..group + 1),
            }
        }
        starts.push(end);
        let mut rows = Rows::zeros(&self.sample, end);
        if end > 0 {
            self.copy_rows(&runs, rows.as_mut(), compute);
        }
        Sorted::new(self.cuts, starts, &runs, rows, compute)
    }

    /// Fills `copies` with the rows of each run of groups in turn.
    fn copy_rows(&self, runs: &[Range<usize>], mut copies: RowsMut<'_, T>, compute: Compute) {
        let buckets_of = |run: &Range<usize>| {
            self.numbers[run.start] as usize..self.numbers[run.end - 1] as usize + 1
        };
        let runs: Vec<_> = runs.iter().map(buckets_of).collect();
        let selection = Selection::new(&self.bucket_map, &runs);
        let threads = self.shares.len();
        let mut stretches: Vec<_> = (0..threads).map(|_| Vec::with_capacity(runs.len())).collect();
        for run in runs {
            for (own, counts) in stretches.iter_mut().zip(&self.shares) {
                let rows = run.clone().map(|bucket| counts.rows(bucket)).sum();
                own.push(Stretch::new(copies.take_front(rows)));
            }
        }
        let tasks = shares_of(self.sample.scores.len(), threads).zip(stretches);
        map(threads, tasks, |(rows, mut stretches)| {
            dispatch!(compute.level, simd => {
                selection.gather(simd, &self.sample, rows, &mut stretches);
            });
        });
    }
}

/// The rows of each thread.
fn shares_of(rows: usize, threads: usize) -> impl Iterator<Item = Range<usize>> {
    (0..threads).map(move |thread| rows * thread / threads..rows * (thread + 1) / threads)
}

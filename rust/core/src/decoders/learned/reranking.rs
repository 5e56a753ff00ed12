//! A second look at the classes that are close to the best, by their distance from the row.
//!
//! ```text
//! gap[k]     = loss[k] - least loss
//! candidates = the classes with a gap below `depth` and below the (size + 1)-th least
//! if there are at least two, for each candidate k:
//!     gap[k] = slope * gap[k] + sum of weight * (log distance[k] - log distance[best])
//! ```
//!
//! Most rows have no close rival and cost nothing, and the others read the prototypes of a few
//! classes. So a model can hold many more prototypes than it could compare every row with.
//!
//! Rows are taken a block at a time. Each class lists the rows that ask about it, and then
//! answers them together. A row's arithmetic is the same whichever rows share its tile.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::neighbourhood::Neighbourhood;
use super::scale::expect_bounded;
use crate::decoders::top_two::TopTwo;
use crate::error::{Result, expect_all, expect_size};
use crate::real::{Real, convert};
use crate::simd::lanes::{Lanes, constant, zeros};
use crate::simd::tile::{MAX_LANES, store, tiles_of};

/// A block has about this many rows for each class, so that few tiles of a class are part empty.
const ROWS_PER_CLASS: usize = 64;
/// A block has at most this many losses, so that it stays in the cache.
const BLOCK_ENTRIES: usize = 1 << 18;

/// Which classes get a second look, and how their losses change.
#[derive(Debug, Clone)]
pub struct Reranking<T> {
    size: usize,
    depth: T,
    slope: T,
    spaces: Vec<(Neighbourhood<T>, T)>,
}

impl<T: Real> Reranking<T> {
    /// `mix` holds the slope, and then a weight for each space.
    pub fn new(
        size: usize,
        depth: f64,
        spaces: Vec<Neighbourhood<T>>,
        mix: &[f64],
    ) -> Result<Self> {
        expect_size("mix", "entries", mix.len(), spaces.len() + 1)?;
        expect_bounded(mix)?;
        expect_all("depth", &[depth], "from 0 to 1e30", |depth| (0.0..=1e30).contains(&depth))?;
        let spaces = spaces.into_iter().zip(convert(&mix[1..])).collect();
        Ok(Self { size, depth: T::of(depth), slope: T::of(mix[0]), spaces })
    }

    fn spaces(&self) -> impl Iterator<Item = &Neighbourhood<T>> {
        self.spaces.iter().map(|(space, _)| space)
    }

    pub(super) fn check(&self, classes: usize, columns: usize) -> Result<()> {
        self.spaces().try_for_each(|space| {
            let inputs = self.features().filter(|_| space.reads_features()).unwrap_or(columns);
            expect_size("a projection", "columns", space.inputs(), inputs)?;
            expect_size("a space", "classes", space.classes(), classes)
        })
    }

    /// The number of features, if any space reads them.
    pub(crate) fn features(&self) -> Option<usize> {
        self.spaces().find(|space| space.reads_features()).map(Neighbourhood::inputs)
    }

    pub(super) fn work(&self, classes: usize) -> usize {
        self.spaces().map(|space| space.work(self.size.min(classes))).sum()
    }
}

/// The rows that are waiting for their second look.
pub(crate) struct Block<'a, S: Simd, T: Real> {
    reranking: &'a Reranking<T>,
    /// The most rows that it holds.
    capacity: usize,
    /// For each tile, a loss for each class.
    losses: Vec<Lanes<T, S>>,
    /// Each row's best class at first.
    best: Vec<u32>,
    /// For each class, the rows that have it as a candidate.
    asking: Vec<Vec<u32>>,
    /// For each space, the rows' points.
    points: Vec<Vec<f32>>,
    scratch: Vec<Lanes<T, S>>,
    staged: Vec<T>,
}

impl<'a, S: Simd, T: Real> Block<'a, S, T> {
    /// A block for a job of `rows` rows, in strips of this many `tiles`.
    pub fn new(
        simd: S,
        reranking: &'a Reranking<T>,
        classes: usize,
        rows: usize,
        tiles: usize,
    ) -> Self {
        let capacity = (ROWS_PER_CLASS * classes).min(BLOCK_ENTRIES / classes).min(rows);
        let capacity = capacity.max(1).next_multiple_of(tiles * Lanes::<T, S>::LEN);
        let scratch = reranking.spaces().map(Neighbourhood::scratch).fold(classes, usize::max);
        let stride = reranking.spaces().map(Neighbourhood::stride).fold(0, usize::max);
        Self {
            reranking,
            capacity,
            losses: Vec::with_capacity(capacity / Lanes::<T, S>::LEN * classes),
            best: Vec::with_capacity(capacity),
            asking: vec![Vec::new(); classes],
            points: reranking.spaces().map(|space| vec![0.0; capacity * space.stride()]).collect(),
            scratch: zeros::<S, T>(simd, scratch),
            staged: vec![T::default(); MAX_LANES * stride],
        }
    }

    pub fn is_full(&self) -> bool {
        self.best.len() == self.capacity
    }

    /// The loss below which a class is a candidate.
    #[inline(always)]
    fn cut(&mut self, losses: &[Lanes<T, S>], top: &TopTwo<S, T>) -> Lanes<T, S> {
        let deepest = top.loss + self.reranking.depth;
        if self.reranking.size >= losses.len() {
            return deepest;
        }
        // The least losses so far, rising. Each new one sinks to its place.
        let least = &mut self.scratch[..=self.reranking.size];
        least.fill(deepest);
        for &loss in losses {
            if loss.simd_lt(least[least.len() - 1]).any_true() {
                let mut carried = loss;
                for kept in least.iter_mut() {
                    (*kept, carried) = (kept.min(carried), kept.max(carried));
                }
            }
        }
        least[least.len() - 1]
    }

    /// Takes a strip of `count` rows: their first losses, normalized scores and features.
    #[simd]
    pub fn push(
        &mut self,
        simd: S,
        strips: [&[Lanes<T, S>]; 3],
        tops: &[TopTwo<S, T>],
        count: usize,
    ) {
        if self.best.is_empty() {
            self.losses.clear();
        }
        let widths = strips.map(|strip| strip.len() / tops.len());
        for (number, [_, count]) in tiles_of([0, count], Lanes::<T, S>::LEN).enumerate() {
            let tiles =
                [0, 1, 2].map(|kind| &strips[kind][number * widths[kind]..][..widths[kind]]);
            self.push_tile(simd, tiles, &tops[number], count);
        }
    }

    #[inline(always)]
    fn push_tile(
        &mut self,
        simd: S,
        [losses, scores, features]: [&[Lanes<T, S>]; 3],
        top: &TopTwo<S, T>,
        count: usize,
    ) {
        let first = self.best.len();
        self.best.extend(top.label.as_slice().iter().map(|label| label.pattern() as u32));
        let cut = self.cut(losses, top);
        let has_rival = top.runner_up_loss.simd_lt(cut);
        let used = u64::MAX >> (64 - count);
        for (&loss, asking) in losses.iter().zip(&mut self.asking) {
            let gap = loss - top.loss;
            let is_candidate = loss.simd_lt(cut) & has_rival;
            self.losses.push(is_candidate.select(gap * self.reranking.slope, gap));
            let mut lanes = is_candidate.to_bitmask() & used;
            while lanes != 0 {
                asking.push(first as u32 + lanes.trailing_zeros());
                lanes &= lanes - 1;
            }
        }
        if has_rival.to_bitmask() & used == 0 {
            return;
        }
        for (space, points) in self.reranking.spaces().zip(&mut self.points) {
            let inputs = if space.reads_features() { features } else { scores };
            let tile = space.project(simd, inputs, &mut self.scratch);
            store(simd, tile, count, &mut self.staged);
            let points = &mut points[first * tile.len()..][..count * tile.len()];
            points.iter_mut().zip(&self.staged).for_each(|(point, value)| *point = value.narrow());
        }
    }

    /// The final losses of all tiles. The next strip starts a new block.
    pub fn finish(&mut self, simd: S) -> &mut [Lanes<T, S>] {
        self.add_distances(simd);
        self.best.clear();
        self.asking.iter_mut().for_each(Vec::clear);
        &mut self.losses
    }

    #[simd]
    fn add_distances(&mut self, simd: S) {
        let lanes = Lanes::<T, S>::LEN;
        let classes = self.asking.len();
        let asked: usize = self.asking.iter().map(Vec::len).sum();
        if asked == 0 {
            return;
        }
        let mut logs = Vec::with_capacity(asked + MAX_LANES);
        // One more place takes what is of no interest, which needs no branch.
        let mut of_best = vec![0.0; self.best.len() + 1];
        for ((space, weight), points) in self.reranking.spaces.iter().zip(&self.points) {
            let mut scratch = vec![constant::<S, f32>(simd, 0.0); space.stride()];
            logs.clear();
            for (class, rows) in self.asking.iter().enumerate().filter(|(_, rows)| !rows.is_empty())
            {
                let start = logs.len();
                space.measure(simd, class, points, rows, &mut scratch, &mut logs);
                for (&row, &log) in rows.iter().zip(&logs[start..]) {
                    let is_best = self.best[row as usize] as usize == class;
                    of_best[if is_best { row as usize } else { self.best.len() }] = log;
                }
            }
            let mut logs = logs.iter();
            for (class, rows) in self.asking.iter().enumerate() {
                for (&row, log) in rows.iter().zip(&mut logs) {
                    let row = row as usize;
                    let loss = &mut self.losses[row / lanes * classes + class][row % lanes];
                    *loss += *weight * T::of(f64::from(log - of_best[row]));
                }
            }
        }
    }
}

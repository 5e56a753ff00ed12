//! The rows that are waiting for their [`Reranking`].
//!
//! Each class lists the rows that ask about it, and then answers them together. A row's arithmetic
//! is the same whichever rows share its tile.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::neighbourhood::Neighbourhood;
use super::reranking::Reranking;
use crate::decoders::top_two::{TopTwo, is_class};
use crate::real::Real;
use crate::simd::lanes::{Lanes, Mask, constant, zeros};
use crate::simd::list::append;
use crate::simd::tile::{MAX_LANES, store, tiles_of};

/// A block has about this many rows for each class, so that few tiles of a class are part empty.
const ROWS_PER_CLASS: usize = 64;
/// A block has at most this many losses, so that it stays in the cache.
const BLOCK_ENTRIES: usize = 1 << 18;

/// Some strips, from their first losses to their final ones.
pub(crate) struct Block<'a, S: Simd, T: Real> {
    reranking: &'a Reranking<T>,
    /// The most rows that it holds.
    capacity: usize,
    /// For each tile, each row's best class at first.
    best: Vec<Lanes<T, S>>,
    /// For each tile, a loss for each class.
    losses: Vec<Lanes<T, S>>,
    /// For each tile and class, the rows that have it as a candidate.
    candidates: Vec<Mask<T, S>>,
    /// The same rows listed for each class, with room for all rows and one more vector.
    asking: Vec<u32>,
    /// The length of each of those lists.
    asked: Vec<usize>,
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
        let lanes = Lanes::<T, S>::LEN;
        let capacity = (ROWS_PER_CLASS * classes).min(BLOCK_ENTRIES / classes).min(rows);
        let capacity = capacity.max(1).next_multiple_of(tiles * lanes);
        let scratch = reranking.spaces().map(Neighbourhood::scratch).fold(classes, usize::max);
        let stride = reranking.spaces().map(Neighbourhood::stride).fold(0, usize::max);
        Self {
            reranking,
            capacity,
            best: Vec::with_capacity(capacity / lanes),
            losses: zeros::<S, T>(simd, capacity / lanes * classes),
            candidates: vec![Mask::<T, S>::splat(simd, false); capacity / lanes * classes],
            asking: vec![0; classes * (capacity + MAX_LANES)],
            asked: vec![0; classes],
            points: reranking.spaces().map(|space| vec![0.0; capacity * space.stride()]).collect(),
            scratch: zeros::<S, T>(simd, scratch),
            staged: vec![T::default(); MAX_LANES * stride],
        }
    }

    pub fn is_full(&self) -> bool {
        self.best.len() * Lanes::<T, S>::LEN == self.capacity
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
        let widths = strips.map(|strip| strip.len() / tops.len());
        for (number, [_, count]) in tiles_of([0, count], Lanes::<T, S>::LEN).enumerate() {
            let tile = |kind: usize| &strips[kind][number * widths[kind]..][..widths[kind]];
            if self.list_candidates(simd, tile(0), &tops[number], count) {
                self.project(simd, tile(1), tile(2), count);
            }
            self.best.push(tops[number].label);
        }
    }

    /// The loss below which a class is a candidate.
    #[inline(always)]
    fn cut(&mut self, losses: &[Lanes<T, S>], top: &TopTwo<S, T>) -> Lanes<T, S> {
        let deepest = top.loss + self.reranking.depth;
        if self.reranking.size >= losses.len() {
            return deepest;
        }
        // The least losses so far, rising. Each new one takes its place, and the greater move up.
        let least = &mut self.scratch[..=self.reranking.size];
        least.fill(deepest);
        for &loss in losses {
            // With many classes, most are behind in every row.
            if losses.len() > 4 * least.len() && !loss.simd_lt(least[least.len() - 1]).any_true() {
                continue;
            }
            let mut before = loss;
            for kept in least.iter_mut() {
                (*kept, before) = (kept.min(before.max(loss)), *kept);
            }
        }
        least[least.len() - 1]
    }

    /// Keeps a tile's gaps, lists its candidates, and says whether it has any.
    #[inline(always)]
    fn list_candidates(
        &mut self,
        simd: S,
        losses: &[Lanes<T, S>],
        top: &TopTwo<S, T>,
        count: usize,
    ) -> bool {
        let cut = self.cut(losses, top);
        let has_rival = top.runner_up_loss.simd_lt(cut)
            & Mask::<T, S>::from_bitmask(simd, u64::MAX >> (64 - count));
        let first = self.best.len() * Lanes::<T, S>::LEN;
        let rows = S::u32s::from_fn(simd, |lane| (first + lane) as u32);
        let own = self.best.len() * losses.len();
        let gaps = &mut self.losses[own..][..losses.len()];
        let candidates = &mut self.candidates[own..][..losses.len()];
        let asked = &mut self.asked[..losses.len()];
        for (class, &loss) in losses.iter().enumerate() {
            let gap = loss - top.loss;
            let is_candidate = loss.simd_lt(cut) & has_rival;
            gaps[class] = is_candidate.select(gap * self.reranking.slope, gap);
            candidates[class] = is_candidate;
            let asking = &mut self.asking[class * (self.capacity + MAX_LANES)..];
            let chosen = S::mask32s::from_bitmask(simd, is_candidate.to_bitmask());
            append::<S>(rows, chosen, asking, &mut asked[class]);
        }
        has_rival.any_true()
    }

    /// Keeps a tile's point in each space.
    #[inline(always)]
    fn project(&mut self, simd: S, scores: &[Lanes<T, S>], features: &[Lanes<T, S>], count: usize) {
        let first = self.best.len() * Lanes::<T, S>::LEN;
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
        if self.asked.iter().any(|&asked| asked > 0) {
            self.add_distances(simd);
            self.subtract_best(simd);
        }
        self.best.clear();
        self.asked.fill(0);
        &mut self.losses
    }

    #[simd]
    fn add_distances(&mut self, simd: S) {
        let lanes = Lanes::<T, S>::LEN;
        let classes = self.asked.len();
        let mut logs = vec![0.0; self.capacity + MAX_LANES];
        for (&(ref space, weight), points) in self.reranking.spaces.iter().zip(&self.points) {
            let mut scratch = zeros::<S, f32>(simd, space.stride());
            for (class, &asked) in self.asked.iter().enumerate().filter(|&(_, &asked)| asked > 0) {
                let rows = &self.asking[class * (self.capacity + MAX_LANES)..][..asked];
                space.measure(simd, class, points, rows, &mut scratch, &mut logs);
                let losses = &mut self.losses[class..];
                for (&row, &log) in rows.iter().zip(&logs) {
                    let row = row as usize;
                    losses[row / lanes * classes][row % lanes] += weight * T::of(log.into());
                }
            }
        }
    }

    /// The best class had a gap of 0, so what it has now is what its own distances added.
    #[simd]
    fn subtract_best(&mut self, simd: S) {
        let classes = self.asked.len();
        let tiles = self.losses.chunks_mut(classes).zip(self.candidates.chunks(classes));
        for ((losses, candidates), &best) in tiles.zip(&self.best) {
            let mut of_best = constant::<S, T>(simd, 0.0);
            for (class, &loss) in losses.iter().enumerate() {
                of_best = is_class::<S, T>(simd, best, class).select(loss, of_best);
            }
            for (loss, is_candidate) in losses.iter_mut().zip(candidates) {
                *loss = is_candidate.select(*loss - of_best, *loss);
            }
        }
    }
}

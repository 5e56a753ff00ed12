//! The rows that wait to be measured with others of their class.

use fearless_simd::prelude::*;

use crate::decoders::top_two::TopTwo;
use crate::real::Real;
use crate::simd::lanes::Lanes;
use crate::simd::tile::tiles_of;

/// A block has this many rows for each class, so that few tiles are part empty, up to a limit.
const ROWS_PER_CLASS: usize = 96;
const MAX_BLOCK_ROWS: usize = 4096;

/// Rows that have been decided, and are yet to be measured.
pub(crate) struct Waiting {
    /// The places of the rows of each most probable class, even where costs chose another answer.
    pub(super) by_class: Vec<Vec<usize>>,
    pub(super) count: usize,
    /// The places of the rows that were last measured.
    pub rows: Vec<usize>,
    /// One for each of those, padded to whole vectors.
    pub log_distances: Vec<f64>,
}

impl Waiting {
    pub fn new(classes: usize) -> Self {
        Self {
            by_class: vec![Vec::new(); classes],
            count: 0,
            rows: Vec::new(),
            log_distances: Vec::new(),
        }
    }

    /// Adds a strip of `count` rows from place `first` on, but for those with a bit in `refused`.
    #[inline(always)]
    pub fn push<S: Simd, T: Real>(
        &mut self,
        tops: &[TopTwo<S, T>],
        rows @ [_, count]: [usize; 2],
        mut refused: u128,
    ) {
        let lanes = Lanes::<T, S>::LEN;
        self.count += count;
        for (top, [first, count]) in tops.iter().zip(tiles_of(rows, lanes)) {
            for (lane, label) in top.label.as_slice()[..count].iter().enumerate() {
                if refused as u32 >> lane & 1 == 0 {
                    self.by_class[label.pattern() as usize].push(first + lane);
                }
            }
            refused >>= lanes;
        }
    }

    pub fn is_full(&self) -> bool {
        self.count >= (ROWS_PER_CLASS * self.by_class.len()).min(MAX_BLOCK_ROWS)
    }
}

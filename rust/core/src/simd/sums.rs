//! Many sums over one table of vectors: a sparse matrix product with its common parts shared.
//!
//! The plain algorithm:
//!
//! ```text
//! for each class c:
//!     sum[c] = 0
//!     for each (input, factor) that c lists: sum[c] += factor * table[input]
//! ```
//!
//! - Without factors, classes that agree on a run of columns have the same partial sum there. It is
//!   computed once, as a node, and they list the node. Runs double in length for as long as that
//!   saves additions: to about six columns in a large random code, to nearly all in one-vs-rest,
//!   and not at all in one-vs-one.
//! - Terms go into four running sums in turn, to hide the latency of an addition. Lists are padded
//!   with a slot that holds zero, so there is no loop for a remainder.
//! - Slots are checked when a list is built and stored ready scaled, so the inner loop has neither
//!   a bounds check nor a shift.
//! - [`Arithmetic`] lets the same lists add logarithms, for losses that would overflow.

use std::ops::Range;

use fearless_simd::prelude::*;
use rustc_hash::FxHashMap;

use super::lanes::{Lanes, splat};
use super::math::{ln, softplus_tail};
use crate::real::Real;

/// Terms are taken this many at a time, into as many running sums.
const GROUP: usize = 4;
/// A shared partial sum costs about this many terms, as it is also stored.
const NODE_COST: usize = 3;

/// A term is its slot times this, so that an addressing mode can scale it to the widest vector.
const SLOT_STEP: u32 = 8;

/// Sums of the slots of a table. Slot 0 holds zero, then come the inputs, then the partial sums.
#[derive(Debug, Clone)]
pub(crate) struct Sums<T> {
    inputs: usize,
    /// The two slots that each partial sum adds.
    nodes: Vec<[u32; 2]>,
    terms: Vec<[u32; GROUP]>,
    /// The factor of each term, or empty if all are 1.
    factors: Vec<[T; GROUP]>,
    /// The groups of terms of each sum.
    spans: Vec<Range<usize>>,
}

/// The slot that holds a class's sum over one run of columns.
#[derive(Clone, Copy)]
struct Part {
    run: u32,
    slot: u32,
}

/// How to add and to scale: plain numbers, or logarithms where those would overflow.
pub(crate) trait Arithmetic {
    fn zero<T: Real>() -> T;
    fn add<S: Simd, T: Real>(simd: S, a: Lanes<T, S>, b: Lanes<T, S>) -> Lanes<T, S>;
    fn add_scaled<S: Simd, T: Real>(
        simd: S,
        sum: Lanes<T, S>,
        term: Lanes<T, S>,
        factor: T,
    ) -> Lanes<T, S>;
}

pub(crate) struct Plain;

impl Arithmetic for Plain {
    fn zero<T: Real>() -> T {
        T::default()
    }
    #[inline(always)]
    fn add<S: Simd, T: Real>(_: S, a: Lanes<T, S>, b: Lanes<T, S>) -> Lanes<T, S> {
        a + b
    }
    #[inline(always)]
    fn add_scaled<S: Simd, T: Real>(
        _: S,
        sum: Lanes<T, S>,
        term: Lanes<T, S>,
        factor: T,
    ) -> Lanes<T, S> {
        term.mul_add(factor, sum)
    }
}

pub(crate) struct Logarithms;

impl Arithmetic for Logarithms {
    fn zero<T: Real>() -> T {
        -T::MAX
    }
    #[inline(always)]
    fn add<S: Simd, T: Real>(simd: S, a: Lanes<T, S>, b: Lanes<T, S>) -> Lanes<T, S> {
        a.max(b) + softplus_tail::<S, T>(simd, a - b)
    }
    #[inline(always)]
    fn add_scaled<S: Simd, T: Real>(
        simd: S,
        sum: Lanes<T, S>,
        term: Lanes<T, S>,
        factor: T,
    ) -> Lanes<T, S> {
        if factor == T::default() {
            sum
        } else {
            Self::add::<S, T>(simd, sum, term + ln::<S, T>(simd, splat(simd, factor)))
        }
    }
}

impl<T: Real> Sums<T> {
    fn empty(inputs: usize) -> Self {
        Self {
            inputs,
            nodes: Vec::new(),
            terms: Vec::new(),
            factors: Vec::new(),
            spans: Vec::new(),
        }
    }

    /// One sum for each list of inputs and their factors.
    pub fn weighted(
        inputs: usize,
        lists: impl Iterator<Item = impl Iterator<Item = (usize, f64)>>,
    ) -> Self {
        let mut sums = Self::empty(inputs);
        for list in lists {
            let (slots, factors): (Vec<u32>, Vec<T>) =
                list.map(|(input, factor)| (input as u32 + 1, T::of(factor))).unzip();
            sums.push(&slots);
            sums.factors.extend(grouped(&factors));
        }
        sums
    }

    /// One sum for each rising list of inputs, of which each run of columns has `choices`.
    pub fn shared(
        inputs: usize,
        choices: usize,
        lists: impl Iterator<Item = impl Iterator<Item = usize>>,
    ) -> Self {
        let mut sums = Self::empty(inputs);
        let leaf = |input: usize| Part { run: (input / choices) as u32, slot: input as u32 + 1 };
        let mut lists: Vec<Vec<Part>> = lists.map(|list| list.map(leaf).collect()).collect();
        while let Some(merged) = sums.merge_runs(&lists) {
            lists = merged;
        }
        for list in lists {
            sums.push(&list.iter().map(|part| part.slot).collect::<Vec<_>>());
        }
        sums
    }

    /// Joins neighbouring runs in pairs, unless the new nodes would cost more than they save.
    fn merge_runs(&mut self, lists: &[Vec<Part>]) -> Option<Vec<Vec<Part>>> {
        let old_nodes = self.nodes.len();
        let mut saved = 0;
        let mut slot_of_pair = FxHashMap::default();
        let mut merge = |parts: &[Part]| {
            let run = parts[0].run / 2;
            let &[left, right] = parts else { return Part { run, slot: parts[0].slot } };
            saved += 1;
            let node = [left.slot, right.slot];
            let slot = *slot_of_pair.entry(node).or_insert_with(|| {
                self.nodes.push(node);
                (self.inputs + self.nodes.len()) as u32
            });
            Part { run, slot }
        };
        let neighbours = |a: &Part, b: &Part| a.run / 2 == b.run / 2;
        let merged =
            lists.iter().map(|list| list.chunk_by(neighbours).map(&mut merge).collect()).collect();
        if saved <= NODE_COST * (self.nodes.len() - old_nodes) {
            self.nodes.truncate(old_nodes);
            return None;
        }
        Some(merged)
    }

    fn push(&mut self, slots: &[u32]) {
        let in_range = |&slot: &u32| (slot as usize) < self.slots() && slot <= u32::MAX / SLOT_STEP;
        assert!(slots.iter().all(in_range));
        let start = self.terms.len();
        self.terms.extend(grouped(slots).map(|group| group.map(|slot| SLOT_STEP * slot)));
        self.spans.push(start..self.terms.len());
    }

    /// The slots that a table needs.
    pub fn slots(&self) -> usize {
        1 + self.inputs + self.nodes.len()
    }

    /// The part of a table that the caller fills.
    pub fn inputs<'t, V>(&self, table: &'t mut [V]) -> &'t mut [V] {
        &mut table[1..=self.inputs]
    }

    /// The vector operations of one evaluation.
    pub fn work(&self) -> usize {
        NODE_COST * self.nodes.len() + GROUP * self.terms.len()
    }

    #[inline(always)]
    pub fn evaluate<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        table: &mut [Lanes<T, S>],
        sums: &mut [Lanes<T, S>],
    ) {
        let zero = splat(simd, A::zero::<T>());
        table[0] = zero;
        for (slot, &[left, right]) in (1 + self.inputs..).zip(&self.nodes) {
            table[slot] = A::add::<S, T>(simd, table[left as usize], table[right as usize]);
        }
        let table = &table[..self.slots()];
        let step = size_of::<Lanes<T, S>>() / SLOT_STEP as usize;
        // SAFETY: `push` checked that each term is a slot times SLOT_STEP, and the table has all
        // slots. Without bounds checks and shifts, decoding takes a seventh less time.
        let at = |term: u32| unsafe { *table.as_ptr().byte_add(term as usize * step) };
        for (sum, span) in sums.iter_mut().zip(&self.spans) {
            let mut running = [zero; GROUP];
            let terms = &self.terms[span.clone()];
            if self.factors.is_empty() {
                for slots in terms {
                    for (running, &slot) in running.iter_mut().zip(slots) {
                        *running = A::add::<S, T>(simd, *running, at(slot));
                    }
                }
            } else {
                for (slots, factors) in terms.iter().zip(&self.factors[span.clone()]) {
                    for ((running, &slot), &factor) in running.iter_mut().zip(slots).zip(factors) {
                        *running = A::add_scaled::<S, T>(simd, *running, at(slot), factor);
                    }
                }
            }
            let [a, b, c, d] = running;
            *sum = A::add::<S, T>(simd, A::add::<S, T>(simd, a, b), A::add::<S, T>(simd, c, d));
        }
    }
}

/// The inputs that a code word picks, when each column has two: its +1 side and then its -1 side.
pub(crate) fn signed_inputs(signs: impl Iterator<Item = i8>) -> impl Iterator<Item = usize> {
    let nonzero = signs.enumerate().filter(|&(_, sign)| sign != 0);
    nonzero.map(|(column, sign)| 2 * column + usize::from(sign < 0))
}

/// Whole groups, the last padded with zeros.
fn grouped<T: Copy + Default>(items: &[T]) -> impl Iterator<Item = [T; GROUP]> {
    items
        .chunks(GROUP)
        .map(|group| std::array::from_fn(|place| group.get(place).copied().unwrap_or_default()))
}

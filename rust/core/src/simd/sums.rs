//! Many sums over one table of vectors: a sparse matrix product with its common parts shared.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rustc_hash::FxHashMap;

use crate::real::Real;
use crate::simd::lanes::{Lanes, ln, softplus_tail, splat};

/// Terms are taken this many at a time, into as many running sums, to hide an addition's latency.
const GROUP: usize = 4;
/// A shared partial sum costs about this many terms, as it is also stored.
const NODE_COST: usize = 3;

/// A term is its slot times this, so that an addressing mode can scale it to the widest vector.
const SPREAD: u32 = 8;

/// Sums of the slots of a table. Slot 0 holds zero, then come the inputs, then the partial sums.
#[derive(Debug, Clone)]
pub(crate) struct Sums<T> {
    inputs: usize,
    nodes: Vec<[u32; 2]>,
    terms: Vec<[u32; GROUP]>,
    /// The factor of each term, or empty if all are 1.
    factors: Vec<[T; GROUP]>,
    spans: Vec<Range<usize>>,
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
    ///
    /// Classes often agree on a run of columns, and then share its partial sum. Runs double in
    /// length for as long as that saves additions: to about six columns in a large random code, to
    /// nearly all in one-vs-rest, and not at all in one-vs-one.
    pub fn shared(
        inputs: usize,
        choices: usize,
        lists: impl Iterator<Item = impl Iterator<Item = usize>>,
    ) -> Self {
        let mut sums = Self::empty(inputs);
        // Each term as its run of columns and its slot.
        let mut lists: Vec<Vec<(u32, u32)>> = lists
            .map(|list| list.map(|input| ((input / choices) as u32, input as u32 + 1)).collect())
            .collect();
        loop {
            let (known, mut saved) = (sums.nodes.len(), 0);
            let mut slot_of_pair = FxHashMap::default();
            let mut merge = |run: &[(u32, u32)]| match *run {
                [(_, left), (place, right)] => {
                    saved += 1;
                    let slot = slot_of_pair.entry([left, right]).or_insert_with(|| {
                        sums.nodes.push([left, right]);
                        (inputs + sums.nodes.len()) as u32
                    });
                    (place / 2, *slot)
                }
                _ => (run[0].0 / 2, run[0].1),
            };
            let merged = lists
                .iter()
                .map(|list| list.chunk_by(|a, b| a.0 / 2 == b.0 / 2).map(&mut merge).collect())
                .collect();
            if saved <= NODE_COST * (sums.nodes.len() - known) {
                sums.nodes.truncate(known);
                break;
            }
            lists = merged;
        }
        for list in lists {
            sums.push(&list.iter().map(|&(_, slot)| slot).collect::<Vec<_>>());
        }
        sums
    }

    fn push(&mut self, slots: &[u32]) {
        assert!(
            slots.iter().all(|&slot| (slot as usize) < self.slots() && slot <= u32::MAX / SPREAD)
        );
        let start = self.terms.len();
        self.terms.extend(grouped(slots).map(|group| group.map(|slot| SPREAD * slot)));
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

    #[simd]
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
        let step = size_of::<Lanes<T, S>>() / SPREAD as usize;
        // SAFETY: `push` checked that each term is a slot times SPREAD, and the table has all slots.
        // Without bounds checks and shifts, decoding takes a seventh less time.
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

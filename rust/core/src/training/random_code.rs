//! Random codes whose closest two rows are far apart.
//!
//! Two rows are as far apart as the columns where they hold opposite signs. The plain algorithm
//! draws many codes and keeps the one whose least distance is greatest.
//!
//! - Draws alone improve very slowly, so the best one starts a local search. Each row in turn makes
//!   the change that moves it farthest from its neighbours.
//! - Most single changes leave the least distance as it is, which gives a search nothing to follow.
//!   It lowers the sum of `NEIGHBOUR_BASE^-distance` instead, in which the nearest rows count most.
//! - Filling zeros always adds distance, so each row is held to the mean number of signs.
//! - Rows are also kept as bit sets, which makes a distance a population count for 64 columns.
//! - The effort is counted in entries compared, not in time, so a seed gives the same code on any
//!   machine.

use std::cmp::Ordering;

use fastrand::Rng;
use rustc_hash::FxHashSet;

use crate::code::Code;
use crate::compute::Compute;
use crate::error::{Error, Result, expect_all};
use crate::matrix::Matrix;

/// The search's effort, in entries compared.
const EFFORT: usize = 3_000_000_000;
/// A neighbour one step nearer counts this much more.
const NEIGHBOUR_BASE: f32 = 3.0;
/// Neighbours this much farther than the nearest hardly count, and are skipped.
const MAX_EXCESS: u32 = 6;
/// The rows or columns between chances to be interrupted.
const STEPS_PER_POLL: usize = 16;

/// A random code with about the share `zeros` of zeros, the same for the same `seed`.
///
/// No column is one-sided, repeated or the mirror of another, so `columns` must not exceed the
/// number of such columns.
pub fn random_code(
    classes: usize,
    columns: usize,
    zeros: f64,
    seed: u64,
    compute: Compute,
) -> Result<Code> {
    Code::check_shape([classes, columns])?;
    expect_all("zeros", &[zeros], "at least 0 and below 1", |share| (0.0..1.0).contains(&share))?;
    let available = distinct_columns(classes, zeros > 0.0);
    let requirement = "at most the number of distinct columns";
    expect_all("n_columns", &[columns as f64], requirement, |asked| asked <= available)?;

    let mut rng = Rng::with_seed(seed);
    // Small codes have little room for moves, so they rely on many draws and fresh starts.
    let sweep = (classes + 40).pow(2) * (columns + 40);
    let starts = (EFFORT / 1000 / sweep).clamp(1, 40);
    let draws = (EFFORT / 100 / starts / sweep).clamp(1, 100);
    let sweeps = (EFFORT / starts / sweep).clamp(1, 60);
    let mut best: Option<(u32, Vec<i8>)> = None;
    for _ in 0..starts {
        let (mut candidate, signs) =
            best_draw([classes, columns], zeros, draws, &mut rng, compute)?;
        for round in 0..=sweeps {
            let distance = candidate.least_distance(compute)?;
            if best.as_ref().is_none_or(|(record, _)| distance > *record) {
                best = Some((distance, candidate.signs.clone()));
            }
            if round < sweeps {
                for row in 0..classes {
                    poll_at(row, compute)?;
                    candidate.improve(row, signs, &mut rng);
                }
            }
        }
    }
    match best {
        Some((1.., signs)) => Code::new(Matrix::row_major(&signs, columns)?),
        _ => Err(Error::CodeTooShort { classes, columns }),
    }
}

/// Gives a chance to interrupt at some steps of a loop. At every step it would slow small codes.
fn poll_at(step: usize, compute: Compute) -> Result<()> {
    if step.is_multiple_of(STEPS_PER_POLL) { compute.poll() } else { Ok(()) }
}

/// How many columns have both sides, counting a column and its mirror once.
fn distinct_columns(classes: usize, with_zeros: bool) -> f64 {
    let all = |symbols: f64| symbols.powi(classes.min(64) as i32);
    if with_zeros { (all(3.0) + 1.0) / 2.0 - all(2.0) } else { all(2.0) / 2.0 - 1.0 }
}

/// The best of some draws, and the mean number of signs in a row over all of them. The best draw's
/// own number would be too high, since it owes its lead partly to having few zeros.
fn best_draw(
    [classes, columns]: [usize; 2],
    zeros: f64,
    draws: usize,
    rng: &mut Rng,
    compute: Compute,
) -> Result<(Candidate, usize)> {
    let mut signs = 0;
    let mut best: Option<(u32, Candidate)> = None;
    for _ in 0..draws {
        let candidate = Candidate::draw(classes, columns, zeros, rng, compute)?;
        signs += count_signs(&candidate.signs);
        let distance = if draws > 1 { candidate.least_distance(compute)? } else { 0 };
        if best.as_ref().is_none_or(|(record, _)| distance >= *record) {
            best = Some((distance, candidate));
        }
    }
    let (_, candidate) = best.expect("draws > 0");
    Ok((candidate, signs.div_ceil(draws * classes)))
}

fn count_signs(entries: &[i8]) -> usize {
    entries.iter().filter(|&&sign| sign != 0).count()
}

/// Random entries. Later attempts are steered towards columns that can still be used.
fn draw_column(classes: usize, zeros: f64, attempt: usize, rng: &mut Rng) -> Vec<i8> {
    // A third of zeros reaches every column soonest, once the likely ones are taken.
    let zeros = if zeros > 0.0 && attempt > 50 { 1.0 / 3.0 } else { zeros };
    let mut entry = || if rng.f64() < zeros { 0 } else { 2 * i8::from(rng.bool()) - 1 };
    let mut signs: Vec<i8> = (0..classes).map(|_| entry()).collect();
    for side in [1, -1] {
        if attempt > 10 && !signs.contains(&side) {
            signs[rng.usize(..classes)] = side;
        }
    }
    signs
}

/// A new sign for one entry of a row, and how far it lowers the sum that the search minimizes.
#[derive(Clone, Copy)]
struct Change {
    column: usize,
    sign: i8,
    gain: f32,
}

/// The weight of a row's neighbours on each side of each column.
struct Neighbours {
    plus: Vec<f32>,
    minus: Vec<f32>,
    least_distance: u32,
}

impl Neighbours {
    fn opposed_to(&self, column: usize, sign: i8) -> f32 {
        match sign {
            1 => self.minus[column],
            -1 => self.plus[column],
            _ => 0.0,
        }
    }

    /// The best of the changes that `new_sign` proposes, given each column and its old sign.
    fn best_change(&self, word: &[i8], new_sign: impl Fn(usize, i8) -> i8) -> Option<Change> {
        let change = |(column, &old): (usize, &i8)| {
            let sign = new_sign(column, old);
            // A step away from a neighbour gains less than a step towards it loses.
            let gain =
                self.opposed_to(column, sign) - NEIGHBOUR_BASE * self.opposed_to(column, old);
            (sign != old).then_some(Change { column, sign, gain })
        };
        word.iter().enumerate().filter_map(change).max_by(|a, b| a.gain.total_cmp(&b.gain))
    }
}

/// A code during the search.
struct Candidate {
    classes: usize,
    columns: usize,
    signs: Vec<i8>,
    /// For each row and each 64 columns, the bits of its +1 entries and of its -1 entries.
    bits: Vec<[u64; 2]>,
    /// The columns in use, each signed so that its first nonzero entry is +1.
    used: FxHashSet<Vec<i8>>,
}

/// A column without its overall sign, or `None` if it is one-sided.
fn canonical(column: impl Iterator<Item = i8>) -> Option<Vec<i8>> {
    let mut column: Vec<i8> = column.collect();
    let first = *column.iter().find(|&&sign| sign != 0)?;
    column.iter_mut().for_each(|sign| *sign *= first);
    column.contains(&-1).then_some(column)
}

impl Candidate {
    fn draw(
        classes: usize,
        columns: usize,
        zeros: f64,
        rng: &mut Rng,
        compute: Compute,
    ) -> Result<Self> {
        let mut candidate = Self {
            classes,
            columns,
            signs: vec![0; classes * columns],
            bits: vec![[0; 2]; classes * columns.div_ceil(64)],
            used: FxHashSet::default(),
        };
        for column in 0..columns {
            poll_at(column, compute)?;
            for attempt in 0.. {
                let signs = draw_column(classes, zeros, attempt, rng);
                if canonical(signs.iter().copied()).is_some_and(|key| candidate.used.insert(key)) {
                    signs
                        .iter()
                        .enumerate()
                        .for_each(|(row, &sign)| candidate.set(row, column, sign));
                    break;
                }
            }
        }
        Ok(candidate)
    }

    fn set(&mut self, row: usize, column: usize, sign: i8) {
        self.signs[row * self.columns + column] = sign;
        let sides = &mut self.bits[row * self.columns.div_ceil(64) + column / 64];
        let place = column % 64;
        for (side, holds) in sides.iter_mut().zip([sign > 0, sign < 0]) {
            *side &= !(1 << place);
            *side |= u64::from(holds) << place;
        }
    }

    fn word(&self, row: usize) -> &[i8] {
        &self.signs[row * self.columns..][..self.columns]
    }

    /// The distances from `row` to the rows from `first` on.
    fn distances(&self, row: usize, first: usize) -> impl Iterator<Item = u32> {
        let words = self.columns.div_ceil(64);
        let own = &self.bits[row * words..][..words];
        self.bits[first * words..].chunks_exact(words).map(move |other| {
            own.iter().zip(other).map(|(a, b)| (a[0] & b[1] | a[1] & b[0]).count_ones()).sum()
        })
    }

    fn least_distance(&self, compute: Compute) -> Result<u32> {
        let mut least = None;
        for row in 0..self.classes {
            poll_at(row, compute)?;
            least = self.distances(row, row + 1).chain(least).min();
        }
        Ok(least.unwrap_or(0))
    }

    /// Rewrites one entry unless that leaves its column one-sided or repeated.
    fn try_set(&mut self, row: usize, column: usize, sign: i8) -> bool {
        let entries = self.signs[column..].iter().step_by(self.columns).copied();
        let changed =
            entries.clone().enumerate().map(|(other, old)| if other == row { sign } else { old });
        let Some((old, new)) = canonical(entries).zip(canonical(changed)) else { return false };
        let fresh = self.used.insert(new);
        if fresh {
            self.used.remove(&old);
            self.set(row, column, sign);
        }
        fresh
    }

    fn neighbours(&self, row: usize, rng: &mut Rng) -> Neighbours {
        let mut distances: Vec<u32> = self.distances(row, 0).collect();
        distances[row] = u32::MAX;
        let least_distance = distances.iter().copied().min().unwrap_or(0);
        let mut plus = vec![0.0; self.columns];
        let mut minus = vec![0.0; self.columns];
        for (other, &distance) in distances.iter().enumerate() {
            let excess = distance - least_distance;
            if excess > MAX_EXCESS {
                continue;
            }
            // The jitter breaks ties, and lets the search leave a plateau.
            let weight = NEIGHBOUR_BASE.powi(-(excess as i32)) * (1.0 + 0.3 * rng.f32());
            for ((plus, minus), &sign) in plus.iter_mut().zip(&mut minus).zip(self.word(other)) {
                *plus += f32::from(sign.max(0)) * weight;
                *minus += f32::from(-sign.min(0)) * weight;
            }
        }
        Neighbours { plus, minus, least_distance }
    }

    /// Moves `row` away from its nearest neighbours, and towards holding `target` signs.
    fn improve(&mut self, row: usize, target: usize, rng: &mut Rng) {
        let neighbours = self.neighbours(row, rng);
        let word = self.word(row);
        let flip = neighbours.best_change(word, |_, old| -old);
        let clear = neighbours.best_change(word, |_, _| 0);
        let fill = neighbours.best_change(word, |column, old| match old {
            0 if neighbours.minus[column] > neighbours.plus[column] => 1,
            0 => -1,
            _ => old,
        });
        let gain = |change: Option<Change>| change.map_or(f32::MIN, |change| change.gain);
        let changes = match count_signs(word).cmp(&target) {
            Ordering::Less => [fill, None],
            Ordering::Greater => [clear, None],
            Ordering::Equal if gain(fill) + gain(clear) > gain(flip).max(0.0) => [fill, clear],
            // Rows that cannot be told apart must move, even for the worse.
            Ordering::Equal if gain(flip) > 0.0 || neighbours.least_distance == 0 => [flip, None],
            Ordering::Equal => [None, None],
        };
        for Change { column, sign, .. } in changes.into_iter().flatten() {
            if !self.try_set(row, column, sign) {
                break;
            }
        }
    }
}

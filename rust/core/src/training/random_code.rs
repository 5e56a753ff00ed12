//! Random codes whose closest two rows are far apart.
//!
//! Two rows are as far apart as the columns where they hold opposite signs. The search draws
//! codes, keeps the best, and then moves each row in turn away from its nearest neighbours.

use fastrand::Rng;
use rustc_hash::FxHashSet;

use crate::code::Code;
use crate::error::{Error, Result, expect_all};
use crate::matrix::Matrix;

/// The search's effort, in entries compared.
const EFFORT: usize = 3_000_000_000;
/// A neighbour one step nearer counts this much more.
const PULL: f32 = 3.0;
/// Neighbours this much farther than the nearest hardly count, and are skipped.
const HORIZON: u32 = 6;

/// A random code with about the share `zeros` of zeros, the same for the same `seed`.
///
/// No column is one-sided, repeated or the mirror of another, so `columns` must not exceed the
/// number of such columns.
pub fn random_code(classes: usize, columns: usize, zeros: f64, seed: u64) -> Result<Code> {
    Code::check_shape([classes, columns])?;
    expect_all("zeros", &[zeros], "at least 0 and below 1", |share| (0.0..1.0).contains(&share))?;
    let splits = |sides: f64| sides.powi(classes.min(64) as i32);
    let available =
        if zeros > 0.0 { (splits(3.0) + 1.0) / 2.0 - splits(2.0) } else { splits(2.0) / 2.0 - 1.0 };
    expect_all(
        "n_columns",
        &[columns as f64],
        "at most the number of distinct columns",
        |asked| asked <= available,
    )?;

    let mut rng = Rng::with_seed(seed);
    // Small codes have little room for moves, so they rely on many draws and fresh starts.
    let sweep = (classes + 40).pow(2) * (columns + 40);
    let starts = (EFFORT / 1000 / sweep).clamp(1, 40);
    let draws = (EFFORT / 100 / starts / sweep).clamp(1, 100);
    let sweeps = (EFFORT / starts / sweep).clamp(1, 60);
    let mut best: Option<(u32, Vec<i8>)> = None;
    for _ in 0..starts {
        let mut held = 0;
        let drawn = (0..draws).map(|_| Draft::draw(classes, columns, zeros, &mut rng));
        let mut draft = drawn
            .inspect(|draft| held += draft.signs.iter().filter(|&&sign| sign != 0).count())
            .max_by_key(|draft| if draws > 1 { draft.least_distance() } else { 0 })
            .expect("draws > 0");
        // The mean over all draws: the best one owes its lead partly to having few zeros.
        let signs = held.div_ceil(draws * classes);
        for round in 0..=sweeps {
            let distance = draft.least_distance();
            if best.as_ref().is_none_or(|(record, _)| distance > *record) {
                best = Some((distance, draft.signs.clone()));
            }
            if round < sweeps {
                (0..classes).for_each(|row| draft.improve(row, signs, &mut rng));
            }
        }
    }
    match best {
        Some((1.., signs)) => Code::new(Matrix::row_major(&signs, columns)?),
        _ => Err(Error::CodeTooShort { classes, columns }),
    }
}

struct Draft {
    classes: usize,
    columns: usize,
    signs: Vec<i8>,
    /// For each row and each 64 columns, the bits of its +1 entries and of its -1 entries.
    bits: Vec<[u64; 2]>,
    /// The columns in use, each signed so that its first nonzero entry is +1.
    used: FxHashSet<Vec<i8>>,
}

/// A column without its overall sign, or `None` if it is one-sided.
fn split(column: impl Iterator<Item = i8>) -> Option<Vec<i8>> {
    let mut column: Vec<i8> = column.collect();
    let first = *column.iter().find(|&&sign| sign != 0)?;
    column.iter_mut().for_each(|sign| *sign *= first);
    column.contains(&-1).then_some(column)
}

impl Draft {
    fn draw(classes: usize, columns: usize, zeros: f64, rng: &mut Rng) -> Self {
        let mut draft = Self {
            classes,
            columns,
            signs: vec![0; classes * columns],
            bits: vec![[0; 2]; classes * columns.div_ceil(64)],
            used: FxHashSet::default(),
        };
        for column in 0..columns {
            for attempt in 0.. {
                // A third of zeros reaches every column soonest, once the likely ones are taken.
                let zeros = if zeros > 0.0 && attempt > 50 { 1.0 / 3.0 } else { zeros };
                let mut entry = || {
                    if rng.f64() < zeros {
                        0
                    } else if rng.bool() {
                        1
                    } else {
                        -1
                    }
                };
                let mut signs: Vec<i8> = (0..classes).map(|_| entry()).collect();
                for side in [1, -1] {
                    if attempt > 10 && !signs.contains(&side) {
                        signs[rng.usize(..classes)] = side;
                    }
                }
                if split(signs.iter().copied()).is_some_and(|split| draft.used.insert(split)) {
                    signs.iter().enumerate().for_each(|(row, &sign)| draft.set(row, column, sign));
                    break;
                }
            }
        }
        draft
    }

    fn set(&mut self, row: usize, column: usize, sign: i8) {
        self.signs[row * self.columns + column] = sign;
        let sides = &mut self.bits[row * self.columns.div_ceil(64) + column / 64];
        for (side, holds) in sides.iter_mut().zip([sign > 0, sign < 0]) {
            *side = *side & !(1 << (column % 64)) | u64::from(holds) << (column % 64);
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

    fn least_distance(&self) -> u32 {
        (0..self.classes).flat_map(|row| self.distances(row, row + 1)).min().unwrap_or(0)
    }

    /// Rewrites one entry unless that leaves its column one-sided or repeated.
    fn rewrite(&mut self, row: usize, column: usize, sign: i8) -> bool {
        let entries = self.signs[column..].iter().step_by(self.columns).copied();
        let changed =
            entries.clone().enumerate().map(|(other, old)| if other == row { sign } else { old });
        let Some((old, new)) = split(entries).zip(split(changed)) else { return false };
        let fresh = self.used.insert(new);
        if fresh {
            self.used.remove(&old);
            self.set(row, column, sign);
        }
        fresh
    }

    /// Moves `row` away from its nearest neighbours, and towards holding `target` signs.
    fn improve(&mut self, row: usize, target: usize, rng: &mut Rng) {
        let mut distances: Vec<u32> = self.distances(row, 0).collect();
        distances[row] = u32::MAX;
        let nearest = distances.iter().copied().min().unwrap_or(0);
        // The weight of the neighbours on each side of each column.
        let (mut plus, mut minus) = (vec![0.0f32; self.columns], vec![0.0f32; self.columns]);
        for (other, &distance) in distances.iter().enumerate() {
            if distance - nearest <= HORIZON {
                // The jitter breaks ties, and lets the search leave a plateau.
                let weight = PULL.powi(-((distance - nearest) as i32)) * (1.0 + 0.3 * rng.f32());
                for ((plus, minus), &sign) in plus.iter_mut().zip(&mut minus).zip(self.word(other))
                {
                    *plus += f32::from(sign.max(0)) * weight;
                    *minus += f32::from(-sign.min(0)) * weight;
                }
            }
        }
        let opposed = |column: usize, sign: i8| match sign {
            1 => minus[column],
            -1 => plus[column],
            _ => 0.0,
        };
        // How the sum of PULL^-distance falls with a change: parting gains less than meeting loses.
        let gain =
            |column: usize, old: i8, new: i8| opposed(column, new) - PULL * opposed(column, old);
        let word = self.word(row).to_vec();
        let best = |new: &dyn Fn(usize, i8) -> i8| {
            let changes =
                word.iter().enumerate().map(|(column, &old)| (column, old, new(column, old)));
            let gains = changes
                .filter(|(_, old, new)| old != new)
                .map(|(column, old, new)| (gain(column, old, new), column, new));
            gains.max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let flip = best(&|_, old| -old);
        let clear = best(&|_, _| 0);
        let fill = best(&|column, old| {
            if old != 0 {
                old
            } else if minus[column] > plus[column] {
                1
            } else {
                -1
            }
        });
        let held = word.iter().filter(|&&sign| sign != 0).count();
        let gained = |change: Option<(f32, usize, i8)>| change.map_or(f32::MIN, |(gain, ..)| gain);
        let changes = if held < target {
            [fill, None]
        } else if held > target {
            [clear, None]
        } else if gained(fill) + gained(clear) > gained(flip).max(0.0) {
            [fill, clear]
        } else {
            // Rows that cannot be told apart must move, even for the worse.
            [flip.filter(|&(gain, ..)| gain > 0.0 || nearest == 0), None]
        };
        for (_, column, sign) in changes.into_iter().flatten() {
            if !self.rewrite(row, column, sign) {
                break;
            }
        }
    }
}

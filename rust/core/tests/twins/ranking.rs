use std::sync::Arc;

use demur_core::*;
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{self, Layouts, config, levels, narrowed, quarters, transposed};
use crate::naive::{naive_losses, nonzero, ranked};

/// Scored rows. Every score is also exact in `f32`, and every weight is whole.
struct Rows {
    scores: Vec<f64>,
    positive: Vec<bool>,
    weights: Option<Vec<f64>>,
}

impl Rows {
    /// Few rows, or enough to be counted in buckets.
    fn draw(seed: u64, many: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let rows = if many { rng.usize(2048..20_000) } else { rng.usize(2..40) };
        Self::draw_as_many(rng, rows)
    }

    fn draw_as_many(mut rng: Rng, rows: usize) -> Self {
        let shape = rng.u8(..6);
        let gap = [-0.3, 0.0, 0.3, 1.0, 4.0][rng.usize(..5)];
        let share = 0.05 + 0.9 * rng.f64();
        let positive: Vec<bool> =
            (0..rows).map(|row| row == 0 || (row > 1 && rng.f64() < share)).collect();
        let mut score = |positive: bool| {
            let x = rng.f64() + rng.f64() - 1.0 + gap * (f64::from(positive) - 0.5);
            let shaped = match shape {
                0 => x,
                1 => (x * 3.0).round(),
                2 => (x * 300.0).round(),
                3 => 1.0 / (1.0 + (-30.0 * x).exp()),
                4 => x.powi(21),
                _ => 1.0 + x * 1e-5,
            };
            f64::from(shaped as f32)
        };
        let scores = positive.iter().map(|&positive| score(positive)).collect();
        let weights = rng
            .bool()
            .then(|| (0..rows).map(|row| f64::from(rng.u8(u8::from(row < 2)..4))).collect());
        Self { scores, positive, weights }
    }

    /// The distinct scores, and the negative and positive weight below each and below infinity.
    fn cuts(&self) -> (Vec<f64>, Vec<[i64; 2]>) {
        let weight = |row: usize| self.weights.as_ref().map_or(1, |weights| weights[row] as i64);
        let mut scores = vec![];
        let mut below = vec![[0; 2]];
        for row in ranked(&self.scores).into_iter().filter(|&row| weight(row) > 0) {
            if scores.last() != Some(&self.scores[row]) {
                scores.push(self.scores[row]);
                below.push(below[below.len() - 1]);
            }
            below.last_mut().unwrap()[usize::from(self.positive[row])] += weight(row);
        }
        (scores, below)
    }

    fn labels(&self) -> Vec<i64> {
        self.positive.iter().map(|&positive| positive.into()).collect()
    }
}

/// False negatives, false positives, and the positives and negatives that abstain.
fn outcome(below: &[[i64; 2]], lower: usize, upper: usize) -> [i64; 4] {
    [
        below[lower][1],
        below[below.len() - 1][0] - below[upper][0],
        below[upper][1] - below[lower][1],
        below[upper][0] - below[lower][0],
    ]
}

fn outcome_of_band((scores, below): &(Vec<f64>, Vec<[i64; 2]>), [low, high]: Band) -> [i64; 4] {
    assert!(low <= high || low == high.next_up());
    outcome(
        below,
        scores.partition_point(|&score| score < low),
        scores.partition_point(|&score| score <= high),
    )
}

/// Gift wrapping: from each vertex, the farthest point of least slope.
fn wrap(points: &[[i64; 2]]) -> Vec<usize> {
    let mut hull = vec![0];
    while let Some(&from) = hull.last().filter(|&&from| from + 1 < points.len()) {
        let step = |to: usize| [points[to][0] - points[from][0], points[to][1] - points[from][1]];
        hull.extend(
            (from + 1..points.len()).reduce(|a, b| {
                if step(b)[1] * step(a)[0] <= step(a)[1] * step(b)[0] { b } else { a }
            }),
        );
    }
    hull
}

fn two_classes() -> Code {
    Code::new(Matrix::row_major(&[-1, 1], 1).unwrap()).unwrap()
}

/// Threads count and copy their own shares only where each gets some hundred thousand rows.
#[test]
fn threads_that_share_one_column_change_no_result() {
    for seed in 0..10 {
        let rows = Rows::draw_as_many(Rng::with_seed(seed), 470_001);
        let (labels, code, weights) = (rows.labels(), two_classes(), rows.weights.as_deref());
        let column = Matrix::row_major(&rows.scores, 1).unwrap();
        let costs = [[6.0, 3.0, 1.0, 1.0].into()];
        let [alone, shared] = [1, 3].map(|threads| {
            let compute = Compute::new(Some(threads));
            (
                roc_hull(&rows.positive, &rows.scores, weights, compute).unwrap(),
                error_reject_curve(&rows.positive, &rows.scores, weights, compute).unwrap(),
                cost_bands(&labels, column, &code, &costs, weights, compute).unwrap(),
                rate_bands(&labels, column, &code, &[0.0, 0.1, 0.7], weights, compute).unwrap(),
            )
        });
        assert!(alone == shared, "seed {seed}");
        assert!(alone.1.thresholds.split_last().unwrap().1 == rows.cuts().0, "seed {seed}");
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn roc_hull_matches_gift_wrapping(seed: u64, many: bool) {
        let rows = Rows::draw(seed, many);
        let (scores, below) = rows.cuts();
        let total = below[scores.len()];
        let vertices = wrap(&below);
        let rates = |side: usize| -> Vec<f64> {
            vertices
                .iter()
                .rev()
                .map(|&cut| (total[side] - below[cut][side]) as f64 / total[side] as f64)
                .collect()
        };
        let thresholds: Vec<f64> = vertices
            .iter()
            .rev()
            .map(|&cut| scores.get(cut).copied().unwrap_or(f64::INFINITY))
            .collect();
        for compute in levels() {
            let hull =
                roc_hull(&rows.positive, &rows.scores, rows.weights.as_deref(), compute).unwrap();
            prop_assert_eq!(
                (&hull.fpr, &hull.tpr, &hull.thresholds),
                (&rates(0), &rates(1), &thresholds)
            );
            prop_assert_eq!(
                hull,
                roc_hull(
                    &rows.positive,
                    &narrowed::<f32>(&rows.scores),
                    rows.weights.as_deref(),
                    compute
                )
                .unwrap()
            );
        }
    }

    #[test]
    fn curves_count_every_threshold(seed: u64, many: bool) {
        let rows = Rows::draw(seed, many);
        let (mut scores, below) = rows.cuts();
        let [wrong, right] = below[scores.len()];
        scores.push(f64::INFINITY);
        let shares = |part: &dyn Fn([i64; 2]) -> [i64; 2]| -> Vec<f64> {
            below.iter().map(|&cut| part(cut)[0] as f64 / part(cut)[1] as f64).collect()
        };
        let mut risk = shares(&|[w, r]| [wrong - w, wrong + right - w - r]);
        risk[scores.len() - 1] = risk[scores.len() - 2];
        let expected = Curve {
            reject: shares(&|[w, r]| [w + r, wrong + right]),
            error: shares(&|[w, _]| [wrong - w, wrong + right]),
            risk,
            thresholds: scores,
        };
        for compute in levels() {
            prop_assert_eq!(
                &error_reject_curve(&rows.positive, &rows.scores, rows.weights.as_deref(), compute)
                    .unwrap(),
                &expected
            );
            prop_assert_eq!(
                &error_reject_curve(
                    &rows.positive,
                    &narrowed::<f32>(&rows.scores),
                    rows.weights.as_deref(),
                    compute
                )
                .unwrap(),
                &expected
            );
        }
        let hull = error_reject_hull(
            &[[&expected.reject, &expected.error, &expected.thresholds]],
            Compute::default(),
        )
        .unwrap();
        prop_assert_eq!(
            hull.thresholds,
            wrap(&below).iter().map(|&cut| expected.thresholds[cut]).collect::<Vec<_>>()
        );
    }

    #[test]
    fn cost_bands_are_cheapest_and_then_narrowest(
        seed: u64,
        many: bool,
        errors in [1..8i64, 1..8i64],
        rejects in [0..4i64, 0..4i64],
    ) {
        let rows = Rows::draw(seed, many);
        let cuts = rows.cuts();
        let prices = [errors[0], errors[1], rejects[0], rejects[1]];
        let merit = |counts: [i64; 4]| {
            (
                counts.iter().zip(prices).map(|(count, price)| count * price).sum::<i64>(),
                counts[2] + counts[3],
            )
        };
        // The cost is a sum of a part for each cut, so the best lower cut so far stays the best.
        let mut lower = 0;
        let mut best = (i64::MAX, 0);
        for upper in 0..cuts.1.len() {
            let lowers = if many { vec![lower, upper] } else { (0..=upper).collect() };
            lower = lowers
                .into_iter()
                .min_by_key(|&lower| merit(outcome(&cuts.1, lower, upper)))
                .unwrap();
            best = best.min(merit(outcome(&cuts.1, lower, upper)));
        }
        let costs = [Costs::from(prices.map(|price| price as f64))];
        let scores = narrowed::<f32>(&rows.scores);
        for compute in levels() {
            let bands = cost_bands(
                &rows.labels(),
                Matrix::row_major(&scores, 1).unwrap(),
                &two_classes(),
                &costs,
                rows.weights.as_deref(),
                compute,
            )
            .unwrap();
            prop_assert_eq!(merit(outcome_of_band(&cuts, bands[0])), best);
        }
    }

    /// An end's prices are what moving it past one row of each side changes in the total cost.
    #[test]
    fn tangents_are_the_prices_at_each_end(
        errors in [1..8i32, 1..8i32],
        rejects in [0..4i32, 0..4i32],
        exponent in -900..900i32,
    ) {
        let [missed, false_alarm] = errors;
        let [positive, negative] = rejects;
        // Abstaining pays if it beats both answers at some share of positive rows.
        let pays = (0..=1000).any(|share| {
            let abstaining = share * positive + (1000 - share) * negative;
            abstaining < (share * missed).min((1000 - share) * false_alarm)
        });
        let expected = match pays {
            true => vec![[false_alarm - negative, positive], [negative, missed - positive]],
            false => vec![[false_alarm, missed]],
        };
        let scaled = |price: i32| f64::from(price) * 2f64.powi(exponent);
        let found = band_tangents([missed, false_alarm, positive, negative].map(scaled).into());
        let found = found.unwrap().into_iter().map(|end| [end.false_positive, end.false_negative]);
        prop_assert!(found.eq(expected.iter().map(|prices| prices.map(scaled))));
    }

    #[test]
    fn rate_bands_have_fewest_errors_and_then_abstentions(
        seed: u64,
        many: bool,
        percents in [0..1i64, 0..10i64, 0..100i64, 100..101i64],
    ) {
        let rows = Rows::draw(seed, many);
        let cuts = rows.cuts();
        let rates = percents.map(|percent| percent as f64 / 100.0);
        let below = &cuts.1;
        let merit = |counts: [i64; 4]| (counts[0] + counts[1], counts[2] + counts[3]);
        let total: i64 = below[below.len() - 1].iter().sum();
        let best = percents.map(|percent| {
            let fits = |lower: usize, upper: usize| {
                100 * merit(outcome(below, lower, upper)).1 <= percent * total
            };
            let numbers: Vec<usize> = (0..below.len()).collect();
            let best_for = |upper: usize| {
                let widest = numbers[..upper].partition_point(|&lower| !fits(lower, upper));
                let narrowest =
                    below[..=upper].partition_point(|cut| cut[1] <= below[widest][1]) - 1;
                (if many { narrowest..=narrowest } else { widest..=upper })
                    .map(|lower| merit(outcome(below, lower, upper)))
                    .min()
                    .unwrap()
            };
            (0..below.len()).map(best_for).min().unwrap()
        });
        for compute in levels() {
            let bands = rate_bands(
                &rows.labels(),
                Matrix::row_major(&rows.scores, 1).unwrap(),
                &two_classes(),
                &rates,
                rows.weights.as_deref(),
                compute,
            )
            .unwrap();
            prop_assert_eq!(
                bands.iter().map(|&band| merit(outcome_of_band(&cuts, band))).collect::<Vec<_>>(),
                best
            );
        }
    }

    #[test]
    fn each_column_sees_only_its_own_classes(
        seed: u64,
        (rows, columns) in prop_oneof![9 => (1..600usize, 1..40usize), 1 => (5000..30_000usize, 1..4usize)],
        classes in prop_oneof![4 => 2..6usize, 1 => 60..80usize],
    ) {
        let mut rng = Rng::with_seed(seed);
        let code = inputs::code(&mut rng, classes, columns);
        let scores = quarters(&mut rng, rows * columns);
        let compute = Compute::default();
        let labels: Vec<i64> = (0..rows).map(|_| rng.i64(0..classes as i64)).collect();
        let weights: Vec<f64> = (0..rows).map(|_| f64::from(rng.u8(1..4))).collect();
        let found = rate_bands(
            &labels,
            Matrix::row_major(&scores, columns).unwrap(),
            &code,
            &[0.2],
            Some(&weights),
            compute,
        )
        .unwrap();
        let by_column = transposed(&scores, columns);
        for matrix in Layouts::new(&scores, columns).views() {
            let same = rate_bands(&labels, matrix, &code, &[0.2], Some(&weights), compute);
            prop_assert_eq!(&found, &same.unwrap());
        }
        for (column, scores) in by_column.chunks(rows).enumerate() {
            let sign = |row: usize| code.entries()[labels[row] as usize * columns + column];
            let copies = (0..rows).filter(|&row| sign(row) != 0).flat_map(|row| {
                vec![(i64::from(sign(row) > 0), scores[row]); weights[row] as usize]
            });
            let (sides, scores): (Vec<i64>, Vec<f64>) = copies.unzip();
            prop_assert_eq!(
                found[column],
                rate_bands(
                    &sides,
                    Matrix::row_major(&scores, 1).unwrap(),
                    &two_classes(),
                    &[0.2],
                    None,
                    compute
                )
                .unwrap()[0]
            );
        }
    }

    #[test]
    fn the_fused_sweep_is_the_hull_of_its_curves(
        seed: u64,
        rows in prop_oneof![30 => 1..200usize, 1 => 4000..9000usize],
        classes in 2..6usize,
        columns in 1..8usize,
        sets in 1..12usize,
    ) {
        let mut rng = Rng::with_seed(seed);
        let code = inputs::code(&mut rng, classes, columns);
        let scores = quarters(&mut rng, rows * columns);
        let labels: Vec<i64> = (0..rows).map(|_| rng.i64(0..classes as i64)).collect();
        let bands: Vec<Band> =
            quarters(&mut rng, sets * columns).iter().map(|end| [-end.abs(), end.abs()]).collect();
        // Every point as its rejected rows, its errors and its curve.
        let mut points = vec![];
        for (set, bands) in bands.chunks(columns).enumerate() {
            let decode = |(row, &label): (&[f64], &i64)| {
                let trimmed: Vec<f64> = row
                    .iter()
                    .zip(bands)
                    .map(|(&f, band)| if f.abs() <= band[1] { 0.0 } else { f })
                    .collect();
                let losses = naive_losses(&trimmed, &code, Loss::Hinge, &nonzero(&code), true);
                (-losses[ranked(&losses)[0]], ranked(&losses)[0] as i64 == label)
            };
            let (scores, positive) = scores.chunks(columns).zip(&labels).map(decode).unzip();
            let below = Rows { scores, positive, weights: None }.cuts().1;
            points.extend(
                below
                    .iter()
                    .map(|cut| ([cut[0] + cut[1], below[below.len() - 1][0] - cut[0]], set as i64)),
            );
        }
        points.sort();
        points.dedup_by_key(|point| point.0[0]);
        let vertices = wrap(&points.iter().map(|point| point.0).collect::<Vec<_>>());
        let expected: Vec<_> = vertices
            .iter()
            .map(|&at| (points[at].0.map(|count| count as f64 / rows as f64), points[at].1))
            .collect();
        let losses = Arc::new(ClassLosses::new(code, Loss::Hinge, Weights::Nonzero, true).unwrap());
        for compute in levels() {
            let hull = trimmed_loss_hull(
                &labels,
                Matrix::row_major(&scores, columns).unwrap(),
                &losses,
                &bands,
                None,
                compute,
            )
            .unwrap();
            prop_assert_eq!(
                &(0..hull.curve.len())
                    .map(|at| ([hull.reject[at], hull.error[at]], hull.curve[at]))
                    .collect::<Vec<_>>(),
                &expected
            );
        }
    }
}

#[test]
fn tangents_need_valid_costs() {
    for costs in [[0.0, 1.0, 0.0, 0.0], [1.0, 1.0, -1.0, 0.0], [1.0, f64::NAN, 0.0, 0.0]] {
        assert!(matches!(band_tangents(costs.into()), Err(Error::Parameter { .. })));
    }
}

use demur_core::{
    Batch, LearnedDecoder, Matrix, Neighbourhood, Outputs, Real, Reranking, SignedSum, Term,
};
use fastrand::Rng;
use proptest::prelude::*;

use super::learned::{identity, model};
use crate::inputs::{Layouts, assert_close, config, levels, narrowed, quarters, uniform};
use crate::naive::dot;

const FEATURES: usize = 5;
const FENCES: [f64; 3] = [-0.7, 0.8, 0.1];
const MIX: [f64; 3] = [0.6, 1.5, 0.8];

struct Space {
    projection: Vec<f64>,
    offsets: Vec<f64>,
    prototypes: Vec<f64>,
    counts: Vec<i32>,
}

impl Space {
    fn new(rng: &mut Rng, inputs: usize, classes: usize) -> Self {
        let axes = rng.usize(1..20);
        let counts: Vec<i32> = (0..classes).map(|_| rng.i32(0..40)).collect();
        let prototypes = uniform(rng, axes * counts.iter().sum::<i32>() as usize);
        Self {
            projection: uniform(rng, axes * inputs),
            offsets: uniform(rng, axes),
            prototypes,
            counts,
        }
    }

    fn build<T: Real>(&self) -> Neighbourhood<T> {
        let axes = self.offsets.len();
        let projection = Matrix::row_major(&self.projection, self.projection.len() / axes).unwrap();
        let prototypes = narrowed::<f32>(&self.prototypes);
        let prototypes = Matrix::row_major(&prototypes, axes).unwrap();
        Neighbourhood::new(projection, &self.offsets, prototypes, &self.counts).unwrap()
    }

    fn log_distance(&self, row: &[f64], class: usize) -> f64 {
        let axes = self.projection.chunks(row.len()).zip(&self.offsets);
        let point: Vec<f64> = axes.map(|(axis, offset)| dot(axis, row) + offset).collect();
        let before = self.counts[..class].iter().sum::<i32>() as usize;
        let own =
            self.prototypes.chunks(point.len()).skip(before).take(self.counts[class] as usize);
        let squares = own.map(|p| p.iter().zip(&point).map(|(a, b)| (a - b).powi(2)).sum::<f64>());
        (squares.reduce(f64::min).unwrap_or(100.0) + 0.05).ln()
    }
}

fn check<T: Real>(seed: u64, rows: usize, classes: usize, size: usize) {
    let mut rng = Rng::with_seed(seed);
    let depth = [0.6, 2.1, 1e30][rng.usize(..3)];
    let scores = quarters(&mut rng, rows * classes);
    let mut features = uniform(&mut rng, rows * FEATURES);
    features[0] = f64::NAN;
    let spaces = [classes, FEATURES].map(|inputs| Space::new(&mut rng, inputs, classes));

    let mut expected = vec![];
    for (scores, features) in scores.chunks(classes).zip(features.chunks(FEATURES)) {
        let [lower, upper, center] = FENCES;
        let fenced = |x: &f64| if x.is_nan() { 0.0 } else { x.clamp(lower, upper) - center };
        let features: Vec<f64> = features.iter().map(fenced).collect();
        let top = scores.iter().copied().fold(f64::MIN, f64::max);
        let gaps: Vec<f64> = scores.iter().map(|score| top - score).collect();
        let is_candidate =
            |gap: f64| gap < depth && gaps.iter().filter(|&&other| other <= gap).count() <= size;
        let has_rival = gaps.iter().filter(|&&gap| is_candidate(gap)).count() > 1;
        let far = |class| {
            MIX[1] * spaces[0].log_distance(scores, class)
                + MIX[2] * spaces[1].log_distance(&features, class)
        };
        let best = gaps.iter().position(|&gap| gap == 0.0).unwrap();
        expected.extend(gaps.iter().enumerate().map(|(class, &gap)| {
            match has_rival && is_candidate(gap) {
                true => MIX[0] * gap + far(class) - far(best),
                false => gap,
            }
        }));
    }

    let code = identity(classes);
    let columns: Vec<i32> = (0..classes as i32).collect();
    let terms = vec![Term::SignedSum(SignedSum::new(&code, &columns, None).unwrap())];
    let fences = FENCES.repeat(FEATURES);
    let of_features =
        spaces[1].build().of_features(Matrix::row_major(&fences, 3).unwrap()).unwrap();
    let reranking =
        Reranking::new(size, depth, vec![spaces[0].build(), of_features], &MIX).unwrap();
    let decoder = LearnedDecoder::<T>::new(&code, 1.0, terms, &[2.0]).unwrap();
    let model = model(decoder.with_reranking(reranking).unwrap());
    let scores = narrowed::<T>(&scores);
    let features = narrowed::<T>(&features);
    for compute in levels() {
        let losses = |scores: &[T], features: Matrix<'_, T>| {
            let mut table = vec![T::default(); scores.len()];
            let outputs = Outputs { table: &mut table, ..Outputs::default() };
            let scores = Matrix::row_major(scores, classes).unwrap();
            model
                .run_with_features(Batch::Dense(scores), Batch::Dense(features), outputs, compute)
                .unwrap();
            table
        };
        let pairs = scores.chunks(classes).zip(features.chunks(FEATURES));
        let one_by_one: Vec<T> = pairs
            .flat_map(|(scores, row)| losses(scores, Matrix::row_major(row, FEATURES).unwrap()))
            .collect();
        assert_close(&one_by_one, &expected, 2e-3);
        for view in Layouts::new(&features, FEATURES).views() {
            assert!(losses(&scores, view) == one_by_one, "a row depends on its batch");
        }
    }
}

proptest! {
    #![proptest_config(config(30))]

    #[test]
    fn reranking_matches_its_formula(seed: u64, rows in 1..400usize, classes in 2..8usize, size in 0..9usize) {
        check::<f32>(seed, rows, classes, size);
        check::<f64>(seed, rows, classes, size);
    }
}

use demur_core::{
    Band, ClassLosses, Code, Compute, Loss, LossDecoder, Matrix, Model, Outputs, Real, Weights,
};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{self, Layouts, assert_close, config, levels, narrowed, quarters};
use crate::naive::{naive_losses, nonzero, ranked};

const LOSSES: [Loss; 7] = [
    Loss::Hinge,
    Loss::Hamming,
    Loss::Linear,
    Loss::Quadratic,
    Loss::Exponential,
    Loss::Logistic,
    Loss::Deviance,
];

#[derive(Debug, PartialEq)]
struct Results<T> {
    label: Vec<i64>,
    runner_up: Vec<i64>,
    loss: Vec<T>,
    margin: Vec<T>,
    table: Vec<T>,
}

/// Decodes once for the best two and once for the table, as the two take different shortcuts.
fn run<T: Real>(model: &Model<T>, scores: Matrix<'_, T>, compute: Compute) -> Results<T> {
    let rows = scores.shape()[0];
    let floats = |len| vec![T::default(); len];
    let mut all = Results {
        label: vec![0; rows],
        runner_up: vec![0; rows],
        loss: floats(rows),
        margin: floats(rows),
        table: floats(rows * model.classes()),
    };
    let best = Outputs {
        label: &mut all.label,
        runner_up: &mut all.runner_up,
        loss: &mut all.loss,
        margin: &mut all.margin,
        ..Outputs::default()
    };
    model.run(scores.into(), best, compute).unwrap();
    model
        .run(scores.into(), Outputs { table: &mut all.table, ..Outputs::default() }, compute)
        .unwrap();
    all
}

fn bands(rng: &mut Rng, columns: usize) -> Vec<Band> {
    let ends = quarters(rng, 2 * columns);
    ends.chunks(2)
        .map(|end| {
            if end[0] <= end[1] { [end[0] / 2.0, end[1] / 2.0] } else { [end[1].next_up(), end[1]] }
        })
        .collect()
}

fn check_loss_decoding<T: Real>(
    seed: u64,
    [rows, classes, columns]: [usize; 3],
    loss: Loss,
    normalize: bool,
) {
    let mut rng = Rng::with_seed(seed);
    let code = inputs::code(&mut rng, classes, columns);
    let mut weights: Vec<f64> = (0..classes * columns)
        .map(|place| f64::from(rng.u8(..4) + u8::from(place % columns == 0)))
        .collect();
    let given = weights.clone();
    let weighting = match rng.u8(..3) {
        0 => Weights::Given(Matrix::row_major(&given, columns).unwrap()),
        1 => Weights::Uniform,
        _ => Weights::Nonzero,
    };
    match weighting {
        Weights::Uniform => weights.fill(1.0),
        Weights::Nonzero => weights = nonzero(&code),
        Weights::Given(_) => {}
    }
    let scores = quarters(&mut rng, rows * columns);
    let bands = bands(&mut rng, columns);
    let decoder =
        LossDecoder::new(ClassLosses::<T>::new(code.clone(), loss, weighting, normalize).unwrap());
    let model = Model::from(decoder.with_bands(&bands).unwrap());
    let trim = |row: &[f64]| -> Vec<f64> {
        row.iter()
            .zip(&bands)
            .map(|(&f, band)| if band[0] <= f && f <= band[1] { 0.0 } else { f })
            .collect()
    };
    let expected: Vec<Vec<f64>> = scores
        .chunks(columns)
        .map(|row| naive_losses(&trim(row), &code, loss, &weights, normalize))
        .collect();

    let typed = narrowed::<T>(&scores);
    let layouts = Layouts::new(&typed, columns);
    for compute in levels() {
        let found = run(&model, Matrix::row_major(&typed, columns).unwrap(), compute);
        assert_close(&found.table, &expected.concat(), 16.0 * T::EPSILON);
        for matrix in layouts.views() {
            assert_eq!(found, run(&model, matrix, compute));
        }
        for (row, table) in found.table.chunks(classes).enumerate() {
            let exact = LOSSES[..4].contains(&loss);
            let order = ranked(&if exact {
                expected[row].clone()
            } else {
                table.iter().map(|loss| loss.wide()).collect()
            });
            if exact || found.loss[row].wide() < 256.0 {
                assert_eq!(
                    [found.label[row], found.runner_up[row]],
                    [order[0] as i64, order[1] as i64]
                );
            }
            assert_eq!(
                [found.loss[row], found.margin[row]],
                [table[order[0]], table[order[1]] - table[order[0]]]
            );
        }
        if let Some(last) = typed.rchunks(columns).next() {
            assert_eq!(
                run(&model, Matrix::row_major(last, columns).unwrap(), compute).table,
                found.table[(rows - 1) * classes..]
            );
        }
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn loss_decoding_matches_its_formula(
        seed: u64,
        rows in 0..70usize,
        classes in 2..40usize,
        columns in 1..40usize,
        loss in 0..7usize,
        normalize: bool,
    ) {
        let columns = if seed.is_multiple_of(5) { classes } else { columns };
        check_loss_decoding::<f32>(seed, [rows, classes, columns], LOSSES[loss], normalize);
        check_loss_decoding::<f64>(seed, [rows, classes, columns], LOSSES[loss], normalize);
    }

    /// `f64` holds every loss that overflows `f32` here, so it can say which class is right.
    #[test]
    fn losses_past_the_float_range_keep_their_order(
        seed: u64,
        classes in 2..12usize,
        columns in 2..20usize,
        loss in 0..7usize,
    ) {
        let mut rng = Rng::with_seed(seed);
        let loss = LOSSES[loss];
        let code = inputs::code(&mut rng, classes, columns);
        let largest = if loss == Loss::Exponential { 600.0 } else { 3e38 };
        let mut scores: Vec<f32> = inputs::uniform(&mut rng, 20 * columns)
            .iter()
            .map(|score| (score * largest) as f32)
            .collect();
        scores[..columns].fill(0.5);
        let model = Model::from(LossDecoder::new(
            ClassLosses::new(code.clone(), loss, Weights::Nonzero, true).unwrap(),
        ));
        for compute in levels() {
            let found = run(&model, Matrix::row_major(&scores, columns).unwrap(), compute);
            prop_assert!(
                found
                    .table
                    .iter()
                    .chain(&found.loss)
                    .chain(&found.margin)
                    .all(|value| value.is_finite())
            );
            for (row, scores) in scores.chunks(columns).enumerate() {
                let wide: Vec<f64> = scores.iter().map(|&score| score.into()).collect();
                let expected = naive_losses(&wide, &code, loss, &nonzero(&code), true);
                let least = expected[ranked(&expected)[0]];
                prop_assert!(
                    expected[found.label[row] as usize] - least <= 1e-9 * least.abs().max(1e-300)
                );
                if loss != Loss::Linear {
                    assert_close(&found.loss[row..=row], &[least.min(f32::MAX.into())], 1e-3);
                }
                let alone = run(&model, Matrix::row_major(scores, columns).unwrap(), compute);
                prop_assert_eq!(
                    (alone.label[0], alone.loss[0], alone.margin[0]),
                    (found.label[row], found.loss[row], found.margin[row])
                );
            }
        }
    }

    #[test]
    fn filling_twice_matches_the_papers_steps(
        seed: u64,
        classes in 2..12usize,
        columns in 1..20usize,
    ) {
        let mut rng = Rng::with_seed(seed);
        let code = inputs::code(&mut rng, classes, columns);
        let scores = quarters(&mut rng, 40 * columns);
        let bands = bands(&mut rng, columns);
        let losses =
            ClassLosses::<f32>::new(code.clone(), Loss::Hamming, Weights::Uniform, true).unwrap();
        let model =
            Model::from(LossDecoder::new(losses).with_bands(&bands).unwrap().of_answers(true));
        let decode = |row: &[f64]| {
            let sides: Vec<i8> = row
                .iter()
                .zip(&bands)
                .map(|(&f, band)| i8::from(f > band[1]) - i8::from(f < band[0]))
                .collect();
            let distance = |class: usize, filling: i8| -> i32 {
                let filled = sides.iter().map(|&side| if side == 0 { filling } else { side });
                filled
                    .zip(&code.entries()[class * columns..])
                    .filter(|&(side, _)| side != 0)
                    .map(|(side, sign)| i32::from(1 - side * sign))
                    .sum()
            };
            let finalists = [-1, 1]
                .map(|filling| (0..classes).min_by_key(|&class| distance(class, filling)).unwrap());
            finalists.into_iter().min_by_key(|&class| (distance(class, 0), class)).unwrap() as i64
        };
        let expected: Vec<i64> = scores.chunks(columns).map(decode).collect();
        for compute in levels() {
            prop_assert_eq!(
                &run(&model, Matrix::row_major(&narrowed(&scores), columns).unwrap(), compute)
                    .label,
                &expected
            );
        }
    }
}

#[test]
fn a_huge_shared_term_does_not_hide_the_rest() {
    let code = Code::new(Matrix::row_major(&[-1, -1, -1, 1], 2).unwrap()).unwrap();
    for loss in LOSSES {
        let model = Model::from(LossDecoder::new(
            ClassLosses::new(code.clone(), loss, Weights::Nonzero, true).unwrap(),
        ));
        for huge in [1e9, 1e150, f64::MAX] {
            assert_eq!(
                run(&model, Matrix::row_major(&[huge, 0.5], 2).unwrap(), Compute::default()).label,
                [1],
                "{loss:?} at {huge}"
            );
        }
    }
}

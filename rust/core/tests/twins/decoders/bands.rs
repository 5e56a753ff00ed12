use demur_core::{Band, Compute, Error, Matrix, Order, Real, band_sides};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{Layouts, config, levels, narrowed, quarters, transposed};

fn check_sides<T: Real>(seed: u64, rows: usize, columns: usize) {
    let mut rng = Rng::with_seed(seed);
    let scores = quarters(&mut rng, rows * columns);
    // Ends on a score, nearer to one than `f32` can tell, and infinite.
    let mut end = |end: f64, open: f64| [end, end + 1e-12, end - 1e-12, open][rng.usize(..4)];
    let bands: Vec<Band> =
        (0..columns).map(|_| [end(-0.5, f64::NEG_INFINITY), end(0.25, f64::INFINITY)]).collect();
    let side =
        |(&score, &[low, high]): (&f64, &Band)| i8::from(score > high) - i8::from(score < low);
    let by_row: Vec<i8> = scores.iter().zip(bands.iter().cycle()).map(side).collect();
    let by_column = transposed(&by_row, columns);

    let layouts = Layouts::new(&narrowed::<T>(&scores), columns);
    for compute in levels() {
        for matrix in layouts.views() {
            let expected = if matrix.order() == Order::RowMajor { &by_row } else { &by_column };
            assert_eq!(&band_sides(matrix, &bands, compute).unwrap(), expected);
        }
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn sides_are_two_exact_comparisons(seed: u64, rows in 0..700usize, columns in 1..40usize) {
        check_sides::<f32>(seed, rows, columns);
        check_sides::<f64>(seed, rows, columns);
    }
}

#[test]
fn bands_must_be_numbers_and_fit_the_columns() {
    let scores = Matrix::row_major(&[0.0, 1.0], 2).unwrap();
    let sides = |bands: &[Band]| band_sides(scores, bands, Compute::default());
    assert_eq!(sides(&[[0.0, 0.0], [f64::NAN, 0.0]]), Err(Error::Band { column: 1 }));
    assert!(matches!(sides(&[[0.0, 0.0]]), Err(Error::Shape { name: "bands", .. })));
}

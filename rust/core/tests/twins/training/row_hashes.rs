use demur_core::{Compute, Csr, Input, Matrix, row_hashes};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{Layouts, config, narrowed};

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn hashes_are_equal_exactly_where_rows_are(seed: u64, columns in 1..6usize) {
        let mut rng = Rng::with_seed(seed);
        let values = [0.0, -0.0, 1.0, -1.0, 0.5, f64::NAN];
        let entries: Vec<f64> = (0..60 * columns).map(|_| values[rng.usize(..6)]).collect();
        let dense = Matrix::row_major(&entries, columns).unwrap().into();
        let hashes = row_hashes(dense, false, Compute::default()).unwrap();
        let rows = entries.chunks(columns).zip(&hashes);
        for ((a, of_a), (b, of_b)) in rows.clone().flat_map(|a| rows.clone().map(move |b| (a, b))) {
            let equal = a.iter().zip(b).all(|(a, b)| a == b || (a.is_nan() && b.is_nan()));
            prop_assert_eq!(of_a == of_b, equal);
        }
        for view in Layouts::<f32>::new(&narrowed(&entries), columns).views() {
            prop_assert_eq!(&row_hashes(view.into(), false, Compute::default()).unwrap(), &hashes);
        }
        let stored: Vec<usize> = (0..entries.len()).filter(|&place| entries[place] != 0.0).collect();
        let sparse = Csr {
            values: &stored.iter().map(|&place| entries[place]).collect::<Vec<_>>(),
            indices: &stored.iter().map(|&place| (place % columns) as i32).collect::<Vec<_>>(),
            offsets: &(0..=60).map(|row| stored.partition_point(|&place| place < row * columns) as i32).collect::<Vec<_>>(),
            columns,
        };
        prop_assert_eq!(row_hashes(Input::Sparse(sparse), false, Compute::default()).unwrap(), hashes);
    }

    #[test]
    fn a_rounded_hash_is_that_of_the_narrowed_row(row: [i32; 3]) {
        let wide = row.map(|value| f64::from(value) / 7.0);
        let narrow = wide.map(|value| value as f32);
        let rounded = row_hashes(Matrix::row_major(&wide, 3).unwrap().into(), true, Compute::default());
        prop_assert_eq!(rounded, row_hashes(Matrix::row_major(&narrow, 3).unwrap().into(), false, Compute::default()));
    }
}

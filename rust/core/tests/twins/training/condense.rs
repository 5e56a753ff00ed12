use demur_core::{Matrix, condense};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{assert_close, config, levels, narrowed, uniform};

const AXES: usize = 3;

/// A row's class, weight and point.
type Row<'a> = (i64, f64, &'a [f32]);

/// The mean along an axis, and the weighted sum of the squares around it.
fn moments(cell: &[Row<'_>], axis: usize) -> [f64; 2] {
    let total = |of: &dyn Fn(f64) -> f64| -> f64 {
        cell.iter().map(|(_, weight, point)| weight * of(point[axis].into())).sum()
    };
    let mean = total(&|x| x) / total(&|_| 1.0);
    [mean, total(&|x| (x - mean).powi(2))]
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn the_cell_of_greatest_scatter_is_halved(seed: u64, limit in 1..40usize, class_limit in 1..20usize) {
        let mut rng = Rng::with_seed(seed);
        let points = narrowed::<f32>(&uniform(&mut rng, 50 * AXES));
        // Class 1 has no rows.
        let labels: Vec<i64> = (0..50).map(|row| row % 2 * 2).collect();
        let weights: Vec<f64> = (0..50).map(|_| 0.1 + rng.f64()).collect();
        let rows = (0..50).map(|row| (labels[row], weights[row], &points[row * AXES..][..AXES]));
        let (first, last): (Vec<Row<'_>>, _) = rows.partition(|row| row.0 == 0);
        let mut cells = vec![first, last];
        let count = |cells: &[Vec<Row<'_>>], class| cells.iter().filter(|cell| cell[0].0 == class).count();
        while cells.len() < limit {
            let scatter = |place: usize| (0..AXES).map(|axis| moments(&cells[place], axis)[1]).sum::<f64>();
            let open = (0..cells.len()).filter(|&place| count(&cells, cells[place][0].0) < class_limit);
            let Some(place) = open.max_by(|&a, &b| scatter(a).total_cmp(&scatter(b))) else { break };
            let cell = cells.remove(place);
            let axis = (0..AXES).max_by(|&a, &b| moments(&cell, a)[1].total_cmp(&moments(&cell, b)[1])).unwrap();
            let (lower, upper) = cell.iter().partition(|row| f64::from(row.2[axis]) <= moments(&cell, axis)[0]);
            cells.splice(place..place, [lower, upper]);
        }
        let expected: Vec<f64> = cells.iter().flat_map(|cell| (0..AXES).map(|axis| moments(cell, axis)[0])).collect();
        for compute in levels() {
            let matrix = Matrix::row_major(&points, AXES).unwrap();
            let (means, counts) = condense(matrix, &labels, &weights, 3, [limit, class_limit], compute).unwrap();
            assert_close(&means, &expected, 1e-6);
            prop_assert_eq!(counts, [0, 1, 2].map(|class| count(&cells, class) as i32));
        }
    }
}

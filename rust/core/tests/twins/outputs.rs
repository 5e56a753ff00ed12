//! Running a model for one of its outputs.

use demur_core::{Compute, Input, Model, Outputs, Real, Table};

pub fn table<T: Real>(
    model: &Model<T>,
    input: Input<'_, T>,
    table_kind: Table,
    compute: Compute,
) -> Vec<T> {
    let mut table = vec![T::default(); input.shape()[0] * model.classes()];
    model
        .run(input, Outputs { table: &mut table, table_kind, ..Outputs::default() }, compute)
        .unwrap();
    table
}

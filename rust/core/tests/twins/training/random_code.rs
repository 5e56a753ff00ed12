use demur_core::{Compute, Error, random_code};

#[test]
fn impossible_random_codes_are_refused() {
    assert_eq!(
        random_code(9, 3, 0.0, 0, Compute::default()),
        Err(Error::CodeTooShort { classes: 9, columns: 3 })
    );
    assert!(matches!(
        random_code(3, 4, 0.0, 0, Compute::default()),
        Err(Error::Parameter { name: "n_columns", .. })
    ));
}

#[test]
fn the_shortest_possible_code_is_found() {
    for (classes, columns) in [(4, 2), (8, 3), (16, 4), (26, 5), (100, 7)] {
        let code = random_code(classes, columns, 0.0, 1, Compute::default()).unwrap();
        let words: std::collections::BTreeSet<_> = code.entries().chunks(columns).collect();
        assert_eq!(words.len(), classes);
    }
}

#[test]
fn the_search_can_be_interrupted() {
    let compute = Compute::default().with_interrupt(|| true);
    assert_eq!(random_code(30, 50, 0.0, 0, compute), Err(Error::Interrupted));
}

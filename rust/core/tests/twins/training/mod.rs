mod condense;
mod linear;
mod random_code;
mod row_hashes;
mod svm;

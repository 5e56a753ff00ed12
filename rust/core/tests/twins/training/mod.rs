mod random_code;
mod row_hashes;
mod svm_folds;

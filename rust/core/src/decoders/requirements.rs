/// The shape of a decoder or of an evidence term, and what it takes to run on one tile.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Requirements {
    pub columns: usize,
    pub classes: usize,
    /// Vectors of working memory.
    pub scratch: usize,
    /// Vector operations, roughly. It decides how many threads are worth starting.
    pub work: usize,
}

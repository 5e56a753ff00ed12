//! The places of the values that pass a test, with no branch to mispredict.

use fearless_simd::prelude::*;

use super::tile::MAX_LANES;

/// Values that are tested at a time. They and their list stay in the first-level cache.
pub(crate) const BLOCK: usize = 512;

/// Room for the places in a block, and for the last vector to be stored whole.
pub(crate) type Places = [u32; BLOCK + MAX_LANES];
pub(crate) const NO_PLACES: Places = [0; BLOCK + MAX_LANES];

/// The places among the first `len` of `values` where `test` holds.
#[inline(always)]
pub(crate) fn list<'a, S: Simd>(
    simd: S,
    values: &[u32; BLOCK],
    len: usize,
    test: impl Fn(S::u32s) -> S::mask32s,
    places: &'a mut Places,
) -> &'a [u32] {
    let lanes = S::u32s::LEN;
    let mut own = S::u32s::from_fn(simd, |lane| lane as u32);
    let mut count = 0;
    for values in values[..len.next_multiple_of(lanes)].chunks_exact(lanes) {
        let passes = test(S::u32s::from_slice(simd, values)) & own.simd_lt(len as u32);
        append::<S>(own, passes, places, &mut count);
        own += lanes as u32;
    }
    &places[..count]
}

/// Appends the `chosen` of `values` to the `count` entries of `list`, which has room for a vector.
#[inline(always)]
pub(crate) fn append<S: Simd>(
    values: S::u32s,
    chosen: S::mask32s,
    list: &mut [u32],
    count: &mut usize,
) {
    values.compress(chosen).store_slice(&mut list[*count..][..S::u32s::LEN]);
    *count += chosen.to_bitmask().count_ones() as usize;
}

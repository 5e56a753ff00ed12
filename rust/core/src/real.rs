use fearless_simd::SimdFloatElement;

/// The float types that the kernels compute in: `f32` and `f64`.
pub trait Real: SimdFloatElement + Send + Sync + 'static {
    /// An unsigned integer of the same width.
    type Key: Copy + Ord + Default + Into<u64> + Send + Sync;
    /// The largest finite value.
    const MAX: Self;
    /// The least positive normal value.
    const MIN_POSITIVE: Self;
    /// The gap between 1 and the next value.
    const EPSILON: f64;
    /// The number of stored fraction bits.
    const FRACTION_BITS: u32;
    /// The exponent's bias, which is also the largest exponent.
    const BIAS: u32;

    /// The nearest value.
    fn of(value: f64) -> Self;
    /// The exact value as `f64`.
    fn wide(self) -> f64;
    /// The nearest `f32`.
    fn narrow(self) -> f32;
    /// The least value that is not below `bound`.
    fn at_least(bound: f64) -> Self;
    /// An integer that sorts as the value does, the same for both zeros.
    fn key(self) -> Self::Key;
    /// The value of a key.
    fn from_key(key: Self::Key) -> Self;
    /// The value with this bit pattern.
    fn from_pattern(bits: u64) -> Self;
    /// The value's bit pattern.
    fn pattern(self) -> u64;

    /// Whether the value is neither NaN nor infinite.
    #[inline(always)]
    fn finite(self) -> bool {
        (self <= Self::MAX) & (self >= -Self::MAX)
    }
}

macro_rules! real {
    ($float:ty, $unsigned:ty, $signed:ty) => {
        impl Real for $float {
            type Key = $unsigned;
            const MAX: Self = <$float>::MAX;
            const MIN_POSITIVE: Self = <$float>::MIN_POSITIVE;
            const EPSILON: f64 = <$float>::EPSILON as f64;
            const FRACTION_BITS: u32 = <$float>::MANTISSA_DIGITS - 1;
            const BIAS: u32 = <$float>::MAX_EXP as u32 - 1;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn wide(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn narrow(self) -> f32 {
                self as f32
            }
            #[inline(always)]
            fn at_least(bound: f64) -> Self {
                let nearest = bound as Self;
                if nearest.wide() < bound { nearest.next_up() } else { nearest }
            }
            #[inline(always)]
            fn key(self) -> $unsigned {
                // Adding zero turns -0.0 into 0.0.
                let bits = (self + 0.0).to_bits() as $signed;
                // The sign bit is always flipped, and all the others if the value is negative.
                let flipped = (bits >> (<$signed>::BITS - 1)) | <$signed>::MIN;
                (bits ^ flipped) as $unsigned
            }
            #[inline(always)]
            fn from_key(key: $unsigned) -> Self {
                let bits = key as $signed;
                let flipped = (!bits >> (<$signed>::BITS - 1)) | <$signed>::MIN;
                Self::from_bits((bits ^ flipped) as $unsigned)
            }
            #[inline(always)]
            fn from_pattern(bits: u64) -> Self {
                Self::from_bits(bits as $unsigned)
            }
            #[inline(always)]
            fn pattern(self) -> u64 {
                self.to_bits() as u64
            }
        }
    };
}

real!(f32, u32, i32);
real!(f64, u64, i64);

/// The values in the type that a kernel computes in.
pub(crate) fn convert<T: Real>(values: &[f64]) -> Vec<T> {
    values.iter().map(|&value| T::of(value)).collect()
}

/// The greatest power of two that is not above `value`; dividing by it is exact.
pub(crate) fn power_of_two_below(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & f64::INFINITY.to_bits()).max(f64::MIN_POSITIVE)
}

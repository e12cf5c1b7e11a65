//! The logarithm and the exponential without branches or calls, so that loops over them vectorise.
//!
//! Both are good to about 1e-12, and give the same bits on every processor.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Adding this rounds a number to a whole one, which then lies in the low bits of the sum.
const ROUNDER: f64 = (3_u64 << 51) as f64;
/// The exponential of anything lower is not a normal number.
const LOWEST_POWER: f64 = -708.0;

/// The natural logarithm of a positive normal number.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    // x = 2^exponent * m with m in [1/√2, √2), and ln m = 2 atanh((m - 1) / (m + 1)).
    let offset = 1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits();
    let biased = x.to_bits().wrapping_add(offset) >> 52;
    let exponent = f64::from_bits(ROUNDER.to_bits() + biased) - (ROUNDER + 1023.0);
    let m = f64::from_bits(x.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52));
    let t = (m - 1.0) / (m + 1.0);
    let odd = [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0];
    let series = odd.iter().fold(0.0, |sum, k| sum * (t * t) + 2.0 / k);
    exponent * LN_2 + t * series
}

/// The exponential of a number below 709. It is never less than 1e-308.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let x = if x > LOWEST_POWER { x } else { LOWEST_POWER };
    let rounded = x * LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * LN_2;
    let factorials = [
        362880.0, 40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0,
    ];
    let series = (factorials.iter()).fold(1.0 / 3628800.0, |sum, k| sum * rest + 1.0 / k);
    series * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

#[cfg(test)]
mod tests {
    #[test]
    fn agree_with_the_standard_library() {
        for power in (-70_000..70_000).map(|step| f64::from(step) / 100.0) {
            assert!((super::exp(power) / power.exp() - 1.0).abs() < 1e-12);
            assert!((super::ln(power.exp()) - power).abs() < 1e-12);
        }
        assert!((0.0..1e-300).contains(&super::exp(f64::NEG_INFINITY)));
    }
}

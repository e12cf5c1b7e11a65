//! The functions that bring values to the log2 scale.

/// The least offset, which keeps the logarithm away from zero and subnormal numbers.
const SMALLEST: f64 = 1e-12;

/// The function that brings a value to the log2 scale.
#[derive(Clone, Copy, Debug)]
pub enum Transform {
    /// For values that are logs already.
    Times(f32),
    /// `log2(x + offset)`.
    Log { offset: f32 },
    /// `asinh(x / width) / ln 2`: a logarithm for large values, and linear through zero.
    Arcsinh { width: f32 },
}

impl Transform {
    pub fn log(offset: f64) -> Self {
        Self::Log {
            offset: offset.max(SMALLEST) as f32,
        }
    }

    pub fn arcsinh(width: f64) -> Self {
        Self::Arcsinh {
            width: width.max(SMALLEST) as f32,
        }
    }
}

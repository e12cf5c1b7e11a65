//! What a decision value predicts.

/// Decision values this near to zero are ties. Margins lie at ±1, and fits are good to about 1e-11.
pub const TIE: f64 = 1e-9;

/// The side of the hyperplane that a decision value lies on: 1, −1, or 0 for a tie.
pub fn side(decision: f64) -> i8 {
    i8::from(decision > TIE) - i8::from(decision < -TIE)
}

/// The predicted sign. A tie goes to +1, as in scikit-learn.
pub fn predict(decision: f64) -> f64 {
    if side(decision) < 0 { -1.0 } else { 1.0 }
}

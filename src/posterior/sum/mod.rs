//! The sum over sheets: every accident that could have led to the recorded one, weighed on tables.

pub mod accident;
pub mod events;
mod matching;
pub mod narrow;
pub mod prior;
pub mod proposals;
pub mod score;
mod spread;
pub mod twins;

/// A set of columns, one bit for each.
pub type Scope = u64;

/// The columns in a scope.
pub fn columns_of(scope: Scope) -> impl Iterator<Item = usize> + Clone {
    (0..(Scope::BITS - scope.leading_zeros()) as usize).filter(move |at| scope >> at & 1 == 1)
}

/// The scope of some columns.
pub fn scope_of(columns: impl IntoIterator<Item = usize>) -> Scope {
    columns.into_iter().fold(0, |scope, at| scope | 1 << at)
}

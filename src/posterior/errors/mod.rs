//! What goes wrong with a sheet, and how often: `P(recorded sheet | true sheet)`.

pub mod event;
pub mod prior;

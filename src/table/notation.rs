//! Decides from all of a table's numbers whether its points and commas mark decimals or thousands.

use super::number::Form::{self, *};
use crate::error::{Error, Result};

/// With this many numbers like `1.234` and none like `1.23`, three digits are no coincidence.
const NO_COINCIDENCE: u64 = 50;
/// Nor is it one if this many whole numbers beside them all stop short of 1000.
const FEWEST_WHOLE: u64 = 5;
/// Grouped counts leave many small whole numbers; values written to three decimals leave hardly
/// any. Above one for this many doubtful numbers, the table may hold counts.
const DOUBTFUL_PER_WHOLE: u64 = 20;

/// How often each form of number was seen, with the first example of it.
#[derive(Default)]
pub(super) struct Tally {
    counts: [u64; Form::COUNT],
    examples: [String; Form::COUNT],
}

impl Tally {
    #[inline]
    pub(super) fn add(&mut self, form: Form, describe: impl FnOnce() -> String) {
        if self.counts[form as usize] == 0 {
            self.examples[form as usize] = describe();
        }
        self.counts[form as usize] += 1;
    }

    /// Adds the tally of later rows.
    pub(super) fn absorb(&mut self, later: Self) {
        for (form, example) in later.examples.into_iter().enumerate() {
            if self.counts[form] == 0 {
                self.examples[form] = example;
            }
            self.counts[form] += later.counts[form];
        }
    }

    /// The mark that was read as a decimal mark and proves to separate thousands, if any.
    /// Fails when the numbers contradict each other, or leave the question open.
    pub(super) fn misread_mark(&self, delimiter: u8) -> Result<Option<u8>> {
        let point = self.first_of(&[Point, GroupedByCommas]);
        let comma = self.first_of(&[Comma, GroupedByPoints]);
        if let (Some(point), Some(comma)) = (point, comma) {
            return Err(self.mixed(point, comma));
        }
        let marks = [
            (b',', CommaOrGroup, GroupedByCommas, comma, point),
            (b'.', PointOrGroup, GroupedByPoints, point, comma),
        ];
        for (mark, doubtful, grouped, is_decimal, other_is_decimal) in marks {
            if self.count(doubtful) == 0 || is_decimal.is_some() {
                continue;
            }
            if self.count(grouped) > 0 {
                return Ok(Some(mark));
            }
            if other_is_decimal.is_some() || !self.is_surely_decimal(doubtful, delimiter) {
                return Err(self.ambiguous(doubtful));
            }
        }
        Ok(None)
    }

    /// Whether custom settles a table in which every marked number is doubtful. Semicolons go with
    /// decimal commas, and everything else with decimal points.
    fn is_surely_decimal(&self, doubtful: Form, delimiter: u8) -> bool {
        let whole = self.count(Whole) + self.count(Ungrouped);
        let lacks_thousands = whole >= FEWEST_WHOLE && self.count(Ungrouped) == 0;
        let like_counts = whole * DOUBTFUL_PER_WHOLE > self.count(doubtful);
        match (doubtful, delimiter) {
            (CommaOrGroup, _) => delimiter == b';' && !like_counts,
            (_, b';') => !like_counts,
            _ => !like_counts || (self.count(doubtful) < NO_COINCIDENCE && !lacks_thousands),
        }
    }

    fn count(&self, form: Form) -> u64 {
        self.counts[form as usize]
    }

    fn first_of(&self, forms: &[Form]) -> Option<Form> {
        forms.iter().copied().find(|&form| self.count(form) > 0)
    }

    fn mixed(&self, point: Form, comma: Form) -> Error {
        Error::Input(format!(
            "decimal points and decimal commas are mixed: {}, and {}. Use one throughout",
            self.examples[point as usize], self.examples[comma as usize]
        ))
    }

    fn ambiguous(&self, doubtful: Form) -> Error {
        let mark = if doubtful == CommaOrGroup {
            "comma"
        } else {
            "point"
        };
        Error::Input(format!(
            "{}, which is ambiguous: the {mark} could mark decimals or thousands. Save the table \
             with no thousands separator, and with other than three decimals",
            self.examples[doubtful as usize]
        ))
    }
}

//! What one cell holds. A cell such as `1,234` cannot be read alone, so each number also reports
//! its [`Form`], and `notation` judges the forms of the whole table.

/// How R, pandas, spreadsheets, databases, Spectronaut and qPCR instruments write a missing value,
/// in any letter case. `#NAME?` is what Excel makes of `-Inf`.
const MISSING: [&str; 15] = [
    "NA",
    "NaN",
    "N/A",
    "#N/A",
    "<NA>",
    "null",
    "None",
    "#NUM!",
    "#NAME?",
    "Filtered",
    "Undetermined",
    "Undet.",
    "No Ct",
    "No Cq",
    "n.d.",
];
/// Characters that can only separate thousands: three kinds of space, and the Swiss apostrophe.
const GROUP_MARKS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];
/// Room for a number with a decimal comma, which is copied in order to give it a point.
const LONGEST_NUMBER: usize = 48;

/// What a number's spelling says about the table's decimal mark.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// `0`, or `1e5`: nothing.
    Silent,
    /// `12`.
    Whole,
    /// `1234`, which shows that thousands are not set apart.
    Ungrouped,
    /// `12.5`.
    Point,
    /// `12,5`.
    Comma,
    /// `1.234`.
    PointOrGroup,
    /// `1,234`.
    CommaOrGroup,
    /// `1.234,5` or `1.234.567`.
    GroupedByPoints,
    /// `1,234.5` or `1,234,567`.
    GroupedByCommas,
}

impl Form {
    pub(super) const COUNT: usize = Self::GroupedByCommas as usize + 1;

    #[inline]
    fn unmarked(whole: i64) -> Self {
        [Self::Silent, Self::Whole, Self::Ungrouped]
            [usize::from(whole > 0) + usize::from(whole > 999)]
    }

    #[inline]
    fn marked(mark: u8, whole: i64, digits: usize, decimals: usize) -> Self {
        let doubtful = (decimals == 3) & (digits <= 3) & (whole > 0);
        let forms = [
            [Self::Point, Self::PointOrGroup],
            [Self::Comma, Self::CommaOrGroup],
        ];
        forms[usize::from(mark == b',')][usize::from(doubtful)]
    }
}

/// The kinds of cell.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell {
    /// Nothing, or only spaces.
    Empty,
    /// `NA` and its like.
    Missing,
    /// A number, which may be infinite.
    Number,
    /// Anything else.
    Word,
}

impl Cell {
    /// The kind of a cell that has lost its quotes.
    pub fn of(text: &str) -> Self {
        match text.trim() {
            "" => Self::Empty,
            text if is_missing(text) => Self::Missing,
            text if parse(text, None).is_some() => Self::Number,
            _ => Self::Word,
        }
    }
}

pub(super) fn is_missing(text: &str) -> bool {
    text.is_empty() || MISSING.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Reads an ordinary number from the start of `bytes`, and returns it with its length. A comma
/// is part of it unless commas are the `delimiter`.
#[inline]
pub(super) fn parse_prefix(bytes: &[u8], delimiter: u8) -> Option<((f64, Form), usize)> {
    let sign = usize::from(bytes.first() == Some(&b'-'));
    let count = |bytes: &[u8]| {
        bytes
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count()
    };
    let digits = count(&bytes[sign..]);
    let end = sign + digits;
    let (value, length) = match bytes.get(end) {
        Some(b',') if delimiter != b',' && digits > 0 => parse_with_comma(bytes, end)?,
        _ => fast_float2::parse_partial(bytes).ok()?,
    };
    let whole = value.abs() as i64;
    let form = match bytes[end.min(length)..length] {
        [] => Form::unmarked(whole),
        [mark @ (b'.' | b','), ref decimals @ ..] => {
            let three = decimals.len() == 3 && count(decimals) == 3;
            Form::marked(mark, whole, digits, if three { 3 } else { 0 })
        }
        _ => Form::Silent,
    };
    Some(((value, form), length))
}

fn parse_with_comma(bytes: &[u8], comma: usize) -> Option<(f64, usize)> {
    let mut copy = [0; LONGEST_NUMBER];
    let length = bytes.len().min(LONGEST_NUMBER);
    copy[..length].copy_from_slice(&bytes[..length]);
    *copy.get_mut(comma)? = b'.';
    fast_float2::parse_partial(&copy[..length]).ok()
}

/// Reads a whole trimmed cell in any accepted notation. `thousands` is the mark to drop from a
/// number such as `1,234`, which otherwise counts as a decimal.
pub(super) fn parse(text: &str, thousands: Option<u8>) -> Option<(f64, Form)> {
    if let Some(rest) = text.strip_prefix('+') {
        return parse_unsigned(rest, thousands);
    }
    match text.strip_prefix(['-', '−']) {
        Some(rest) => parse_unsigned(rest, thousands).map(|(value, form)| (-value, form)),
        None => parse_unsigned(text, thousands),
    }
}

fn parse_unsigned(text: &str, thousands: Option<u8>) -> Option<(f64, Form)> {
    let plain = |text: &str| {
        let (number, length) = parse_prefix(text.as_bytes(), b'\t')?;
        (length == text.len() && !text.starts_with(['+', '-'])).then_some(number)
    };
    match (plain(text), thousands) {
        (Some((_, Form::PointOrGroup)), Some(b'.')) => {}
        (Some((_, Form::CommaOrGroup)), Some(b',')) => {}
        (Some(number), _) => return Some(number),
        (None, _) => {}
    }
    let (mark, bare) = without_groups(text)?;
    let (value, form) = plain(&bare)?;
    match mark {
        '.' => Some((value, Form::GroupedByPoints)),
        ',' => Some((value, Form::GroupedByCommas)),
        _ => GROUP_MARKS.contains(&mark).then_some((value, form)),
    }
}

/// The mark between the thousands, and the number without it, if each group has three digits.
fn without_groups(text: &str) -> Option<(char, String)> {
    let (first, mark) = text.char_indices().find(|(_, c)| !c.is_ascii_digit())?;
    let three_digits = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count() == 3;
    let mut groups = text.rsplit(mark);
    let valid = (1..=3).contains(&first)
        && !text.starts_with('0')
        && text.split(mark).skip(1).all(three_digits)
        && groups.next().is_some()
        && groups.all(|group| group.len() <= 3);
    valid.then(|| (mark, text.replace(mark, "")))
}

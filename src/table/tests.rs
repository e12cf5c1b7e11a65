use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::matrix::Table;
use super::*;
use crate::error::Result;
use crate::threads::Job;

fn layout(delimiter: u8, numbers: usize) -> Layout {
    let mut roles = vec![Role::Number; numbers + 1];
    roles[0] = Role::Text;
    Layout::new(delimiter, 1, roles)
}

fn read_in_blocks(text: &str, layout: &Layout, size: usize) -> Result<Table> {
    let characters: Vec<char> = text.chars().collect();
    let blocks = characters
        .chunks(size)
        .map(|block| Ok(block.iter().collect()));
    read(blocks, layout, &Job::new(1)?)
}

/// The values of one row, read again if the first reading asks for it.
fn row(cells: &[&str], delimiter: char) -> Result<Vec<f64>> {
    let text = format!("gene{delimiter}{}", cells.join(&delimiter.to_string()));
    let mut layout = layout(delimiter as u8, cells.len());
    layout.thousands = read_in_blocks(&text, &layout, 1000)?.misread_mark;
    Ok(read_in_blocks(&text, &layout, 1000)?.values.row(0).to_vec())
}

fn cells(text: &str, delimiter: u8) -> Vec<Vec<String>> {
    let of = |record: Record| {
        let spans = record.cells();
        spans
            .map(|cell| unquote(&record.text[cell]).into_owned())
            .collect()
    };
    records(text, delimiter, true).map(of).collect()
}

#[test]
fn quotes_hold_separators_and_line_ends() {
    let text = "a,\"b,\"\"c\"\"\r\nd\", \"e\"\rf,\n";
    assert_eq!(
        cells(text, b','),
        [vec!["a", "b,\"c\"\r\nd", "e"], vec!["f", ""]]
    );
    assert_eq!(records(text, b',', true).last().unwrap().line, 3);
    assert_eq!(cells("  a  \"b c\" d ", b' '), [["a", "b c", "d"]]);
}

#[test]
fn a_stray_quote_swallows_no_rows() {
    let rows = cells("\"5 end\t1\nb\t2\n\"3 end\t3", b'\t');
    assert_eq!(rows, [["\"5 end", "1"], ["b", "2"], ["\"3 end", "3"]]);
}

#[test]
fn the_whole_table_settles_the_decimal_mark() {
    assert_eq!(row(&["1,234", "0,5"], ';'), Ok(vec![1.234, 0.5]));
    assert_eq!(row(&["1,234", "2,500"], ';'), Ok(vec![1.234, 2.5]));
    assert_eq!(
        row(&["1,234", "1,234,567"], '\t'),
        Ok(vec![1234.0, 1234567.0])
    );
    assert_eq!(row(&["1.234", "-2.345,5"], ';'), Ok(vec![1234.0, -2345.5]));
    assert_eq!(
        row(&["1 234,5", "−3", "1,5E2"], ';'),
        Ok(vec![1234.5, -3.0, 150.0])
    );
    assert_eq!(row(&["740.999", "12"], '\t'), Ok(vec![740.999, 12.0]));
    assert_eq!(row(&["\"1,5\"", " 2"], ','), Ok(vec![1.5, 2.0]));
}

#[test]
fn doubtful_numbers_are_refused() {
    let fault = |cells: &[&str], delimiter| row(cells, delimiter).unwrap_err().to_string();
    assert!(fault(&["1,234", "12"], '\t').contains("ambiguous"));
    assert!(fault(&["1.234", "12"], ';').contains("ambiguous"));
    assert!(fault(&["7,125", "7.25"], '\t').contains("ambiguous"));
    assert!(fault(&["1.234", "12"].repeat(50), '\t').contains("ambiguous"));
    assert!(fault(&["1,5", "1.5"], '\t').contains("mixed"));
    for word in [
        "1,23,4", "1 2", "--1", "1e", "3-", "0x10", "1.2.3", "-", ".", "1a234",
    ] {
        assert!(fault(&[word], '\t').contains("not a number"), "{word}");
    }
    for infinite in ["inf", "-1e999", "1e999"] {
        assert!(
            fault(&[infinite], '\t').contains("not a finite"),
            "{infinite}"
        );
    }
}

#[test]
fn keys_are_numbered_as_they_first_stand_in_any_blocks() {
    let layout = Layout::new(b',', 1, vec![Role::Key, Role::Number, Role::Key]);
    for size in [3, 1000] {
        let table = read_in_blocks("b,5,x\n\"a\",Filtered, x\nb,7,y\n", &layout, size).unwrap();
        assert_eq!(table.texts, ["b\0a\0", "x\0y\0"]);
        assert_eq!(table.values.column(0).to_vec(), [0.0, 1.0, 0.0]);
        assert_eq!(table.values.column(2).to_vec(), [0.0, 0.0, 1.0]);
        assert!(table.values[[1, 1]].is_nan());
    }
}

#[test]
fn memory_and_cancellation_stop_the_reading() {
    let endless = || std::iter::repeat_with(|| Ok("g\t1\n".repeat(100)));
    let job = Job::new(2).unwrap();
    let mut small = layout(b'\t', 1);
    small.max_bytes = 10_000;
    let fault = read(endless(), &small, &job).unwrap_err();
    assert!(fault.to_string().contains("memory"));
    job.cancel();
    assert_eq!(
        read(endless(), &small, &job).unwrap_err(),
        crate::error::Error::Cancelled
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::with_cases(400)
    })]

    #[test]
    fn numbers_come_back_exactly(value in prop::num::f64::NORMAL, whole in any::<i64>()) {
        let written = [format!("{value:e}"), format!("{whole}"), format!("{}", whole >> 20)];
        let expected = vec![value, whole as f64, (whole >> 20) as f64];
        prop_assert_eq!(row(&written.each_ref().map(String::as_str), '\t'), Ok(expected));
        prop_assert_eq!(row(&[&written[0].replace('.', ",")], ';'), Ok(vec![value]));
    }

    #[test]
    fn short_numbers_agree_with_the_standard_library(
        cell in "-?[0-9]{1,9}(\\.[0-9]{0,9})?(e-?[0-9])?",
    ) {
        // The last cell settles the decimal mark.
        let expected = Ok(vec![cell.parse().unwrap(), 0.5]);
        prop_assert_eq!(&row(&[&cell, "0.5"], '\t'), &expected);
        prop_assert_eq!(&row(&[&cell.replace('.', ","), "0,5"], ';'), &expected);
    }

    #[test]
    fn any_text_reads_the_same_in_any_blocks(
        text in "([\"é#1 ,]{0,3}[\t ,]([-\"1.,e ]{0,3}|12|1,234)(\r|\n|\r\n|)){0,6}",
        delimiter in prop::sample::select(vec![b'\t', b',', b' ']),
        size in 1_usize..6,
    ) {
        let outcome = |size| format!("{:?}", read_in_blocks(&text, &layout(delimiter, 1), size));
        prop_assert_eq!(outcome(size), outcome(1000));
    }
}

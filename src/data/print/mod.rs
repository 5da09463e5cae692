//! Values to text, as results and CAST spell them.
//!
//! A large result spends much of its time here, so many cells of a column are spelled at once.

mod number;
mod printed;
mod time;

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, BooleanArray, StringArray};

pub use self::printed::{Framing, Printed, SHORT_TEXT};
use self::time::Clock;
use super::{Column, Nanos, Type, Value, Zone};

/// Every cell as a STRING. NULL stays NULL.
pub fn column(column: &Column, ty: Type, zone: &Zone) -> Column {
    if ty == Type::String {
        return Arc::clone(column);
    }
    let mut cells = Cells::new(column, ty, zone);
    let mut texts = StringBuilder::with_capacity(column.len(), 8 * column.len());
    let mut text = Vec::new();
    for row in 0..column.len() {
        if column.is_null(row) {
            texts.append_null();
        } else {
            text.clear();
            cells.write(row, &mut text);
            texts.append_value(String::from_utf8_lossy(&text));
        }
    }
    Arc::new(texts.finish())
}

/// One value, for a message or a plan.
pub fn value(value: &Value, ty: Type, zone: &Zone) -> String {
    if *value == Value::Null {
        return "NULL".to_owned();
    }
    column(&value.repeat(ty, 1), ty, zone).as_string::<i32>().value(0).to_owned()
}

/// A column, ready to be spelled cell by cell.
pub enum Cells<'a> {
    Boolean(&'a BooleanArray),
    BigInt(&'a [i64]),
    Double(&'a [f64]),
    String(&'a StringArray),
    Timestamp(&'a [Nanos], Clock<'a>),
    Interval(&'a [Nanos]),
}

impl<'a> Cells<'a> {
    pub fn new(column: &'a Column, ty: Type, zone: &'a Zone) -> Self {
        let integers = || column.as_primitive::<Int64Type>().values();
        match ty {
            Type::Boolean => Self::Boolean(column.as_boolean()),
            Type::BigInt => Self::BigInt(integers()),
            Type::Double => Self::Double(column.as_primitive::<Float64Type>().values()),
            Type::String => Self::String(column.as_string()),
            Type::Timestamp => Self::Timestamp(integers(), Clock::new(zone)),
            Type::Interval => Self::Interval(integers()),
        }
    }

    /// Appends the cell at `row`, which is not NULL.
    pub fn write(&mut self, row: usize, out: &mut Vec<u8>) {
        if let Self::String(values) = self {
            return out.extend_from_slice(values.value(row).as_bytes());
        }
        let mut printed = [Printed::default()];
        self.spell(row, Framing::default(), &mut printed);
        printed[0].append_to(out);
    }

    /// Spells the cells from `row` on. Text must be short, and that of a NULL means nothing.
    pub fn spell(&mut self, row: usize, framing: Framing, cells: &mut [Printed]) {
        macro_rules! each {
            (($value:pat, $pen:ident) in $values:expr => $write:expr) => {
                for ($value, printed) in $values.into_iter().zip(cells) {
                    printed.set(
                        framing,
                        #[inline(always)]
                        |$pen| $write,
                    );
                }
            };
        }
        match self {
            Self::Boolean(all) => each!((row, pen) in row..all.len() => {
                pen.put(if all.value(row) { b"true" } else { b"false" })
            }),
            Self::BigInt(all) => each!((&n, pen) in &all[row..] => number::integer(n, pen)),
            Self::Double(all) => each!((&x, pen) in &all[row..] => number::double(x, pen)),
            Self::Timestamp(all, clock) => each!((&t, pen) in &all[row..] => clock.write(t, pen)),
            Self::Interval(all) => each!((&t, pen) in &all[row..] => time::interval(t, pen)),
            Self::String(all) => each!((ends, pen) in all.value_offsets()[row..].windows(2) => {
                let (rest, len) = (&all.value_data()[ends[0] as usize..], (ends[1] - ends[0]) as usize);
                match rest.first_chunk::<SHORT_TEXT>() {
                    Some(block) => pen.put_first(block, len),
                    None => pen.put(&rest[..len]),
                }
            }),
        }
    }
}

/// Appends the first `len` bytes of `source`. It is quickest if 32 are there to be read.
#[inline(always)]
pub fn append(source: &[u8], len: usize, out: &mut Vec<u8>) {
    match source.first_chunk::<32>() {
        Some(block) if len <= block.len() => append_block(block, len, out),
        _ => out.extend_from_slice(&source[..len]),
    }
}

/// Appends the first `len` bytes of `block`.
#[inline(always)]
fn append_block<const N: usize>(block: &[u8; N], len: usize, out: &mut Vec<u8>) {
    let end = out.len() + len;
    out.extend_from_slice(block);
    out.truncate(end);
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use proptest::prelude::*;

    use super::*;
    use crate::data::{DAY, HOUR, MINUTE, SECOND};

    fn spelled(number: i64, ty: Type, zone: &str) -> String {
        value(&Value::Int(number), ty, &zone.parse().unwrap())
    }

    fn double(number: f64) -> String {
        value(&Value::Double(number), Type::Double, &Zone::default())
    }

    #[test]
    fn doubles_are_short() {
        let cases = [(3.0, "3"), (-0.0, "-0"), (0.05, "0.05"), (-12.5, "-12.5"), (100.0, "100")];
        for (number, text) in cases {
            assert_eq!(double(number), text);
        }
        assert_eq!(double(0.1 + 0.2), "0.30000000000000004");
        assert_eq!(double(1e15), "1000000000000000");
        assert_eq!(double(2.5e-9), "2.5e-9");
        assert_eq!([double(f64::NAN), double(f64::NEG_INFINITY)], ["NaN", "-inf"]);
    }

    #[test]
    fn times_take_the_decimals_that_they_need() {
        let utc = |time| spelled(time, Type::Timestamp, "UTC");
        assert_eq!(utc(0), "1970-01-01T00:00:00Z");
        assert_eq!(utc(250_000_000), "1970-01-01T00:00:00.250Z");
        assert_eq!(utc(1_000), "1970-01-01T00:00:00.000001Z");
        assert_eq!(utc(-1), "1969-12-31T23:59:59.999999999Z");
        assert_eq!(utc(i64::MIN), "1677-09-21T00:12:43.145224192Z");
        assert_eq!(spelled(0, Type::Timestamp, "-03:30"), "1969-12-31T20:30:00-03:30");
    }

    #[test]
    fn hours_of_an_interval_are_unbounded() {
        let interval = |length| spelled(length, Type::Interval, "UTC");
        assert_eq!(interval(DAY + 12 * HOUR), "36:00:00");
        assert_eq!(interval(-MINUTE - SECOND / 2), "-00:01:00.500");
        assert_eq!(interval(i64::MIN), "-2562047:47:16.854775808");
    }

    proptest! {
        #[test]
        fn integers_match_the_standard_library(number: i64, shift in 0..64) {
            let number = number >> shift;
            prop_assert_eq!(spelled(number, Type::BigInt, "UTC"), number.to_string());
        }

        #[test]
        fn decimals_match_the_standard_library(digits: i64, shift in 16..64, places in 0..6) {
            let number = (digits >> shift) as f64 / 10_f64.powi(places);
            prop_assert_eq!(double(number), number.to_string());
        }

        #[test]
        fn doubles_read_back(number: f64) {
            prop_assert_eq!(double(number).parse::<f64>().unwrap().to_bits(), number.to_bits());
        }

        #[test]
        fn neighbouring_times_read_back(
            start in i64::MIN / 2..i64::MAX / 2,
            steps in prop::collection::vec((-DAY..DAY, 0..40), 20),
            zone in prop::sample::select(vec!["UTC", "Europe/Amsterdam", "Australia/Lord_Howe"]),
        ) {
            let times: Vec<i64> = steps.iter().map(|(step, shift)| start + (step >> shift)).collect();
            let input: Column = Arc::new(arrow_array::Int64Array::from(times.clone()));
            let texts = column(&input, Type::Timestamp, &zone.parse().unwrap());
            for (text, time) in texts.as_string::<i32>().iter().flatten().zip(times) {
                prop_assert_eq!(text.parse::<Timestamp>().unwrap().as_nanosecond(), time.into());
                prop_assert_eq!(text, spelled(time, Type::Timestamp, zone));
            }
        }
    }
}

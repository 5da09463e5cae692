//! Integers and doubles.

use std::fmt::NumBuffer;

use super::printed::Pen;

/// The four digits of each number below 10,000, with leading zeros.
pub static FOUR_DIGITS: [[u8; 4]; 10_000] = {
    let mut table = [[0; 4]; 10_000];
    let mut n = 0;
    while n < table.len() {
        let digits = [(n / 1000) as u8, (n / 100 % 10) as u8, (n / 10 % 10) as u8, (n % 10) as u8];
        table[n] = (u32::from_le_bytes(digits) | ZEROS).to_le_bytes();
        n += 1;
    }
    table
};

const ZEROS: u32 = u32::from_le_bytes(*b"0000");

/// Numbers below this have at most eight digits, which two looks at the table give.
const SHORT: u32 = 100_000_000;

#[inline(always)]
pub fn integer(value: i64, pen: &mut Pen) {
    match u32::try_from(value) {
        Ok(value @ ..SHORT) => short_integer(value as usize, pen),
        _ => pen.put(value.format_into(&mut NumBuffer::new()).as_bytes()),
    }
}

#[inline(always)]
fn short_integer(value: usize, pen: &mut Pen) {
    if value < 10_000 {
        return small_integer(value, pen);
    }
    small_integer(value / 10_000, pen);
    pen.put(&FOUR_DIGITS[value % 10_000]);
}

#[inline(always)]
fn small_integer(value: usize, pen: &mut Pen) {
    let digits = u32::from_le_bytes(FOUR_DIGITS[value]);
    let zeros = ((digits ^ ZEROS) | 1 << 24).trailing_zeros() / 8;
    pen.put_first(&(digits >> (8 * zeros)).to_le_bytes(), 4 - zeros as usize);
}

/// The shortest digits that read back the same, with no `.0`.
#[inline(always)]
pub fn double(value: f64, pen: &mut Pen) {
    // Readings and prices mostly have few digits. No two decimals of up to 15 digits share a
    // double, so one that divides back to the value is its shortest form.
    let size = value.abs();
    let scaled = (size * 1e4 + 0.5) as i64;
    if size >= f64::from(SHORT) || scaled as f64 / 1e4 != size {
        return long_double(value, pen);
    }
    pen.put_first(b"-", usize::from(value.is_sign_negative()));
    let (whole, decimals) = (scaled as u64 / 10_000, scaled as u64 % 10_000);
    short_integer(whole as usize, pen);
    let decimals = u32::from_le_bytes(FOUR_DIGITS[decimals as usize]);
    let needed = 4 - (decimals ^ ZEROS).leading_zeros() as usize / 8;
    let text = u64::from(decimals) << 8 | u64::from(b'.');
    pen.put_first(&text.to_le_bytes(), needed + usize::from(needed > 0));
}

#[inline(always)]
fn long_double(value: f64, pen: &mut Pen) {
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format(value).as_bytes();
    pen.put(text.strip_suffix(b".0").unwrap_or(text));
}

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

#[inline(always)]
pub fn integer(value: i64, pen: &mut Pen) {
    match usize::try_from(value) {
        Ok(value) if value < FOUR_DIGITS.len() => small_integer(value, pen),
        _ => pen.put(value.format_into(&mut NumBuffer::new()).as_bytes()),
    }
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
    let scaled = (size * 1e4 + 0.5) as u32;
    if scaled >= 100_000_000 || f64::from(scaled) / 1e4 != size {
        return long_double(value, pen);
    }
    pen.put_first(b"-", usize::from(value.is_sign_negative()));
    small_integer(scaled as usize / 10_000, pen);
    let decimals = u32::from_le_bytes(FOUR_DIGITS[scaled as usize % 10_000]);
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

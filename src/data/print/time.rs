//! Timestamps and intervals.

use jiff::tz::Offset;

use super::number::{FOUR_DIGITS, integer};
use super::printed::Pen;
use crate::data::{HOUR, MINUTE, Nanos, SECOND, Zone};

const MINUTES_PER_DAY: i64 = 24 * 60;

/// Writes RFC 3339 times. It remembers the last date and minute, which neighbours mostly share.
pub struct Clock<'a> {
    zone: &'a Zone,
    /// Minutes since the epoch.
    minute: i64,
    /// Days since the epoch, on the zone's calendar.
    day: i64,
    /// Such as `2026-01-01T00:00`.
    prefix: [u8; 16],
    /// `Z`, or such as `+08:00`.
    suffix: [u8; 8],
    suffix_len: usize,
}

impl<'a> Clock<'a> {
    pub fn new(zone: &'a Zone) -> Self {
        let (prefix, suffix) = (*b"0000-00-00T00:00", *b"Z00:00  ");
        let suffix_len = if zone.is_utc() { 1 } else { 6 };
        Self { zone, minute: i64::MIN, day: i64::MIN, prefix, suffix, suffix_len }
    }

    #[inline(always)]
    pub fn write(&mut self, time: Nanos, pen: &mut Pen) {
        let minute = time.div_euclid(MINUTE);
        if minute != self.minute {
            self.turn_to(minute);
        }
        pen.put(&self.prefix);
        seconds(time.wrapping_sub(minute.wrapping_mul(MINUTE)) as u64, pen);
        pen.put_first(&self.suffix, self.suffix_len);
    }

    fn turn_to(&mut self, minute: i64) {
        self.minute = minute;
        let mut shown = minute;
        if !self.zone.is_utc() {
            // RFC 3339 has no room for the seconds of a historical offset. Leaving them out of
            // the clock's reading too keeps the instant exact.
            let offset = self.zone.offset(minute.saturating_mul(MINUTE)) / MINUTE;
            self.suffix[0] = if offset < 0 { b'-' } else { b'+' };
            self.suffix[1..6].copy_from_slice(&hours_and_minutes(offset.abs()));
            shown += offset;
        }
        self.prefix[11..].copy_from_slice(&hours_and_minutes(shown.rem_euclid(MINUTES_PER_DAY)));
        let day = shown.div_euclid(MINUTES_PER_DAY);
        if day != self.day {
            self.day = day;
            let instant = jiff::Timestamp::from_second(shown * 60).unwrap_or_default();
            let date = Offset::UTC.to_datetime(instant);
            self.prefix[..4].copy_from_slice(&FOUR_DIGITS[date.year() as usize]);
            self.prefix[5..7].copy_from_slice(&two_digits(date.month() as u64));
            self.prefix[8..10].copy_from_slice(&two_digits(date.day() as u64));
        }
    }
}

/// `HH:MM:SS`, with as many hours as it takes.
pub fn interval(length: Nanos, pen: &mut Pen) {
    pen.put_first(b"-", usize::from(length < 0));
    let hours = (length / HOUR).abs();
    pen.put_first(b"0", usize::from(hours < 10));
    integer(hours, pen);
    pen.put(b":");
    pen.put(&two_digits((length / MINUTE % 60).unsigned_abs()));
    seconds((length % MINUTE).unsigned_abs(), pen);
}

/// `:SS`, with 0, 3, 6 or 9 decimals, for less than a minute of nanoseconds.
#[inline(always)]
fn seconds(nanos: u64, pen: &mut Pen) {
    let millis = nanos / 1_000_000;
    let [tens, ones] = two_digits(millis / 1000);
    let [_, a, b, c] = FOUR_DIGITS[(millis % 1000) as usize];
    let len = if nanos.is_multiple_of(SECOND as u64) { 3 } else { 7 };
    pen.put_first(&[b':', tens, ones, b'.', a, b, c, 0], len);
    let rest = (nanos % 1_000_000) as usize;
    if rest != 0 {
        pen.put(&FOUR_DIGITS[rest / 1000][1..]);
        if !rest.is_multiple_of(1000) {
            pen.put(&FOUR_DIGITS[rest % 1000][1..]);
        }
    }
}

fn hours_and_minutes(minutes: i64) -> [u8; 5] {
    let ([a, b], [c, d]) = (two_digits(minutes as u64 / 60), two_digits(minutes as u64 % 60));
    [a, b, b':', c, d]
}

#[inline(always)]
fn two_digits(number: u64) -> [u8; 2] {
    let [_, _, tens, ones] = FOUR_DIGITS[number as usize];
    [tens, ones]
}

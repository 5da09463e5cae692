//! What the made-up rows say.

use std::fmt::NumBuffer;
use std::sync::Arc;

use clap::ValueEnum;
use transom::Result;
use transom::arrow_array::builder::StringBuilder;
use transom::arrow_array::{
    ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray, TimestampNanosecondArray,
};

use super::noise::Noise;

/// 2026-01-01T00:00:00Z
const START_MS: u64 = 1_767_225_600_000;
const MINUTE_MS: f64 = 60_000.0;

#[derive(Clone, Copy, ValueEnum)]
pub enum Dataset {
    /// ts, device, region, flag, value
    Sensors,
    /// ts, user, page, status, bytes
    Clicks,
    /// ts, symbol, side, price, size
    Trades,
}

impl Dataset {
    pub fn usual_keys(self) -> u64 {
        match self {
            Self::Sensors | Self::Clicks => 1000,
            Self::Trades => 8,
        }
    }

    /// The rows that have these numbers.
    pub fn batch(self, world: &World, numbers: &[u64]) -> Result<RecordBatch> {
        let rows: Vec<_> =
            numbers.iter().map(|&number| (number, world.elapsed_ms(number))).collect();
        let times = rows.iter().map(|(_, ms)| ((START_MS + ms) * 1_000_000) as i64);
        let times = TimestampNanosecondArray::from_iter_values(times).with_timezone("UTC");
        let rest = match self {
            Self::Sensors => sensors(world, &rows),
            Self::Clicks => clicks(world, &rows),
            Self::Trades => trades(world, &rows),
        };
        Ok(RecordBatch::try_from_iter(
            [("ts", Arc::new(times) as ArrayRef)].into_iter().chain(rest),
        )?)
    }
}

pub struct World {
    pub noise: Noise,
    pub rows: u64,
    keys: u64,
    /// The mean time between two rows.
    step_ms: f64,
    jitter: Noise,
}

impl World {
    pub const LONGEST_MS: u64 = 200 * 365 * 86_400_000;

    pub fn new(seed: u64, rows: u64, keys: u64, span_ms: u64) -> Self {
        let noise = Noise::new(seed);
        Self {
            noise,
            rows,
            keys,
            step_ms: span_ms as f64 / rows as f64,
            jitter: noise.named("time"),
        }
    }

    /// When a row happened, which is never before the row with the number before.
    pub fn elapsed_ms(&self, number: u64) -> u64 {
        ((number as f64 + self.jitter.unit(number)) * self.step_ms) as u64
    }
}

/// A row's number, and its time since the start.
type Row = (u64, u64);
type Columns = [(&'static str, ArrayRef); 4];

/// Devices report at random. Each drifts around a level of its own, and is on or off for spells.
fn sensors(world: &World, rows: &[Row]) -> Columns {
    let [device, switch, level, drift, error] =
        ["device", "switch", "level", "drift", "error"].map(|name| world.noise.named(name));
    let devices: Vec<_> =
        rows.iter().map(|&(number, _)| device.below(number, world.keys)).collect();
    let each = || rows.iter().copied().zip(devices.iter().copied());

    // A coin is tossed once in about 25 of a device's rows, so one in 50 sees a change.
    let spell = 25 * world.keys;
    let flags = each().map(|((number, _), device)| {
        switch.of(device).below((number + switch.below(device, spell)) / spell, 2) as i64
    });
    let values = each().map(|((number, ms), device)| {
        let hours = ms as f64 / (60.0 * MINUTE_MS);
        let weather = 4.0 * drift.wave(hours / 5.0) + 3.0 * drift.of(device).wave(hours);
        cents(20.0 + 50.0 * level.unit(device) + weather + error.unit(number))
    });
    let regions = devices.iter().map(|device| ["eu", "us", "ap", "sa"][*device as usize % 4]);
    [
        ("device", names("dev-", &devices, world.keys)),
        ("region", Arc::new(StringArray::from_iter_values(regions))),
        ("flag", Arc::new(Int64Array::from_iter_values(flags))),
        ("value", Arc::new(Float64Array::from_iter_values(values))),
    ]
}

/// A few visits are under way at any time. Each is one user's, and lasts for some minutes.
fn clicks(world: &World, rows: &[Row]) -> Columns {
    const PAGES: [&str; 8] =
        ["/", "/search", "/product", "/reviews", "/cart", "/account", "/help", "/checkout"];
    let [seat, visitor, length, page, status, size] =
        ["seat", "visitor", "length", "page", "status", "size"].map(|name| world.noise.named(name));

    // As many as leave each about a click every 30 seconds, and most users away.
    let seats = ((30_000.0 / world.step_ms) as u64).clamp(1, world.keys.div_ceil(10));
    let user = |&(number, ms): &Row| {
        let seat = seat.below(number, seats);
        let minutes = ms as f64 / MINUTE_MS + 60.0 * length.unit(seat);
        let visit = minutes / 6.0 + 2.0 * length.of(seat).wave(minutes / 45.0) + 2.0;
        visitor.of(seat).skewed(visit as u64, world.keys)
    };
    let pages = rows.iter().map(|row| PAGES[page.skewed(row.0, PAGES.len() as u64) as usize]);
    let statuses = rows.iter().map(|row| match status.below(row.0, 200) {
        0 => 500,
        1..6 => 404,
        6..24 => 304,
        _ => 200,
    });
    let sizes = rows.iter().map(|row| 300 + size.skewed(row.0, 90_000) as i64);
    [
        ("user", names("user-", &rows.iter().map(user).collect::<Vec<_>>(), world.keys)),
        ("page", Arc::new(StringArray::from_iter_values(pages))),
        ("status", Arc::new(Int64Array::from_iter_values(statuses))),
        ("bytes", Arc::new(Int64Array::from_iter_values(sizes))),
    ]
}

/// Prices wander at every scale. The first symbols trade most, and most trades are small.
fn trades(world: &World, rows: &[Row]) -> Columns {
    let [symbol, side, level, path, size] =
        ["symbol", "side", "level", "path", "size"].map(|name| world.noise.named(name));
    let symbols: Vec<_> = rows.iter().map(|row| symbol.skewed(row.0, world.keys)).collect();
    let buys = |number| side.below(number, 2) == 0;

    let prices = rows.iter().zip(&symbols).map(|(&(number, ms), &symbol)| {
        let (mut moved, mut swing, mut time) = (0.0, 0.03, ms as f64 / (600.0 * MINUTE_MS));
        for scale in 0..7 {
            moved += swing * path.of(symbol).of(scale).wave(time);
            (swing, time) = (swing / 2.0, time * 4.0);
        }
        let spread = if buys(number) { 0.01 } else { -0.01 };
        cents((20.0 + 280.0 * level.unit(symbol)) * (1.0 + moved) + spread)
    });
    let sides = rows.iter().map(|row| if buys(row.0) { "buy" } else { "sell" });
    let sizes = rows.iter().map(|row| (10.0 / (size.unit(row.0) + 0.005)) as i64);
    [
        ("symbol", names("SYM", &symbols, world.keys)),
        ("side", Arc::new(StringArray::from_iter_values(sides))),
        ("price", Arc::new(Float64Array::from_iter_values(prices))),
        ("size", Arc::new(Int64Array::from_iter_values(sizes))),
    ]
}

/// Names such as `dev-0042`, counted from 1 and all of one length.
fn names(prefix: &str, keys: &[u64], count: u64) -> ArrayRef {
    let width = count.ilog10() as usize + 1;
    let mut names = StringBuilder::with_capacity(keys.len(), keys.len() * (prefix.len() + width));
    let (mut name, mut digits) = (prefix.to_owned(), NumBuffer::new());
    for key in keys {
        name.truncate(prefix.len());
        name.push_str(&(10_u64.pow(width as u32) + key + 1).format_into(&mut digits)[1..]);
        names.append_value(&name);
    }
    Arc::new(names.finish())
}

fn cents(value: f64) -> f64 {
    (value * 100.0 + 0.5) as i64 as f64 / 100.0
}

//! Rows and windows, and the ways to make them up.

use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub type Millis = i64;

#[derive(Clone, Debug)]
pub struct Row {
    pub place: usize,
    pub ts: Option<Millis>,
    pub key: Option<&'static str>,
    pub flag: Option<i64>,
    /// In quarters, which add up exactly in any order.
    pub value: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
pub enum Window {
    /// A tumble if the two are equal.
    Slide {
        width: Millis,
        step: Millis,
    },
    Cumulate {
        width: Millis,
        step: Millis,
    },
    Session {
        gap: Millis,
    },
    Count {
        size: usize,
        step: usize,
    },
    State,
    Event,
}

/// A query with one window.
#[derive(Clone, Copy, Debug)]
pub struct Grouping {
    pub window: Window,
    pub timed: bool,
    pub keyed: bool,
}

impl Window {
    /// Whether it is cut by walking the rows in order.
    pub fn is_by_rows(self) -> bool {
        matches!(self, Self::Count { .. } | Self::State | Self::Event)
    }
}

impl Grouping {
    /// What follows GROUP BY.
    pub fn clause(self) -> String {
        let ms = |length| format!("interval {length} millisecond");
        let (kind, arguments) = match self.window {
            Window::Slide { width, step } if width == step => ("tumble", ms(width)),
            Window::Slide { width, step } => ("slide", format!("{}, {}", ms(width), ms(step))),
            Window::Cumulate { width, step } => {
                ("cumulate", format!("{}, {}", ms(width), ms(step)))
            }
            Window::Session { gap } => ("session", ms(gap)),
            Window::Count { size, step } => ("count", format!("{size}, {step}")),
            Window::State => ("state", "flag".to_owned()),
            Window::Event => ("event", "flag >= 1, flag = 2".to_owned()),
        };
        let (key, ts) =
            (if self.keyed { "key, " } else { "" }, if self.timed { "ts, " } else { "" });
        format!("{key}{kind}_window({ts}{arguments})")
    }

    /// The query whose results the oracle gives.
    pub fn sql(self) -> String {
        let key = if self.keyed { "key, " } else { "" };
        let times = "epoch_ms(window_start(ts)), epoch_ms(window_end(ts)), ";
        format!(
            "SELECT {key}{}count(*), sum(value), min(value), first(value), last(value) \
             FROM t GROUP BY {}",
            if self.timed { times } else { "" },
            self.clause()
        )
    }
}

pub fn config(cases: u32) -> ProptestConfig {
    let asked = ProptestConfig::default();
    ProptestConfig {
        cases: if std::env::var_os("PROPTEST_CASES").is_some() { asked.cases } else { cases },
        rng_seed: match asked.rng_seed {
            RngSeed::Random => RngSeed::Fixed(1),
            seed => seed,
        },
        failure_persistence: None,
        max_shrink_iters: 400,
        ..asked
    }
}

pub fn grouping() -> impl Strategy<Value = Grouping> {
    let window = prop_oneof![
        (1..40_i64).prop_map(|width| Window::Slide { width, step: width }),
        (1..40_i64, 1..25_i64).prop_map(|(width, step)| Window::Slide { width, step }),
        (1..6_i64, 1..12_i64).prop_map(|(n, step)| Window::Cumulate { width: n * step, step }),
        (1..16_i64).prop_map(|gap| Window::Session { gap }),
        prop_oneof![1..20_usize, Just(100)].prop_map(|size| Window::Count { size, step: size }),
        (1..9_usize, 1..9_usize).prop_map(|(size, step)| Window::Count { size, step }),
        Just(Window::State),
        Just(Window::Event),
    ];
    (window, prop::bool::weighted(0.75), any::<bool>()).prop_map(|(window, timed, keyed)| {
        Grouping { window, timed: timed || !window.is_by_rows(), keyed }
    })
}

pub fn timed_grouping() -> impl Strategy<Value = Grouping> {
    grouping().prop_map(|grouping| Grouping { timed: true, ..grouping })
}

/// Rows that start before 1970, often tie, and are up to `disorder` behind their time.
pub fn rows(count: Range<usize>, disorder: Millis, null_times: bool) -> BoxedStrategy<Vec<Row>> {
    const KEYS: [Option<&str>; 4] = [Some("a"), Some("b"), Some("a key of some length"), None];
    let row = (
        (prop_oneof![8 => 0..3_i64, 1 => 0..30_i64], 0..=disorder, 0..4_u8),
        prop::bool::weighted(0.04),
        prop::sample::select(&KEYS[..]),
        (0..100_u8, prop::option::weighted(0.9, 0..3_i64)),
        prop::option::weighted(0.9, -400..400_i32),
    );
    // Long runs of one flag, and many rows to a window, are what makes rows fold.
    let habits = (prop_oneof![Just(3_u8), Just(100)], prop_oneof![Just(1_usize), Just(12)]);
    let made = (prop::collection::vec(row, count), habits).prop_map(move |(rows, habits)| {
        let ((changes, slowness), mut now, mut state) = (habits, -50, Some(0));
        let rows = rows.into_iter().enumerate();
        rows.map(|(place, ((gap, behind, punctual), timeless, key, (roll, flag), value))| {
            now += if place % slowness == 0 { gap } else { 0 };
            state = if roll < changes { flag } else { state };
            let ts = now - if punctual == 0 { behind } else { 0 };
            let ts = (!(timeless && null_times)).then_some(ts);
            Row { place, ts, key, flag: state, value: value.map(|n| f64::from(n) / 4.0) }
        })
        .collect()
    });
    made.boxed()
}

/// Rows that are in order, nearly so, or shuffled.
pub fn any_rows() -> impl Strategy<Value = Vec<Row>> {
    prop_oneof![Just(0), Just(12), Just(500)].prop_flat_map(|late| rows(0..300, late, true))
}

/// A row for each of `count` milliseconds, of three keys. Each is `stride` after the one before it.
pub fn strided_rows(count: usize, stride: usize) -> Vec<Row> {
    let row = |place| Row {
        place,
        ts: Some((place * stride % count) as i64),
        key: [Some("a"), Some("b"), None][place % 3],
        flag: Some((place % 5 / 2) as i64),
        value: Some(place as f64 / 4.0),
    };
    (0..count).map(row).collect()
}

/// How a run is split up, which must not matter.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub workers: usize,
    pub chunk_bytes: usize,
    pub memory_limit: Option<u64>,
}

pub fn split() -> impl Strategy<Value = Split> {
    let chunk_bytes = prop_oneof![200..600_usize, 600..5000_usize, Just(1 << 20)];
    (1..5_usize, chunk_bytes, prop::option::weighted(0.3, 1000..30_000_u64)).prop_map(
        |(workers, chunk_bytes, memory_limit)| Split { workers, chunk_bytes, memory_limit },
    )
}

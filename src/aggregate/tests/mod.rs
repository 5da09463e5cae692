//! Every aggregate, on every type that it takes, against a naive oracle.

mod cases;
mod oracle;

use arrow_array::{Array, new_empty_array};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::definition::{ANY, OnDistinct};
use super::{Argument, Call, Definition, Partials, Pick, Rows, definitions, lookup};
use crate::data::{Batch, Column, Nanos, SECOND, Type, Value};

const SLOTS: u32 = 3;
const PARTS: u32 = 4;

/// A way to call an aggregate. Its arguments are the first inputs, and a filter is the third.
#[derive(Clone, Debug)]
struct Usage {
    name: &'static str,
    types: Vec<Type>,
    constant: Option<(Type, Value)>,
    distinct: bool,
    filtered: bool,
}

impl Usage {
    fn of(name: &'static str, types: &[Type]) -> Self {
        Self { name, types: types.to_vec(), constant: None, distinct: false, filtered: false }
    }

    fn try_call(&self) -> crate::Result<Call> {
        let columns = self.types.iter().map(|&ty| (ty, None));
        let constant = self.constant.clone().map(|(ty, value)| (ty, Some(value)));
        let arguments: Vec<_> = (columns.chain(constant).enumerate())
            .map(|(input, (ty, constant))| Argument { input, ty, constant })
            .collect();
        lookup(self.name).unwrap().call(&arguments, self.distinct, self.filtered.then_some(2))
    }

    fn call(&self) -> Call {
        self.try_call().unwrap()
    }
}

#[derive(Clone, Debug)]
struct Row {
    cells: [Value; 3],
    time: Nanos,
    slot: u32,
    /// Which of several partial states it goes to.
    part: u32,
}

fn usages(definition: &'static Definition) -> impl Strategy<Value = Usage> {
    let (name, parameters) = (definition.name, definition.parameters);
    let columns = parameters.len() - usize::from(definition.ends_in_constant);
    let types: Vec<_> = parameters[..columns].iter().map(|&types| select(types)).collect();
    let may_be_distinct = columns > 0 && definition.distinct != OnDistinct::Refuse;
    let fraction = select(&[0.0, 0.1, 0.25, 0.5, 0.99, 1.0][..]);
    (types, fraction, any::<[bool; 2]>()).prop_map(
        move |(types, fraction, [distinct, filtered])| {
            let constant = definition.ends_in_constant.then(|| match parameters[columns][0] {
                Type::String => (Type::String, Value::String("; ".to_owned())),
                Type::Interval => (Type::Interval, Value::Int(60 * SECOND)),
                _ => (Type::Double, Value::Double(fraction)),
            });
            Usage { name, types, constant, distinct: distinct && may_be_distinct, filtered }
        },
    )
}

/// Everyday doubles, or at a higher `wildness` ones of any size, and then the special ones too.
fn doubles(wildness: u8) -> BoxedStrategy<f64> {
    let everyday = prop_oneof![
        (-300..300).prop_map(|hundredths| f64::from(hundredths) / 100.0),
        (-3..3).prop_map(f64::from),
        -1e3..1e3,
    ];
    let power = (-110..110, select(&[-1.0, 1.0, 3.0][..])).prop_map(|(n, x)| x * 2_f64.powi(n));
    let edges = select(&[f64::MAX, f64::MIN, 5e-324, -f64::MIN_POSITIVE, 1e-160, 1e160, -0.0][..]);
    let special = select(&[f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN, -0.0][..]);
    match wildness {
        0 => everyday.boxed(),
        1 => prop_oneof![everyday, power].boxed(),
        2 => prop_oneof![everyday, edges, any::<f64>()].boxed(),
        _ => prop_oneof![9 => everyday, 1 => special].boxed(),
    }
}

fn values(ty: Type, wildness: u8) -> BoxedStrategy<Value> {
    let value = match ty {
        Type::Boolean => any::<bool>().prop_map(Value::Boolean).boxed(),
        Type::Double => doubles(wildness).prop_map(Value::Double).boxed(),
        Type::String => "[\\x00abé]{0,2}".prop_map(Value::String).boxed(),
        _ if wildness < 3 => (-9_i64..9).prop_map(Value::Int).boxed(),
        _ => prop_oneof![Just(i64::MIN), Just(i64::MAX), any::<i64>()].prop_map(Value::Int).boxed(),
    };
    prop_oneof![1 => Just(Value::Null), 6 => value].boxed()
}

fn input_types(usage: &Usage) -> [Type; 3] {
    [0, 1, 2].map(|input| usage.types.get(input).copied().unwrap_or(Type::Boolean))
}

fn scenarios() -> impl Strategy<Value = (Usage, Vec<Row>)> {
    let names: Vec<_> = definitions().map(|definition| definition.name).collect();
    let usage = select(names).prop_flat_map(|name| usages(lookup(name).unwrap()));
    (usage, 0..4_u8).prop_flat_map(|(usage, wildness)| {
        let cells = input_types(&usage).map(|ty| values(ty, wildness));
        let row = (cells, -5..5_i64, 0..SLOTS, 0..PARTS)
            .prop_map(|(cells, time, slot, part)| Row { cells, time: time * SECOND, slot, part });
        (Just(usage), prop::collection::vec(row, 0..40))
    })
}

/// Rows as columns. A row's place is its index.
struct Table {
    inputs: Batch,
    times: Vec<Nanos>,
    places: Vec<u64>,
}

impl Table {
    fn new(usage: &Usage, rows: &[Row]) -> Self {
        let column = |(input, ty): (usize, Type)| {
            let cells = rows.iter().map(|row| row.cells[input].repeat(ty, 1));
            let cells: Vec<_> = cells.chain([new_empty_array(&ty.layout())]).collect();
            let cells: Vec<&dyn Array> = cells.iter().map(AsRef::as_ref).collect();
            arrow_select::concat::concat(&cells).unwrap()
        };
        let columns = input_types(usage).into_iter().enumerate().map(column).collect();
        Self {
            times: rows.iter().map(|row| row.time).collect(),
            ..Self::of(Batch::new(columns, rows.len()))
        }
    }

    fn of(inputs: Batch) -> Self {
        Self { times: vec![0; inputs.rows], places: (0..inputs.rows as u64).collect(), inputs }
    }

    fn add_to(&self, partials: &mut Partials, picks: impl IntoIterator<Item = (u32, u32)>) {
        let rows =
            Rows { inputs: &self.inputs, times: &self.times, places: &self.places.clone().into() };
        partials.add(rows, &picks_of(picks));
    }
}

fn picks_of(pairs: impl IntoIterator<Item = (u32, u32)>) -> Vec<Pick> {
    pairs.into_iter().map(|(from, to)| Pick { from, to }).collect()
}

fn cells(column: &Column) -> Vec<Value> {
    (0..column.len()).map(|row| Value::of(column, row)).collect()
}

/// The first call's results, or `None` after an overflow.
fn results(partials: &Partials) -> Option<Vec<Value>> {
    partials.finish().ok().map(|columns| cells(&columns[0]))
}

/// Each slot's rows added in one run.
fn at_once(usage: &Usage, rows: &[Row]) -> Partials {
    let (table, mut partials) = (Table::new(usage, rows), Partials::new(&[usage.call()]));
    partials.grow(SLOTS as usize);
    for slot in 0..SLOTS {
        let own = (0..).zip(rows).filter(|(_, row)| row.slot == slot);
        table.add_to(&mut partials, own.map(|(index, _)| (index, slot)));
    }
    partials
}

/// The rows added backwards to several parts, which are stored, read back and merged.
fn in_parts(usage: &Usage, rows: &[Row]) -> Partials {
    let table = Table::new(usage, rows);
    let mut parts = Partials::new(&[usage.call()]).fresh((SLOTS * PARTS) as usize);
    let picks: Vec<_> = (0..).zip(rows).map(|(i, row)| (i, row.part * SLOTS + row.slot)).collect();
    table.add_to(&mut parts, picks.iter().map(|&(index, _)| (index, 0)));
    parts.reset(&[0]);
    table.add_to(&mut parts, picks.into_iter().rev());
    let mut parts = parts.decode(&parts.encode()).unwrap();
    parts.merge_within(&picks_of((0..SLOTS).map(|slot| (slot, slot + SLOTS))));
    let mut whole = parts.fresh(SLOTS as usize);
    whole.merge(&parts, &picks_of((SLOTS..SLOTS * PARTS).rev().map(|from| (from, from % SLOTS))));
    whole
}

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { rng_seed, failure_persistence: None, ..ProptestConfig::with_cases(cases) }
}

proptest! {
    #![proptest_config(config(4000))]

    #[test]
    fn results_match_the_oracle_however_rows_are_grouped((usage, rows) in scenarios()) {
        let found = results(&at_once(&usage, &rows));
        // As text, `-0` differs from `0` and NaN equals itself.
        prop_assert_eq!(format!("{found:?}"), format!("{:?}", results(&in_parts(&usage, &rows))));
        let wanted: Option<Vec<_>> = (0..SLOTS).map(|slot| oracle::of(&usage, &rows, slot)).collect();
        prop_assert_eq!(found.is_some(), wanted.is_some());
        for (found, wanted) in found.iter().flatten().zip(wanted.iter().flatten()) {
            prop_assert!(wanted.admits(found), "{found:?} is not {wanted:?}");
        }
    }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn damaged_bytes_are_refused_or_harmless(
        (usage, rows) in scenarios(),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let mut partials = at_once(&usage, &rows);
        let mut bytes = partials.encode();
        prop_assert!(partials.decode(&bytes[..damage[0].0.index(bytes.len())]).is_err());
        for (index, byte) in damage {
            *index.get_mut(&mut bytes) = byte;
        }
        if let Ok(damaged) = partials.decode(&bytes) {
            partials.merge(&damaged, &picks_of((0..SLOTS).map(|slot| (slot, 0))));
            for found in [results(&damaged), results(&partials)].into_iter().flatten() {
                prop_assert_eq!(found.len(), SLOTS as usize);
            }
        }
    }
}

#[test]
fn no_rows_give_zero_or_null() {
    for definition in definitions() {
        for &ty in ANY {
            let usage = Usage::of(definition.name, &vec![ty; definition.parameters.len()]);
            let Ok(call) = usage.try_call() else { continue };
            let wanted = if call.is_count() { Value::Int(0) } else { Value::Null };
            let columns = Partials::new(std::slice::from_ref(&call)).fresh(1).finish().unwrap();
            assert_eq!(cells(&columns[0]), [wanted], "{usage:?}");
            assert_eq!(columns[0].data_type(), &call.ty().layout(), "{usage:?}");
        }
    }
}

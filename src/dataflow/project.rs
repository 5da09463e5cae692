//! After `reduce`: HAVING, the select list, each row's order, and its line of output.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Int64Array, StringArray, UInt32Array};

use super::recipe::Input;
use super::results::{append_order, order_bytes};
use super::{Epoch, Job, Recipe, Report, Results};
use crate::data::sort::gather;
use crate::data::{Batch, ByteList, Column, KeyEncoder};
use crate::error::Result;
use crate::plan::{Step, Stepped, Work};
use crate::sink::Output;
use crate::window::{Finished, STEP_SIZE};

/// The reports that carry `finished` to the driver.
pub fn project(
    job: &Job,
    recipe: &Recipe,
    finished: &Finished,
    epoch: Epoch,
    retracted: bool,
) -> Result<Vec<Report>> {
    let (batch, mut rows) = select(recipe, finished)?;
    let (labels, stage) = (&finished.labels, &recipe.stage);
    let sort_keys = KeyEncoder::sorting(&batch.columns, stage.order_by.iter().copied());
    let key_bytes = labels.keys.joined().len().div_ceil(labels.keys.len().max(1));
    let each = order_bytes(labels.live) + key_bytes + 9 * stage.order_by.len();
    let mut order = ByteList::with_capacity(rows.len(), rows.len() * each);
    for (nth, &row) in rows.iter().enumerate() {
        let label = &labels.labels[row as usize];
        order.push_with(|out| {
            sort_keys.append(nth, out);
            append_order(label, labels.keys.get(label.key as usize), labels.live, out);
        });
    }

    let mut batch = Batch::new(batch.columns[..stage.width].to_vec(), batch.rows);
    if !stage.order_by.is_empty() {
        rows = order.order();
        let wanted = stage.limit.map_or(u64::MAX, |limit| limit.saturating_add(stage.offset));
        rows.truncate(wanted.try_into().unwrap_or(usize::MAX));
        order = order.gather(&rows);
        batch = batch.take(&UInt32Array::from(rows))?;
    }

    // A block is mostly a step's worth, but one partition or one gap can be any size.
    let pages = (0..batch.rows)
        .step_by(4 * STEP_SIZE)
        .map(|start| start..batch.rows.min(start + 4 * STEP_SIZE));
    let report = |rows: std::ops::Range<usize>| {
        let order = if rows.len() == batch.rows {
            std::mem::take(&mut order)
        } else {
            rows.clone().map(|row| order.get(row)).collect()
        };
        let batch = batch.slice(rows);
        let is_lines = recipe.is_last && job.line_format.is_some();
        let identities = if job.is_revising() && !is_lines {
            identities(&batch, (!recipe.is_last).then_some(&order))
        } else {
            ByteList::default()
        };
        let output = output(job, recipe, batch, &order, retracted);
        Report::Results { epoch, retracted, results: Results { order, output }, identities }
    };
    Ok(pages.map(report).collect())
}

/// The rows that HAVING or QUALIFY keeps, and the index of each one's label.
fn select(recipe: &Recipe, finished: &Finished) -> Result<(Batch, Vec<u32>)> {
    let mut batch = finished.batch.clone();
    let mut rows: Vec<u32> = (0..batch.rows as u32).collect();
    if let (Work::Distinct, Input::Changes, Some(counts)) =
        (&recipe.stage.work, recipe.input, batch.columns.last())
    {
        rows.retain(|&row| counts.as_primitive::<Int64Type>().value(row as usize) > 0);
        batch = batch.take(&UInt32Array::from(rows.clone()))?;
    }
    let Stepped { batch, origins } = Step::apply_all(&recipe.stage.finish, batch)?;
    Ok((batch, origins.map_or_else(|| rows.clone(), |origins| gather(&rows, &origins))))
}

/// What must be equal for two changes to cancel, unless they are lines, which show that themselves.
/// An inner stage's must be of one window, too.
fn identities(batch: &Batch, order: Option<&ByteList>) -> ByteList {
    let (encoder, mut identities) = (KeyEncoder::identifying(&batch.columns), ByteList::default());
    for row in 0..batch.rows {
        identities.push_with(|out| {
            encoder.append(row, out);
            out.extend_from_slice(order.map_or(&[], |order| order.get(row)));
        });
    }
    identities
}

fn output(
    job: &Job,
    recipe: &Recipe,
    mut batch: Batch,
    order: &ByteList,
    retracted: bool,
) -> Output {
    let diffs =
        || Arc::new(Int64Array::from_value(if retracted { -1 } else { 1 }, order.len())) as Column;
    if !recipe.is_last {
        if job.is_revising() {
            // Text that sorts as the bytes do.
            let nibbles = |byte: &u8| [b'a' + (byte >> 4), b'a' + (byte & 15)].map(char::from);
            let spelled =
                order.iter().map(|bytes| bytes.iter().flat_map(nibbles).collect::<String>());
            batch.columns.extend([Arc::new(StringArray::from_iter_values(spelled)), diffs()]);
        }
        return Output::Rows(batch);
    }
    if job.shape.changes {
        batch.columns.insert(0, diffs());
    }
    match job.line_format {
        Some(format) => format.encode(&job.shape, &batch).into(),
        None => Output::Rows(batch),
    }
}

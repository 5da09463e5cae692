//! Tumbling windows whose pieces are all at hand.
//!
//! They need no state for each key, whose upkeep is most of the work when windows have a row or
//! two each. Sorting the pieces groups them, and gives the order of the results as well.

use std::sync::Arc;

use arrow_schema::DataType;

use super::{Grid, Slicer};
use crate::aggregate::{Partials, Pick};
use crate::data::sort::{self, Ranks, gather};
use crate::data::{ByteList, Part};
use crate::error::Result;
use crate::window::block::Labels;
use crate::window::slots::{Member, Members};
use crate::window::{Block, Label, Pieces, STEP_SIZE};

/// The partials of more cells than this do not stay in cache while rows land on them at random.
const MOST_SCATTERED: usize = 4 * STEP_SIZE;

/// The windows of `parts`, which hold every piece of each of them.
pub fn whole_windows(grid: &Grid, mut parts: Vec<Part<Pieces>>, calls: &Partials) -> Result<Block> {
    parts.sort_by_key(|part| !is_cheap_to_copy(part));
    let (keys, ranks) = ranked_keys(&parts);
    let mut slicer = Slicer::new(grid.clone());
    let mut windows = Vec::with_capacity(ranks.len());
    for Part { run, items } in &parts {
        windows.extend(run.times[items.clone()].iter().map(|&time| slicer.slice(time).last));
    }
    let order = sort::by_time_and_rank(&windows, &ranks, keys.len());

    let (mut labels, mut cells) = (Vec::<Label>::with_capacity(order.len()), vec![0; order.len()]);
    for piece in order.iter().map(|&piece| piece as usize) {
        let (order, key) = (windows[piece], ranks[piece]);
        let same_window = labels.last().filter(|last| last.order == order);
        if same_window.is_none_or(|last| last.key != key) {
            let edges = same_window.map_or_else(|| grid.edges(order), |last| last.edges);
            labels.push(Label { order, key, place: 0, closed: (edges.1, 0), edges });
        }
        cells[piece] = labels.len() as u32 - 1;
    }

    let copied = match labels.len() > MOST_SCATTERED {
        true => parts.partition_point(is_cheap_to_copy),
        false => 0,
    };
    let (copied, others) = parts.split_at(copied);
    let (copied_cells, cells) = cells.split_at(copied.iter().map(|part| part.items.len()).sum());
    let mut cells = cells.iter().copied();
    let member = |Part { run, items }: &Part<Pieces>| {
        let picks = items.clone().zip(&mut cells).map(|(from, to)| Pick { from: from as u32, to });
        (run.clone(), picks.collect())
    };
    let mut staged: Vec<_> = others.iter().map(member).collect();
    if !copied.is_empty() {
        staged.push(in_order_of_cells(copied, copied_cells, order)?);
    }
    let carried = (calls.fresh(0), vec![]);
    let members = Members::Unmerged { cells: labels.len(), carried, staged };
    Ok(Block::of_cells(Labels { keys, labels, live: false }, members))
}

fn is_cheap_to_copy(Part { run, .. }: &Part<Pieces>) -> bool {
    let has_text = run.columns.columns.iter().any(|column| *column.data_type() == DataType::Utf8);
    run.partials.is_none() && !has_text
}

/// A sorted copy of `parts`, whose pieces have these `cells`. `order` may list later pieces too.
fn in_order_of_cells(parts: &[Part<Pieces>], cells: &[u32], mut order: Vec<u32>) -> Result<Member> {
    order.retain(|&piece| (piece as usize) < cells.len());
    let picks =
        order.iter().zip(0..).map(|(&piece, from)| Pick { from, to: cells[piece as usize] });
    let picks = picks.collect();
    let pieces = Pieces::concat_without_keys(&parts.iter().collect::<Vec<_>>())?;
    Ok((Arc::new(pieces.take(order)?), picks))
}

/// The pieces' keys, each once and in order, and each piece's index among them.
fn ranked_keys(parts: &[Part<Pieces>]) -> (ByteList, Vec<u32>) {
    let (mut listed, mut listings) = (vec![], vec![]);
    for Part { run, items } in parts {
        listings.extend(run.number_keys(items.clone(), |key| {
            listed.push(key);
            listed.len() as u32 - 1
        }));
    }
    let Ranks { of_item, first_items } = Ranks::new(&listed);
    let keys = ByteList::joining(gather(&listed, &first_items).iter().copied());
    (keys, gather(&of_item, &listings))
}

//! Values and batches: what every other folder passes around.

mod backlog;
mod batch;
mod bytes;
pub mod frame;
mod group;
pub mod keys;
pub mod parse;
mod places;
pub mod print;
pub mod sort;
mod spill;
mod store;
mod time;
mod value;

pub use backlog::{Backlog, Part, Sorted};
pub use batch::{Batch, Column, any_length, spelled_out};
pub use bytes::ByteList;
pub use frame::{Frame, Pack};
pub use group::{Groups, Tag};
pub use keys::{KeyEncoder, SortKey};
pub use places::Places;
pub use store::Store;
pub use time::{DAY, HOUR, Interval, MINUTE, Nanos, SECOND, Zone};
pub use value::{Field, Type, Value};

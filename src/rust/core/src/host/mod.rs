//! Routines for the host's threads: those whose data a device would take longer to fetch than the
//! host takes to do the work, and those that stand by for work that no device gets. No result
//! depends on the number of threads.

mod copies;
mod covariance;
mod distances;
mod filled;
mod fourier;
mod hierarchy;
mod kmeans;
mod margins;
mod order;
mod random;
mod statistic;
mod sweep;
mod table;
mod team;

pub use copies::{copy_cells, lower_triangle, transpose, with_diagonal};
pub use covariance::Moments;
pub use distances::{row_distances, Norm};
pub use filled::Filled;
pub use fourier::{Complex, Fourier, Signal};
pub use hierarchy::{agglomerate, Linkage};
pub use kmeans::{distinct_rows, Algorithm, Clustering, Kmeans, Starts, QUICK_STEPS_PER_POINT};
pub use margins::{over_margin, Margin};
pub use order::{count_missing, order_by, Adjustment, MissingAt, Quantiles, Sorting, Ties};
pub use random::{draw, Law, Twister};
pub use statistic::{Centred, Mad, Pair, RunningSum, Statistic, Sums, COLUMNS_AT_ONCE};
pub use sweep::{standardise, sweep, Lines, Operator, Standard, LINES_AT_ONCE};
pub use table::Table;
pub use team::{Caller, Finished, Team, Unfinished};

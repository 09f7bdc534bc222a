//! `hclust()`.

use ggmlvk_core::api::threaded::{agglomerate, Linkage};

use crate::args::{require, Args, Declined};
use crate::rapi::{SEXP, SEXPTYPE};
use crate::sexp::{attribute, inherits, is_s4, length};
use crate::threads::{Gate, Served, ThreadOp};
use crate::values::numbers;
use crate::vectors::{filled, Numbers};

pub static OPS: [ThreadOp; 1] = [ThreadOp::unproven("hclust", hclust)];

const LINKAGES: [(&str, Linkage); 8] = [
    ("complete", Linkage::Complete),
    ("ward.D", Linkage::Ward),
    ("ward.D2", Linkage::WardSquared),
    ("single", Linkage::Single),
    ("average", Linkage::Average),
    ("mcquitty", Linkage::McQuitty),
    ("median", Linkage::Median),
    ("centroid", Linkage::Centroid),
];

/// R refuses more objects.
const MOST_OBJECTS: f64 = 65536.0;

/// Its declaration makes R's object of the result's four columns.
fn hclust(args: &Args, gate: &Gate) -> Served<SEXP> {
    let linkage = args.choice(c"method", &LINKAGES)?;
    let value = args.required(c"d")?;
    let size = attribute(value, c"Size").filter(|&size| length(size) == 1);
    let count = size.and_then(|size| numbers(size)?.next());
    let count = count.filter(|count| (2.0..=MOST_OBJECTS).contains(count));
    let count = count.ok_or(Declined::NotOurs)? as usize;
    let given = Numbers::of_any_class(value)?;
    let is_usual = inherits(value, c"dist") && !is_s4(value);
    require(
        is_usual && given.length == count * (count - 1) / 2,
        Declined::NotOurs,
    )?;
    let has_members = args.present(c"members").is_some();
    require(gate.has_read_all(args), Declined::NotOurs)?;
    gate.admit(args, given.length, 10.0)?;
    require(!has_members, Declined::Lacking("`members`"))?;

    let result = gate.allocate(SEXPTYPE::REALSXP, 4 * count)?;
    let (cells, out) = (given.cells(), filled(result));
    gate.run(|team| agglomerate(team, (cells, count), linkage, out).map(|()| result))
}

//! Matrix products, wherever their matrices lie.
//!
//! One planner cuts a product into pieces. A piece whose sums are whole and go to the host is
//! streamed through its device. Any other is added to a resident matrix.

mod accumulate;
mod factor;
mod product;
mod scaling;
mod streamed;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Arc;

use factor::oriented;
pub use product::{Product, Split};

use crate::kernels::gemm::Variant;
use crate::matrix::{MatrixMut, MatrixRef, Placement, Resident, Scope};
use crate::plan::bands::{bands, triangle_bands};
use crate::plan::cuts;
use crate::plan::pieces::{pieces, Block, Piece};
use crate::runtime::{Device, Family, HostResult, Token, View};
use crate::{Error, Precision, Result};

type Blocks<'a> = Vec<Block<&'a Arc<Device>>>;

/// A panel that cannot be streamed takes at most this share of a device's capacity, with its sums.
const PANEL_SHARE: usize = 4;

pub async fn gemm(scope: &Scope<'_>, product: &Product, to: &MatrixMut) -> Result<()> {
    let [rows, cols, _] = product.extents()?;
    to.require_shape([rows, cols])?;
    match to {
        MatrixMut::Host(to) if can_stream(product)? => {
            // Finding the scales takes a pass over both factors, and singles seldom need any.
            let are_plain = product.factors().iter().all(|x| x.resident().is_none());
            if are_plain && scope.prec == Some(Precision::F32) {
                let needs_scales = Arc::default();
                stream(scope, product, to, Some(&needs_scales))?;
                scope.finish().await;
                if !needs_scales.load(Ordering::Relaxed) {
                    return Ok(());
                }
                scope.token.clear_bands();
            }
            stream(scope, product, to, None)
        }
        MatrixMut::Host(to) => in_panels(scope, product, to).await,
        MatrixMut::Resident(_) => to.deliver(resident(scope, product).await?, scope.token),
    }
}

/// Makes the result on the devices and fetches it, for one panel of a plain factor at a time.
async fn in_panels(scope: &Scope<'_>, product: &Product, to: &HostResult) -> Result<()> {
    let (extents, token) = (product.extents()?, scope.token);
    let (side, plain) = match product.factors() {
        [MatrixRef::Host(a), MatrixRef::Resident(_)] if product.addend().is_none() => (0, a),
        [MatrixRef::Resident(_), MatrixRef::Host(b)] if product.addend().is_none() => (1, b),
        _ => {
            resident(scope, product).await?.download(to, token);
            return Ok(());
        }
    };
    let (placement, prec) = setting(scope, product)?;
    let capacities = placement.devices.iter();
    let room = capacities.map(|device| device.memory(token).working_capacity() / PANEL_SHARE);
    // A device holds its own sums and those that arrive from another.
    let line_bytes = (extents[2] + 2 * extents[1 - side]) * prec.accumulator().bytes();
    let width = room.min().unwrap_or_default() / line_bytes.max(1);
    for lines in cuts(0..extents[side], width) {
        if lines.start > 0 {
            scope.finish().await;
        }
        let (rows, cols) = oriented(product.depth_major()[side], lines.clone(), 0..extents[2]);
        let (mut part, mut ranges) = (product.clone(), [0..extents[0], 0..extents[1]]);
        match side {
            0 => part.a = MatrixRef::Host(plain.window(rows, cols)),
            _ => part.b = Some(MatrixRef::Host(plain.window(rows, cols))),
        }
        ranges[side] = lines;
        let ([rows, cols], sums) = (ranges, resident(scope, &part).await?);
        sums.download(&to.window(rows, cols), token);
    }
    token.clear_bands();
    placement.note(extents[0], prec, token);
    Ok(())
}

/// The product as a resident matrix.
pub async fn resident(scope: &Scope<'_>, product: &Product) -> Result<Resident> {
    let ([rows, cols, _], token) = (product.extents()?, scope.token);
    let (placement, prec) = setting(scope, product)?;
    let variant = Variant {
        precs: [prec; 2],
        transposed: product.transposes(),
        aligned: product
            .factors()
            .iter()
            .all(|x| View::aligns(x.shape(), prec)),
    };
    let test = move |stream: &_| variant.prove_for(stream, rows, cols);
    scope
        .prove(&placement, Family::Products, prec, test)
        .await?;

    let a = product.a.on_devices(&placement, prec, token)?;
    let b = match &product.b {
        Some(b) => b.on_devices(&placement, prec, token)?,
        None => a.clone(),
    };
    // Partial sums from several bands are rounded to half precision only at the end.
    let whole = [&a, &b]
        .iter()
        .all(|x| x.bands.len() == 1 && x.placement == placement);
    let sums = if whole { prec } else { prec.accumulator() };
    let result = Resident::alloc(rows, cols, sums, &placement, token)?;
    placement.note(rows, prec, token);

    let targets = result.bands.iter().map(|band| Block {
        device: Some(band.device()),
        ranges: [
            band.rows.clone(),
            if product.is_symmetric() {
                band.rows.start
            } else {
                0
            }..cols,
        ],
    });
    let pieces = plan(product, [Some(&a), Some(&b)], targets.collect())?;
    accumulate::run(product, [&a, &b], &pieces, &result, token)?;
    result.moved(&placement, prec, token)
}

fn setting(scope: &Scope<'_>, product: &Product) -> Result<(Placement, Precision)> {
    let operands = || product.factors().into_iter().chain(product.addend());
    Ok((scope.placement(operands())?, scope.precision(operands())))
}

/// The pieces that make the `result`, from factors that are resident or else on the host.
fn plan<'a>(
    product: &Product,
    factors: [Option<&'a Resident>; 2],
    result: Blocks<'a>,
) -> Result<Vec<Piece<&'a Arc<Device>>>> {
    let extents = product.extents()?;
    let [left, right] = [0, 1].map(|side| {
        let (outer, depth) = (0..extents[side], 0..extents[2]);
        let Some(matrix) = factors[side] else {
            return vec![Block {
                device: None,
                ranges: [outer, depth],
            }];
        };
        let blocks = matrix.bands.iter().map(|band| Block {
            device: Some(band.device()),
            ranges: match product.depth_major()[side] {
                true => [outer.clone(), band.rows.clone()],
                false => [band.rows.clone(), depth.clone()],
            },
        });
        blocks.collect()
    });
    Ok(pieces([&left, &right], &result))
}

/// Whether each piece would have whole sums, and need nothing from another device.
fn can_stream(product: &Product) -> Result<bool> {
    let has_depth = product.extents()?[2] > 0;
    let whole_sums = |x: &Resident, side: usize| {
        has_depth && (x.bands.len() == 1 || !product.depth_major()[side])
    };
    Ok(product.addend().is_none()
        && match product.factors().map(MatrixRef::resident) {
            [None, None] => true,
            [Some(a), None] => whole_sums(a, 0),
            [None, Some(b)] => whole_sums(b, 1),
            [Some(_), Some(_)] => false,
        })
}

fn stream(
    scope: &Scope<'_>,
    product: &Product,
    to: &HostResult,
    needs_scales: Option<&Arc<AtomicBool>>,
) -> Result<()> {
    let ((placement, prec), token) = (setting(scope, product)?, scope.token);
    let in_prec = |x: &MatrixRef| {
        x.resident()
            .map(|x| x.moved(&x.placement, prec, token))
            .transpose()
    };
    let [a, b] = product.factors().map(in_prec);
    let (a, b) = (a?, b?);
    let factors = [a.as_ref(), b.as_ref()];
    let targets = match (0..2).find_map(|side| Some((side, factors[side]?))) {
        Some((side, matrix)) => {
            matrix.placement.note(to.shape()[side], prec, token);
            vec![Block {
                device: None,
                ranges: [0..to.rows(), 0..to.cols()],
            }]
        }
        None => shares(product, &placement, prec, token)?,
    };
    streamed::run(
        product,
        factors,
        &plan(product, factors, targets)?,
        (prec, needs_scales),
        to,
        token,
    )
}

/// The part of the result that each device computes when no factor is resident.
fn shares<'a>(
    product: &Product,
    placement: &'a Placement,
    prec: Precision,
    token: &Token,
) -> Result<Blocks<'a>> {
    let [rows, cols, _] = product.extents()?;
    let all = [placement.devices.len()];
    let groups = match &product.split {
        Split::Replicas(sizes) if !product.is_symmetric() => &sizes[..],
        _ => &all,
    };
    if groups.iter().sum::<usize>() != all[0] {
        return Err(Error::Input(
            "The replicas must share all the devices among them.".into(),
        ));
    }
    let by_rows = matches!(product.split, Split::LongerSide) && rows > cols;
    let (mut blocks, mut first) = (Vec::new(), 0);
    for (size, rows) in groups.iter().zip(bands(rows, &vec![1.0; groups.len()])) {
        let members = first..first + size;
        first = members.end;
        let devices = &placement.devices[members.clone()];
        let weights = Placement::new(devices.to_vec(), Some(&placement.weights[members]))?.weights;
        let parts = match product.is_symmetric() {
            true => triangle_bands(cols, &weights),
            false => bands(if by_rows { rows.len() } else { cols }, &weights),
        };
        for (device, band) in devices.iter().zip(parts) {
            device.require_for_products(prec, token)?;
            token.note_band(device.id, band.clone(), prec);
            let ranges = match (product.is_symmetric(), by_rows) {
                (true, _) => [0..band.end, band],
                (false, true) => [band, 0..cols],
                (false, false) => [rows.clone(), band],
            };
            blocks.push(Block {
                device: Some(device),
                ranges,
            });
        }
    }
    Ok(blocks)
}

//! Cuts a product into pieces and gives each a device, wherever its matrices lie.

use std::ops::Range;

use super::overlap;

/// A rectangle of a matrix, and the device that holds it or is meant to compute it.
///
/// The ranges of a factor are the result's rows or columns, and then the depth. Those of the
/// result are its rows and columns.
#[derive(Clone, Debug)]
pub struct Block<D> {
    /// `None` for memory on the host, which is equally far from every device.
    pub device: Option<D>,
    pub ranges: [Range<usize>; 2],
}

/// The sums over `depth` for the cells `outer` of the result.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece<D> {
    pub device: D,
    /// Which block of each factor it reads.
    pub factors: [usize; 2],
    /// Which block of the result it adds to.
    pub target: usize,
    pub outer: [Range<usize>; 2],
    pub depth: Range<usize>,
}

/// A piece for every pair of blocks that share terms and meet a block of the result, in a fixed
/// order. It runs on whichever factor's device leaves the fewest cells to move, or on the result's
/// if both factors are on the host. Only then may it have no depth.
pub fn pieces<D: Copy + PartialEq>(
    [left, right]: [&[Block<D>]; 2],
    result: &[Block<D>],
) -> Vec<Piece<D>> {
    let mut found = Vec::new();
    for (target, c) in result.iter().enumerate() {
        for (i, a) in left.iter().enumerate() {
            for (j, b) in right.iter().enumerate() {
                let outer = [
                    overlap(&a.ranges[0], &c.ranges[0]),
                    overlap(&b.ranges[0], &c.ranges[1]),
                ];
                let depth = overlap(&a.ranges[1], &b.ranges[1]);
                let [m, n, k] = [outer[0].len(), outer[1].len(), depth.len()];
                let cells = [(a.device, m * k), (b.device, n * k), (c.device, m * n)];
                let moved = |device: &D| -> usize {
                    let elsewhere = cells.iter().filter(|block| block.0 != Some(*device));
                    elsewhere.map(|block| block.1).sum()
                };
                let device = match [a.device, b.device].into_iter().flatten().min_by_key(moved) {
                    Some(device) => (k > 0).then_some(device),
                    None => c.device,
                };
                if let Some(device) = device.filter(|_| m * n > 0) {
                    found.push(Piece {
                        device,
                        factors: [i, j],
                        target,
                        outer,
                        depth,
                    });
                }
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(device: Option<u8>, first: Range<usize>, second: Range<usize>) -> Block<u8> {
        Block {
            device,
            ranges: [first, second],
        }
    }

    #[test]
    fn each_term_of_each_cell_is_in_one_piece_wherever_the_matrices_lie() {
        let layouts = |first: usize, second: usize| {
            [
                vec![block(None, 0..first, 0..second)],
                vec![
                    block(Some(0), 0..2, 0..second),
                    block(Some(1), 2..first, 0..second),
                ],
                vec![
                    block(Some(1), 0..first, 0..3),
                    block(Some(2), 0..first, 3..3),
                    block(Some(0), 0..first, 3..second),
                ],
            ]
        };
        let [m, n, k] = [5, 4, 7];
        for left in layouts(m, k) {
            for right in layouts(n, k) {
                for result in &layouts(m, n)[1..] {
                    let mut counts = vec![0; m * n * k];
                    for Piece { outer, depth, .. } in pieces([&left, &right], result) {
                        for (i, j) in outer[0]
                            .clone()
                            .flat_map(|i| outer[1].clone().map(move |j| (i, j)))
                        {
                            depth.clone().for_each(|l| counts[(i * n + j) * k + l] += 1);
                        }
                    }
                    assert!(counts.iter().all(|&count| count == 1));
                }
            }
        }
    }

    #[test]
    fn a_piece_runs_beside_its_larger_factor() {
        let device = |left, right| {
            let factors = [[block(left, 0..9, 0..99)], [block(right, 0..90, 0..99)]];
            pieces([&factors[0], &factors[1]], &[block(Some(0), 0..9, 0..90)])[0].device
        };
        assert_eq!(
            [
                device(Some(0), Some(1)),
                device(Some(2), None),
                device(None, None)
            ],
            [1, 2, 0]
        );
    }
}

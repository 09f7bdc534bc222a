//! The constants with which integers are taken to residues and back.

/// Pairwise coprime, and each above 128, so that a residue less 128 fits a signed byte.
const MODULI: [u32; 28] = [
    256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193, 191, 181, 179,
    173, 167, 163, 157, 151, 149, 139, 137, 131,
];

/// The fewest moduli whose rounding of the factors costs less than a BLAS's rounding of its sums.
pub const USUAL: usize = 15;
/// The counts in use, since each is a kernel to compile.
pub const COUNTS: [usize; 8] = [4, 8, USUAL, 16, 18, 21, 24, MODULI.len()];

const LIMB_BITS: usize = 16;

/// The binary places that lines of 2-norm 1 can keep, with every sum of products inside 0.47 of
/// the product of `count` moduli.
pub fn places(count: usize) -> usize {
    let bits: f64 = MODULI[..count].iter().map(|&m| f64::from(m).log2()).sum();
    ((bits - 1.1) / 2.0) as usize
}

/// A product in 16-bit limbs, the lowest first.
fn limbs(factors: impl Iterator<Item = u32>, count: usize) -> Vec<u32> {
    let mut limbs = vec![0; count];
    limbs[0] = 1;
    for factor in factors {
        let mut carry = 0;
        for limb in &mut limbs {
            carry += *limb * factor;
            (*limb, carry) = (carry & 0xFFFF, carry >> LIMB_BITS);
        }
    }
    limbs
}

fn array(name: &str, values: impl Iterator<Item = u32>) -> String {
    let values: Vec<_> = values.map(|value| value.to_string()).collect();
    format!("const int {name}[] = {{{}}};\n", values.join(", "))
}

/// The constants for `count` moduli, as GLSL.
pub fn constants(count: usize) -> String {
    let (moduli, places) = (&MODULI[..count], places(count));
    let (narrow, wide) = (
        (places + 1).div_ceil(LIMB_BITS),
        (2 * places + 1).div_ceil(LIMB_BITS),
    );
    let others = |m: u32| moduli.iter().copied().filter(move |&other| other != m);
    let inverse = |m: u32| {
        let rest = others(m).fold(1, |product, other| product * other % m);
        (1..m).find(|x| x * rest % m == 1).unwrap_or(0)
    };
    let powers = |&m: &u32| std::iter::successors(Some(1), move |p| Some((p << LIMB_BITS) % m));
    let basis = |&m: &u32| limbs(others(m).chain([inverse(m)]), wide);
    [
        format!("#define COUNT {count}\n#define PLACES {places}\n"),
        format!("#define NARROW {narrow}\n#define WIDE {wide}\n"),
        array("MODULUS", moduli.iter().copied()),
        array("POWER", moduli.iter().flat_map(|m| powers(m).take(narrow))),
        array("BASIS", moduli.iter().flat_map(basis)),
        array(
            "SHARE",
            moduli.iter().map(|&m| ((inverse(m) << 18) + m / 2) / m),
        ),
        array("PRODUCT", limbs(moduli.iter().copied(), wide).into_iter()),
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_moduli_are_pairwise_coprime() {
        for divisor in 2..=256 {
            assert!(MODULI.iter().filter(|&m| m % divisor == 0).count() <= 1);
        }
    }

    #[test]
    fn limbs_hold_a_product_that_has_room_for_every_sum() {
        for count in COUNTS.into_iter().filter(|&count| count <= 16) {
            let product: u128 = MODULI[..count].iter().map(|&m| u128::from(m)).product();
            let found = limbs(MODULI[..count].iter().copied(), 8);
            let value = found
                .iter()
                .rfold(0, |high, &limb| (high << 16) + u128::from(limb));
            assert_eq!(value, product);
            assert!(1 << (2 * places(count)) < product / 100 * 47);
        }
    }
}

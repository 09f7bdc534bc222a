//! R's mathematical functions in GLSL. A kernel gets only those that it can reach, since the
//! compiler takes longer to read the whole library than most kernels take to run.

pub mod bounds;

use std::collections::HashSet;
use std::sync::LazyLock;

/// A function starts at the left margin, and ends on that line or with a brace at the margin.
const LIBRARY: &str = concat!(
    include_str!("exact.glsl"),
    include_str!("exponential.glsl"),
    include_str!("trigonometric.glsl"),
    include_str!("gamma.glsl"),
    include_str!("operators.glsl"),
    include_str!("normal.glsl"),
    include_str!("quantile.glsl"),
    include_str!("incomplete.glsl"),
);

/// A function with its name, or any other line.
type Piece = (Option<&'static str>, &'static str);

static PIECES: LazyLock<Vec<Piece>> = LazyLock::new(|| {
    let (mut pieces, mut rest) = (Vec::new(), LIBRARY);
    while let Some(line) = rest.split_inclusive('\n').next() {
        let name = defined_name(line);
        let opens = name.filter(|_| line.ends_with("{\n"));
        let end = opens.and_then(|_| rest.find("\n}\n"));
        let (text, after) = rest.split_at(end.map_or(line.len(), |at| at + 3));
        pieces.push((name, text));
        rest = after;
    }
    pieces
});

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The name of the function whose definition starts on this line.
fn defined_name(line: &str) -> Option<&str> {
    let head = line.trim_start_matches("precise ").split_once('(')?.0;
    let (kind, name) = head.split_once(' ')?;
    let is_word = |word: &str| !word.is_empty() && word.chars().all(is_in_word);
    let has_body = line.ends_with("{\n") || line.ends_with("}\n");
    (is_word(kind) && is_word(name) && has_body).then_some(name)
}

/// The library without the functions that the `callers` cannot reach.
pub fn library_for(callers: &[&str]) -> String {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|letter| !is_in_word(letter))
    }
    let lines = PIECES.iter().filter(|piece| piece.0.is_none());
    let code = lines.filter(|piece| !piece.1.starts_with("//"));
    let mut used: HashSet<_> = code.flat_map(|piece| words(piece.1)).collect();
    used.extend(callers.iter().flat_map(|caller| words(caller)));
    // GLSL defines a function before its callers.
    let mut kept = Vec::new();
    for &(name, text) in PIECES.iter().rev() {
        if name.is_some_and(|name| used.contains(name)) {
            used.extend(words(text));
        } else if name.is_some() {
            continue;
        }
        kept.push(text);
    }
    kept.into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_gets_what_it_can_reach_and_little_else() {
        assert_eq!(library_for(&[LIBRARY]), LIBRARY);
        let (sum, gamma) = (library_for(&["r_add(a, b)"]), library_for(&["r_gamma(a)"]));
        assert!(sum.contains("real r_add(") && !sum.contains("real r_gamma("));
        assert!(gamma.contains("real r_gamma(") && gamma.len() > sum.len());
        assert!(sum.len() < LIBRARY.len() / 3);
    }
}

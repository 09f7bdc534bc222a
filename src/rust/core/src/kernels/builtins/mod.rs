//! The package's own versions of the GLSL built-ins whose results it promises.
//!
//! A kernel that has this source keeps writing `a / b` and `sqrt(x)`. The compiler then sends
//! those to the functions here: see `runtime::substitution`.

macro_rules! for_type {
    ($($name:literal = $value:literal),*) => {
        concat!($("#define ", $name, " ", $value, "\n",)* include_str!("rounded.glsl"))
    };
}

pub const SOURCE: &str = concat!(
    include_str!("words.glsl"),
    for_type!(
        "Real" = "float",
        "Word" = "uint",
        "WORD(n)" = "uint(n)",
        "FRACTION" = "23",
        "BIAS" = "127",
        "KEPT" = "W_KEPT_32"
    ),
    "#if HAS_FP64 && !HAS_IEEE\n",
    for_type!(
        "Real" = "double",
        "Word" = "uvec2",
        "WORD(n)" = "uvec2((n), (n) >> 31)",
        "FRACTION" = "52",
        "BIAS" = "1023",
        "KEPT" = "W_KEPT_64"
    ),
    "#endif\n",
);

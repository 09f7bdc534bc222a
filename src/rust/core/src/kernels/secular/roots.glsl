// Solves a secular equation, a workgroup to each root or pole.

#define ROOTS 0u
#define WEIGHTS 1u
#define NORMS 2u

#if PREC == 64
#define real4 dvec4
const real ROUNDOFF = 1.1102230246251565e-16LF;
#else
#define real4 vec4
const real ROUNDOFF = 5.9604645e-8;
#endif
// Halving a bracket down to the smallest offset that a merge can have takes about this many steps.
#define MAX_STEPS 300u

shared real4 parts[THREADS];

real4 combined(real4 mine, bool multiplies) {
    uint me = gl_LocalInvocationIndex;
    barrier();
    parts[me] = mine;
    [[unroll]] for (uint reach = THREADS / 2; reach > 0; reach /= 2) {
        barrier();
        if (me < reach) parts[me] = multiplies ? parts[me] * parts[me + reach] : parts[me] + parts[me + reach];
    }
    barrier();
    return parts[0];
}

// Root i lies between poles i and i + 1. Each step stands in for the terms on either side by one term
// with the same value and slope, which is Li's "middle way", or else halves the bracket.
void find_root(uint i) {
    uint me = gl_LocalInvocationIndex;
    bool is_last = i + 1 == count;
    real squares = 0;
    for (uint j = me; j < count; j += THREADS) squares = fma(weight(j), weight(j), squares);
    squares = combined(real4(squares), false).x;
    real origin = pole(i), span = is_last ? 2 * squares : gap(pole(i + 1), origin);
    real below = 0, above = span, low = 0, high = span, offset = 0.5 * span;
    for (uint step = 0; step < MAX_STEPS; step++) {
        real to_below = below - offset, to_above = above - offset;
        real4 sums = real4(0);
        for (uint j = me; j < count; j += THREADS) {
            real ratio = weight(j) / distance_to(pole(j), origin, offset), term = weight(j) * ratio;
            real share = ratio * (j <= i ? to_below : to_above);
            sums += j <= i ? real4(term, 0, share * share, 0) : real4(0, term, 0, share * share);
        }
        sums = combined(sums, false);
        real f = 1 + sums.x + sums.y;
        real constant = f - sums.z / to_below - (is_last ? 0 : sums.w / to_above);
        if (step == 0 && !is_last && f < 0) {
            origin = pole(i + 1);
            below = -span;
            above = high = 0;
            offset = -offset;
        }
        if (f < 0) low = offset;
        else high = offset;

        real a = fma(constant, below + above, sums.z + sums.w), b = fma(sums.z, above, sums.w * below);
        real root = sqrt(abs(a * a - 4 * b * constant));
        real better = is_last ? sums.z / constant : a <= 0 ? (a - root) / (2 * constant) : 2 * b / (a + root);
        bool is_inside = better > low && better < high;
        real near = 4 * ROUNDOFF * abs(offset);
        if (abs(f) <= 8 * ROUNDOFF * (1 - sums.x + sums.y) || abs(better - offset) <= near || high - low <= near) {
            if (me == 0) {
                store(found(i, ORIGIN), origin);
                store(found(i, OFFSET), is_inside ? better : offset);
            }
            return;
        }
        offset = is_inside ? better : 0.5 * (low + high);
    }
    if (me == 0) store(found(i, OFFSET), NA_REAL);
}

// The weight for which the computed roots are exact. That makes the vectors orthogonal, as Gu and
// Eisenstat showed.
void fit_weight(uint j) {
    real product = 1, mine = pole(j);
    for (uint i = gl_LocalInvocationIndex; i < count; i += THREADS) {
        real distance = distance_to(mine, load(found(i, ORIGIN)), load(found(i, OFFSET)));
        product *= i == j ? distance : distance / gap(mine, pole(i));
    }
    real size = sqrt(abs(combined(real4(product, 1, 1, 1), true).x));
    if (gl_LocalInvocationIndex == 0) store(found(j, FITTED), weight(j) < 0 ? -size : size);
}

void measure_vectors(uint i) {
    real origin = load(found(i, ORIGIN)), offset = load(found(i, OFFSET));
    real4 squares = real4(0);
    for (uint j = gl_LocalInvocationIndex; j < count; j += THREADS) {
        real right = right_cell(j, origin, offset), left = left_cell(j, right, offset);
        squares += real4(right * right, left * left, 0, 0);
    }
    squares = combined(squares, false);
    if (gl_LocalInvocationIndex == 0) {
        store(found(i, RIGHT_NORM), sqrt(squares.x));
        store(found(i, LEFT_NORM), sqrt(squares.y));
    }
}

void main() {
    uint i = first + group_index();
    if (i >= count) return;
    if (task == ROOTS) find_root(i);
    else if (task == WEIGHTS) fit_weight(i);
    else measure_vectors(i);
}

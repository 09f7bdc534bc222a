// Reduces each row or column of a matrix to a tally of four numbers, or merges such tallies.
// Neighbouring threads read neighbouring cells, and the order of every sum is fixed.
//
// A sum's tally is its value, its rounding error, a mark, and the count of the terms that were left
// out. The mark is 0 until a huge term has the first two divided by SHIFT, and it takes in the terms
// that are not finite. See `Reduction` for the other tallies.

#define THREADS 256u
#define UNROLL 8u
layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr from, to;
    uint outputs, output_stride, depth_stride;
    uint depth, split_depth, lanes_log2, depth_major;
    uint reduction, skip_na, merging, planes;
    uint terms_high, terms_low;
    uint splits, first_group;
};

#define SUM 0u
#define MEAN 1u
#define SQUARES 2u
#define RANGE 3u
#define PRODUCT 4u

// No sum of fewer than SHIFT terms below HUGE overflows.
#define SHIFT 1099511627776.0
#if PREC == 64
#define Tally dvec4
#define HUGE 1e296lf
#else
#define Tally vec4
#define HUGE 1e26
#endif
#define INFINITY real(uintBitsToFloat(0x7F800000u))

shared Tally tallies[THREADS];

// Hardware differs in which of two NaNs it passes on, so NA is made to win here.
real keeping_na(real a, real b, real result) { return is_na(a) || is_na(b) ? NA_REAL : result; }

void add(inout Tally t, real x) {
    precise real sum = t.x + x;
    precise real taken = sum - t.x;
    precise real error = t.y + ((t.x - (sum - taken)) + (x - taken));
    t.xy = Tally(sum, error, 0, 0).xy;
}

// Where comparisons may ignore NaN, the exponent tells.
bool is_moderate(real x) { return abs(x) < HUGE && (HAS_IEEE != 0 || m_finite(x)); }

void scale_down(inout Tally t) {
    if (t.z == 0) t.xyz = Tally(t.xy * (1 / SHIFT), 1, 0).xyz;
}

void add_any(inout Tally t, real x) {
    if (m_finite(x)) {
        if (abs(x) >= HUGE) scale_down(t);
        add(t, t.z == 0 ? x : x * (1 / SHIFT));
    } else if (skip_na != 0 && isnan(x)) {
        t.w += 1;
    } else {
        t.z = keeping_na(t.z, x, t.z + x);
    }
}

// x as a fraction from 1/2 to 1, with its power of two added to `exponent`.
real fraction_of(real x, inout real exponent) {
    int power = m_exponent(x) + 1;
    exponent += real(power);
    return m_scale(x, -power);
}

void multiply(inout Tally t, real fraction, real exponent) {
    t.x = fraction_of(t.x * fraction, exponent);
    t.y += exponent;
}

void take(inout Tally t, real x) {
    bool finite = m_finite(x);
    if (reduction <= SQUARES) {
        precise real term = reduction == SQUARES && !isnan(x) ? x * x : x;
        add_any(t, term);
    } else if (reduction == RANGE) {
        if (finite) t.xy = Tally(min(t.x, x), max(t.y, x), 0, 0).xy;
        if (!finite || x == 0) {
            uint seen = finite ? 1u : isinf(x) ? (x > 0 ? 2u : 4u) : is_na(x) ? 16u : 8u;
            t.z = real(uint(t.z) | seen);
        }
    } else if (finite && x != 0) {
        real exponent = 0, fraction = fraction_of(x, exponent);
        multiply(t, fraction, exponent);
    } else if (skip_na == 0 || !isnan(x)) {
        t.z = keeping_na(t.z, x, t.z * x);
    }
}

void merge(inout Tally t, Tally other) {
    if (reduction <= SQUARES) {
        if (t.z != 0 || other.z != 0) {
            scale_down(t);
            scale_down(other);
        }
        add(t, other.x);
        t.y += other.y;
        t.z = keeping_na(t.z, other.z, t.z + other.z);
        t.w += other.w;
    } else if (reduction == RANGE) {
        t = Tally(min(t.x, other.x), max(t.y, other.y), real(uint(t.z) | uint(other.z)), 0);
    } else {
        multiply(t, other.x, other.y);
        t.z = keeping_na(t.z, other.z, t.z * other.z);
    }
}

// A sum's value, what rounding took from that, and the count of its terms.
Tally finished(Tally t) {
    real count = real(terms_high) * 4294967296.0 + real(terms_low) - t.w;
    real divisor = reduction == MEAN ? count : 1;
    Tally sum = Tally(t.x, 0, count, 0);
    add(sum, t.y);
    if (!m_finite(t.z)) return Tally(t.z, 0, count, 0);
    if (divisor == 0) return Tally(m_nan(), 0, 0, 0);
    // The remainder's share makes the mean of equal terms that term.
    real rough = sum.x / divisor;
    m_pair value = m_sum(rough, (m_residual(sum.x, rough, divisor) + sum.y) / divisor);
    return Tally(t.z == 0 ? value : value * SHIFT, count, 0);
}

void main() {
    uint me = gl_LocalInvocationIndex, lanes = 1u << lanes_log2, per_group = THREADS >> lanes_log2;
    uint groups = (outputs - 1) / per_group + 1, index = first_group + group_index();
    uint split = index / groups, group = index - split * groups;
    if (split >= splits) return;
    uint lane = depth_major != 0 ? me & (lanes - 1) : me / per_group;
    uint result = group * per_group + (depth_major != 0 ? me >> lanes_log2 : me % per_group);

    uint first = split * split_depth + lane, end = min(depth, (split + 1) * split_depth);
    uint terms = result < outputs && first < end ? (end - first + lanes - 1) >> lanes_log2 : 0;
    Tally t = Tally(0);
    if (reduction == RANGE) t = Tally(INFINITY, -INFINITY, 0, 0);
    if (reduction == PRODUCT) t = Tally(1, 0, 1, 0);

    if (merging != 0) {
        for (uint n = 0; n < terms; n++) {
            Tally other;
            [[unroll]] for (uint k = 0; k < 4; k++) {
                other[k] = load(cell(from, result, 4 * (first + n * lanes) + k, outputs, CELL_BYTES));
            }
            merge(t, other);
        }
    } else {
        Ptr p = cell(cell(from, 0, result, output_stride, from_bytes), 0, first, depth_stride, from_bytes);
        Ptr stride = times(depth_stride, lanes * from_bytes);
        for (; terms >= UNROLL; terms -= UNROLL) {
            real x[UNROLL];
            bool usual = reduction <= MEAN && t.z == 0;
            [[unroll]] for (uint n = 0; n < UNROLL; n++) {
                x[n] = load_from(p);
                p = plus(p, stride);
            }
            [[unroll]] for (uint n = 0; n < UNROLL; n++) usual = usual && is_moderate(x[n]);
            if (usual) {
                [[unroll]] for (uint n = 0; n < UNROLL; n++) add(t, x[n]);
            } else {
                [[unroll]] for (uint n = 0; n < UNROLL; n++) take(t, x[n]);
            }
        }
        for (; terms > 0; terms--) {
            take(t, load_from(p));
            p = plus(p, stride);
        }
    }

    uint neighbour = depth_major != 0 ? 1 : per_group;
    for (uint reach = lanes / 2; reach > 0; reach /= 2) {
        if (lane >= reach && lane < 2 * reach) tallies[me] = t;
        barrier();
        if (lane < reach) merge(t, tallies[me + reach * neighbour]);
    }
    if (result < outputs && lane == 0) {
        if (planes < 4 && reduction <= SQUARES) t = finished(t);
        [[unroll]] for (uint k = 0; k < 4; k++) {
            if (k < planes) store(cell(to, result, 4 * split + k, outputs, CELL_BYTES), t[k]);
        }
    }
}

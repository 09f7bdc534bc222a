// Makes a pair's covariance or correlation from the sums over its rows, in twice the precision. Each
// sum has a high and a low part, and an operand with one row or column stands for all of them.
#define AT(m) m(min(i, m##_nrow - 1), min(j, m##_ncol - 1))
#define SUM(m) m_sum(AT(m), AT(m##_low))
#define LESS_MEANS(sum, a, b) m_pair_sum(sum, -m_pair_quotient(m_pair_product(a, b), m_pair(n, 0)))
real n = AT(counts);
bool is_own = correlates != 0 && symmetric != 0 && i == j;
if (has_gaps == 0 && is_own) return 1;
if (n < 2 || isnan(AT(unit_x)) || isnan(AT(unit_y))) return NA_REAL;
m_pair sx = SUM(sum_x), sy = SUM(sum_y), freedom = m_pair(n - 1, 0);
m_pair vx = LESS_MEANS(SUM(square_x), sx, sx), vy = LESS_MEANS(SUM(square_y), sy, sy);
// A pair whose own means cancel more than six bits is marked with NaN.
bool is_sound = vx.x > AT(square_x) / 64 + 1e-25 && vy.x > AT(square_y) / 64 + 1e-25;
if (has_gaps != 0 && !is_sound) return m_nan();
if (is_own) return 1;
// The order of the factors must not matter, or the result would not be symmetric.
bool is_rising = sx.x < sy.x || (sx.x == sy.x && sx.y < sy.y);
m_pair joint = LESS_MEANS(SUM(x), is_rising ? sx : sy, is_rising ? sy : sx);
// What the low parts leave of a 0.
if (joint.x * joint.x < 1e-21 * (1e-21 * vx.x * vy.x)) joint = m_pair(0);
real covariance = m_pair_quotient(joint, freedom).x;
if (correlates == 0) return covariance * AT(unit_x) * AT(unit_y);

// R rounds to a double at different steps for pairwise rows, for one matrix and for two.
precise real r;
if (is_pairwise != 0) {
    bool is_less = vx.x < vy.x || (vx.x == vy.x && vx.y < vy.y);
    r = m_pair_quotient(joint, m_pair_root(m_pair_product(is_less ? vx : vy, is_less ? vy : vx))).x;
} else {
    vx = m_pair_quotient(vx, freedom);
    vy = m_pair_quotient(vy, freedom);
    precise real spread = symmetric != 0 ? sqrt(vx.x) * sqrt(vy.x) : m_pair_root(vx).x * m_pair_root(vy).x;
    r = covariance / spread;
}

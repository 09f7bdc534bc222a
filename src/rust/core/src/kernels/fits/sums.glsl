// One pass of iteratively reweighted least squares. A thread has one fit, one run of rows and one
// tile of the weighted products. `design` has a row of the basis in each column, padded with zeros.

// Beyond this, R's inverse links are cut off, or soon will be.
const real FAR_PREDICTOR = 30.0LF;

real observed(Ptr matrix, uint row, uint row_step, uint fit_step) {
    return load(advance(advance(matrix, row, 8u * row_step), fit, 8u * fit_step));
}

real combined(Ptr basis, real own, uint beta) {
    real sum = HAS_EACH ? own * get(beta + terms - 1u) : M_0;
    for (uint k = 0u; k < SHARED_TERMS; k++) {
        sum = fma(load(advance(basis, k, 8u)), get(beta + k), sum);
    }
    return sum;
}

real starting_predictor(real y, real weight) {
    if (LAW == GAUSSIAN) return y;
    real above = y == M_0 ? 1.0LF / 6.0LF : y, below = M_1;
    if (LAW == POISSON) above = y + 0.1LF;
    if (LAW == BINOMIAL) {
        above = weight * y + M_HALF;
        below = weight * (M_1 - y) + M_HALF;
    }
    return r_log(above / below);
}

struct Point {
    real mean;
    // 1 less the mean, for the binomial law.
    real rest;
    // The derivative of the mean by the predictor.
    real slope;
    real information;
};

Point point_at(real eta) {
    if (LAW == GAUSSIAN) return Point(eta, M_0, M_1, M_1);
    real e = r_exp(eta);
    if (LAW == POISSON) return Point(e, M_0, e, e);
    real scale = LAW == BINOMIAL ? M_1 : theta, share = scale / (scale + e), mean = e * share;
    return LAW == BINOMIAL ? Point(mean, share, mean * share, mean * share) : Point(e, M_0, e, mean);
}

real unit_deviance(real y, Point at) {
    if (LAW == GAUSSIAN) return (y - at.mean) * (y - at.mean);
    real sum = y > M_0 ? y * r_log((LAW == NEGATIVE_BINOMIAL ? max(y, M_1) : y) / at.mean) : M_0;
    if (LAW == POISSON) return M_2 * (sum - (y - at.mean));
    real other = LAW == BINOMIAL ? M_1 - y : y + theta;
    real expected = LAW == BINOMIAL ? at.rest : at.mean + theta;
    real second = other > M_0 ? other * r_log(other / expected) : M_0;
    return M_2 * (LAW == BINOMIAL ? sum + second : sum - second);
}

bool is_usual(real y, real eta) {
    if (LAW == GAUSSIAN) return true;
    if (y < M_0 || eta < -FAR_PREDICTOR) return false;
    return LAW == BINOMIAL ? y <= M_1 && eta <= FAR_PREDICTOR : eta <= 10.0LF * FAR_PREDICTOR;
}

// A cell of the row that has the basis, the fit's own term and the working residual.
real term(Ptr basis, uint k, real own, real residual) {
    real value = load(advance(basis, k, 8u));
    return k == terms ? residual : k == SHARED_TERMS ? own : value;
}

void main() {
    uint part = take_fit(), run = part % RUNS, left = part / RUNS, top = 0u;
    uint tiles = terms / TILE + 1u;
    if (left >= packed(tiles, 0u) || !is_running()) return;
    while (left > top) left -= ++top;

    real products[TILE * TILE];
    [[unroll]] for (uint k = 0u; k < TILE * TILE; k++) products[k] = M_0;
    real deviance = M_0, count = M_0, pearson = M_0, squares = M_0;
    bool is_sound = true;
    for (uint row = run * RUN_ROWS; row < min(rows, (run + 1u) * RUN_ROWS); row++) {
        real value = observed(y, row, y_row, y_fit), own = observed(each, row, each_row, each_fit);
        real prior = observed(weights, row, weights_row, weights_fit);
        real shift = observed(offset, row, offset_row, offset_fit);
        if (isnan(value) || isnan(own)) continue;
        Ptr basis = cell(design, 0u, row, tiles * TILE, 8u);
        real start = iteration < 2u ? starting_predictor(value, prior) : M_0;
        real eta = iteration == 0u ? start : combined(basis, own, BETA) + shift;
        is_sound = is_sound && m_finite(value) && m_finite(own) && m_finite(shift) &&
            m_finite(prior) && prior >= M_0 && is_usual(value, eta);
        Point at = point_at(eta);
        real residual = value - at.mean;
        if (LAW != GAUSSIAN) residual /= at.slope;
        if (top == 0u) {
            deviance += prior * unit_deviance(value, at);
            count += prior > M_0 ? M_1 : M_0;
            squares += own * own;
            if (WANTS_PEARSON && iteration > 0u) {
                // R pairs the last residuals with the weights that led to them.
                real last = iteration == 1u ? start : combined(basis, own, LAST_BETA) + shift;
                pearson += prior * point_at(last).information * residual * residual;
            }
        }
        // The coefficients start at 0, so the first step has to reach the whole predictor.
        if (iteration == 0u) residual += eta - shift;
        real weight = prior * at.information, across[TILE];
        [[unroll]] for (uint j = 0u; j < TILE; j++) {
            across[j] = weight * term(basis, left * TILE + j, own, residual);
        }
        [[unroll]] for (uint i = 0u; i < TILE; i++) {
            real down = term(basis, top * TILE + i, own, residual);
            [[unroll]] for (uint j = 0u; j < TILE; j++) {
                products[i * TILE + j] = fma(down, across[j], products[i * TILE + j]);
            }
        }
    }

    uint sums = SUMS + run * SUMS_PER_RUN;
    if (top == 0u) {
        put(sums + DEVIANCE, is_sound ? deviance : m_nan());
        put(sums + COUNT, count);
        put(sums + PEARSON, pearson);
        put(sums + EACH_SQUARES, squares);
    }
    [[unroll]] for (uint k = 0u; k < TILE * TILE; k++) {
        uint i = top * TILE + k / TILE, j = left * TILE + k % TILE;
        if (j <= i && i <= terms) put(sums + PRODUCTS + packed(i, j), products[k]);
    }
}

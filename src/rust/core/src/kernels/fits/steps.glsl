// What follows a pass over the rows. `design` has a column for each term: the weights that give its
// coefficient from those of the basis, and then the least pivot that can be trusted.

// The result takes the place of an operand that these stages do not read.
#define result y

const uint ADD_RUNS = 0u, ADVANCE = 1u;
// That of glm.control().
const real TOLERANCE = 1e-8LF;
// A test of convergence that is this close might go the other way in R.
const real CLOSE_CALL = 1e-12LF;
// Where the data are separated, each step moves some predictor by about 1, however late it is.
const real LONGEST_LAST_STEP = 0.25LF;
// Sums of smaller products may have underflowed.
const real LEAST_SUM = 1e-200LF;

real of_term(uint k, uint place) { return load(cell(design, place, k, terms + 1u, 8u)); }
real product(uint i, uint j) { return get(SUMS + PRODUCTS + packed(i, j)); }
real factor(uint i, uint j) { return get(FACTOR + packed(i, j)); }

void add_runs(uint place) {
    real sum = M_0;
    for (uint run = 0u; run < RUNS; run++) sum += get(SUMS + run * SUMS_PER_RUN + place);
    put(SUMS + place, sum);
}

// Cholesky's factor, with the reciprocals of its diagonal. False if a pivot is too small.
bool factorise() {
    real trace = M_0;
    for (uint k = 0u; k < SHARED_TERMS; k++) trace += product(k, k);
    for (uint i = 0u; i < terms; i++) {
        real pivot = product(i, i), size = i < SHARED_TERMS ? trace : pivot;
        for (uint j = 0u; j < i; j++) {
            real sum = product(i, j);
            for (uint k = 0u; k < j; k++) sum -= factor(i, k) * factor(j, k);
            sum *= factor(j, j);
            put(FACTOR + packed(i, j), sum);
            pivot -= sum * sum;
        }
        if (!m_finite(pivot) || pivot <= max(LEAST_SUM, size * of_term(i, terms))) return false;
        put(FACTOR + packed(i, i), M_1 / sqrt(pivot));
    }
    return true;
}

// Writes the step, and gives a bound on the square of what it adds to any predictor.
real find_step() {
    for (uint i = 0u; i < terms; i++) {
        real sum = product(terms, i);
        for (uint k = 0u; k < i; k++) sum -= factor(i, k) * get(STEP + k);
        put(STEP + i, sum * factor(i, i));
    }
    real reach = M_0;
    for (uint i = terms; i-- > 0u;) {
        real sum = get(STEP + i);
        for (uint k = i + 1u; k < terms; k++) sum -= factor(k, i) * get(STEP + k);
        sum *= factor(i, i);
        put(STEP + i, sum);
        reach += M_2 * sum * sum * (i < SHARED_TERMS ? M_1 : get(SUMS + EACH_SQUARES));
    }
    return reach;
}

// The fit's new status. One that has converged keeps the factor that gave its coefficients.
real advance_fit() {
    real deviance = get(SUMS + DEVIANCE);
    if (!m_finite(deviance)) return DOUBTED;
    bool has_settled = false;
    // A linear model always takes a second step, which refines the first.
    if (iteration > (LAW == GAUSSIAN ? 1u : 0u)) {
        real change = abs(deviance - get(LAST_DEVIANCE)), size = 0.1LF + abs(deviance);
        if (abs(change - TOLERANCE * size) < CLOSE_CALL * size) return DOUBTED;
        has_settled = change < TOLERANCE * size;
    }
    put(LAST_DEVIANCE, deviance);
    if (!has_settled && (iteration == MOST_ITERATIONS || !factorise())) return DOUBTED;
    real reach = find_step();
    if (has_settled) {
        bool is_still = LAW == GAUSSIAN || reach < LONGEST_LAST_STEP * LONGEST_LAST_STEP;
        return is_still ? CONVERGED : DOUBTED;
    }
    for (uint k = 0u; k < terms; k++) {
        real last = iteration == 0u ? M_0 : get(BETA + k);
        put(LAST_BETA + k, last);
        put(BETA + k, last + get(STEP + k));
    }
    return RUNNING;
}

void report(uint place, real value) {
    store(cell(result, place, fit, 2u * terms + 3u, 8u), get(STATUS) == CONVERGED ? value : m_nan());
}

void report_term(uint term) {
    real solved[MOST_TERMS], coefficient = M_0, variance = M_0;
    for (uint i = term; i < terms; i++) {
        real sum = of_term(term, i);
        coefficient += sum * get(BETA + i);
        for (uint k = term; k < i; k++) sum -= factor(i, k) * solved[k];
        solved[i] = sum * factor(i, i);
        variance += solved[i] * solved[i];
    }
    report(term, coefficient);
    report(terms + term, variance);
    if (term == 0u) {
        report(2u * terms, get(SUMS + DEVIANCE));
        report(2u * terms + 1u, get(SUMS + COUNT));
        report(2u * terms + 2u, get(SUMS + (WANTS_PEARSON ? PEARSON : DEVIANCE)));
    }
}

void main() {
    uint part = take_fit();
    if (stage == ADD_RUNS) {
        if (part < SUMS_PER_RUN && is_running()) add_runs(part);
    } else if (stage == ADVANCE) {
        if (part == 0u && is_running()) put(STATUS, advance_fit());
    } else if (part < terms) {
        report_term(part);
    }
}

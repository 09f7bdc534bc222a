// What both kernels of a fit know. A fit has one row of `work`, so that neighbouring threads, which
// have neighbouring fits, read neighbouring cells.

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr design, work, y, weights, offset, each;
    real theta;
    // The cells from one observation to the next, and from one fit to the next.
    uint y_row, y_fit, weights_row, weights_fit, offset_row, offset_fit, each_row, each_fit;
    uint rows, fits, ld, terms, switches, iteration, stage, first;
};

const uint GAUSSIAN = 0u, BINOMIAL = 1u, POISSON = 2u, NEGATIVE_BINOMIAL = 3u;
#define LAW (switches & 3u)
#define HAS_EACH ((switches & 4u) != 0u)
#define WANTS_PEARSON ((switches & 8u) != 0u)
#define SHARED_TERMS (terms - (HAS_EACH ? 1u : 0u))

const real RUNNING = 0.0LF, CONVERGED = 1.0LF, DOUBTED = 2.0LF;

// The place of cell (i, j) in a lower triangle that is stored by rows.
uint packed(uint i, uint j) { return i * (i + 1u) / 2u + j; }

// The sums over a run of rows. The products are those of the terms and the working residual.
const uint DEVIANCE = 0u, COUNT = 1u, PEARSON = 2u, EACH_SQUARES = 3u, PRODUCTS = 4u;
#define SUMS_PER_RUN (PRODUCTS + packed(terms + 1u, 0u))
#define RUNS ((rows + RUN_ROWS - 1u) / RUN_ROWS)

// The columns of `work`. The first run's sums become the totals.
const uint STATUS = 0u, LAST_DEVIANCE = 1u, BETA = 2u;
#define LAST_BETA (BETA + terms)
#define STEP (BETA + 2u * terms)
#define FACTOR (BETA + 3u * terms)
#define SUMS (FACTOR + packed(terms, 0u))

uint fit;

real get(uint column) { return load(cell(work, fit, column, ld, 8u)); }
void put(uint column, real value) { store(cell(work, fit, column, ld, 8u), value); }

// Sets `fit`, and gives the thread's number among those of that fit.
uint take_fit() {
    uint thread = (first + group_index()) * THREADS + gl_LocalInvocationID.x;
    fit = thread % fits;
    return thread / fits;
}

bool is_running() { return iteration == 0u || get(STATUS) == RUNNING; }

// Narrows a bracket around each of the largest eigenvalues of a tridiagonal matrix, a thread to
// each. An eigenvalue is above its bracket's low end, and at most its high end.

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    // `entries` has a column for each row of the matrix: the entry before the diagonal, and that on it.
    Ptr entries, brackets;
    uint order, count, steps, first_group;
    real tiny;
};

// The eigenvalues up to x are as many as the negative pivots of T - x I. No entry is squared, so a
// small one cannot underflow.
uint count_up_to(real x) {
    uint found = 0;
    precise real pivot = 1;
    for (uint i = 0; i < order; i++) {
        real link = load(cell(entries, 0, i, 2, CELL_BYTES));
        pivot = (load(cell(entries, 1, i, 2, CELL_BYTES)) - x) - link * (link / pivot);
        if (abs(pivot) < tiny) pivot = -tiny;
        found += uint(pivot < 0);
    }
    return found;
}

// The sign is settled first, then the exponent, and then the digits.
real middle(real low, real high) {
    if (low < 0 && high > 0) return 0;
    real near = max(min(abs(low), abs(high)), tiny), far = max(abs(low), abs(high));
    precise real between = far > 4 * near ? sqrt(near) * sqrt(far) : 0.5 * (near + far);
    return high > 0 ? between : -between;
}

void main() {
    uint rank = (first_group + group_index()) * THREADS + gl_LocalInvocationIndex;
    if (rank >= count) return;
    Ptr mine = cell(brackets, 0, rank, 2, CELL_BYTES);
    real low = load(mine), high = load(advance(mine, 1, CELL_BYTES));
    for (uint step = 0; step < steps; step++) {
        real x = middle(low, high);
        if (x <= low || x >= high) break;
        if (count_up_to(x) >= order - rank) high = x;
        else low = x;
    }
    store(mine, low);
    store(advance(mine, 1, CELL_BYTES), high);
}

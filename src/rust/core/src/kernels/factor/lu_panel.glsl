// One step of Gaussian elimination on a tall panel, with a thread to each row. It eliminates
// column `next - 1` with the best row that the last step's workgroups nominated, and nominates
// rows for column `next`.
//
// Rows stay where they are, so that no workgroup writes what another reads. `places` says where
// the exchanges so far would have put each row, and `chosen` lists the pivots' rows.

layout(local_size_x = THREADS) in;

// The two halves of a cell's magnitude, its row's place, and its row.
#define Ballot uvec4
const Ballot BLANK = Ballot(0, 0, ~0u, 0);

layout(buffer_reference, buffer_reference_align = 16) buffer Ballots { Ballot at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Rows { uint at[]; };

layout(push_constant) uniform Arguments {
    Ptr panel;
    Rows places, chosen;
    Ballots cast_before, cast_now;
    uint ld, rows, width, next;
};

shared uint tally[2][4];
shared real pivot_row[WIDTH];

Ballot ballot_for(real value, uint place, uint row) {
#if PREC == 64
    return Ballot(unpackDouble2x32(abs(value)).yx, place, row);
#else
    return Ballot(floatBitsToUint(abs(value)), 0, place, row);
#endif
}

// As in LAPACK, the first of the largest wins.
bool beats(Ballot a, Ballot b) { return a.x != b.x ? a.x > b.x : a.y != b.y ? a.y > b.y : a.z < b.z; }

// Whether no thread of the workgroup has a better ballot.
bool wins(Ballot mine, uint election) {
    atomicMax(tally[election][0], mine.x);
    barrier();
    bool leads = mine.x == tally[election][0];
    if (leads) atomicMax(tally[election][1], mine.y);
    barrier();
    leads = leads && mine.y == tally[election][1];
    if (leads) atomicMax(tally[election][2], ~mine.z);
    barrier();
    return leads && ~mine.z == tally[election][2];
}

void main() {
    uint me = gl_LocalInvocationIndex, row = gl_GlobalInvocationID.x;
    if (me < 8) tally[me / 4][me % 4] = 0;
    Ballot best = BLANK;
    if (next > 0 && me < gl_NumWorkGroups.x) best = cast_before.at[me];

    uint column = max(next, 1) - 1, count = next == 0 ? 1 : width - column;
    Ptr mine = cell(panel, min(row, rows - 1), column, ld, CELL_BYTES);
    uint place = next > 0 && row < rows ? places.at[row] : row;
    real cells[WIDTH];
    [[unroll]] for (uint k = 0; k < WIDTH; k++) {
        cells[k] = 0;
        if (k < count) cells[k] = load(cell(mine, 0, k, ld, CELL_BYTES));
    }
    barrier();

    real candidate = cells[0];
    if (next > 0) {
        for (uint group = me + THREADS; group < gl_NumWorkGroups.x; group += THREADS) {
            Ballot other = cast_before.at[group];
            if (beats(other, best)) best = other;
        }
        if (wins(best, 0)) tally[0][3] = best.w;
        barrier();
        uint winner = tally[0][3];
        if (me < count) pivot_row[me] = load(cell(panel, winner, column + me, ld, CELL_BYTES));
        if (row == 0) chosen.at[column] = winner;
        place = row == winner ? column : place == column ? ~tally[0][2] : place;
        barrier();

        if (row < rows && place > column) {
            real multiplier = multiplier_for(cells[0], divisor(pivot_row[0]));
            store(mine, multiplier);
            [[unroll]] for (uint k = 1; k < WIDTH; k++) {
                cells[k] = fma(-multiplier, pivot_row[k], cells[k]);
                if (k < count) store(cell(mine, 0, k, ld, CELL_BYTES), cells[k]);
            }
            candidate = cells[1];
        }
    }
    if (row < rows) places.at[row] = place;

    if (next < width) {
        bool stands = row < rows && place >= next;
        Ballot ballot = stands ? ballot_for(candidate, place, row) : BLANK;
        // The first thread speaks for a workgroup with no row left.
        if (wins(ballot, 1) && (stands || me == 0)) cast_now.at[gl_WorkGroupID.x] = ballot;
    }
}

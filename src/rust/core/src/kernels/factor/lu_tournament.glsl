// One round of a tournament for a panel's pivots. Each workgroup eliminates among its own entrants,
// a row to a thread, and sends on the rows that it took as pivots. The panel is not changed.
//
// The last round, which has one workgroup, also leaves the rows of U and the plan for row_swaps.glsl.

layout(local_size_x = THREADS) in;

const uint NOBODY = ~0u;
const uint STAGE = HAS_SLOW_COMPILER != 0 ? WIDTH : 8;

layout(buffer_reference, buffer_reference_align = 4) buffer Rows { uint at[]; };

layout(push_constant) uniform Arguments {
    Ptr panel, upper;
    Rows entrants, winners, places;
    uint ld, count, width, is_first;
};

shared uint best[WIDTH], won[WIDTH];
// A bit for each of the top rows that has won, and for each winner from below them.
shared uint staying, rising;
shared real pivot_row[WIDTH];
shared Divisor pivot;

// The leading bits of a magnitude, and then what makes the first thread win a tie.
uint score(real value) {
#if PREC == 64
    uint size = unpackDouble2x32(abs(value)).y;
#else
    uint size = floatBitsToUint(abs(value));
#endif
    size = value == 0 ? 0u : max(size, THREADS);
    return 1u << 31 | size & ~(THREADS - 1u) | THREADS - 1u - gl_LocalInvocationIndex;
}

void main() {
    uint me = gl_LocalInvocationIndex, row = gl_GlobalInvocationID.x;
    row = row >= count ? NOBODY : is_first != 0 ? row : entrants.at[row];
    real cells[WIDTH];
    [[unroll]] for (uint k = 0; k < WIDTH; k++) {
        cells[k] = 0;
        if (k < width && row != NOBODY) cells[k] = load(cell(panel, row, k, ld, CELL_BYTES));
    }
    if (me < WIDTH) {
        best[me] = 0;
        won[me] = NOBODY;
    }
    if (me == 0) staying = rising = 0;
    barrier();

    bool is_last = gl_NumWorkGroups.x == 1;
    // Each stage has fewer columns left than the one before.
    [[unroll]] for (uint done = 0; done < WIDTH; done += STAGE) {
        [[dont_unroll]] for (uint k = done; k < min(done + STAGE, width); k++) {
            uint mine = row == NOBODY ? 0u : score(cells[0]);
            atomicMax(best[k], mine);
            barrier();
            if (mine != 0 && mine == best[k]) {
                pivot = divisor(cells[0]);
                [[unroll]] for (uint n = 0; n < WIDTH - done; n++) pivot_row[n] = cells[n];
                won[k] = row;
                row = NOBODY;
            }
            barrier();
            if (is_last && me < WIDTH) store(cell(upper, me, k, WIDTH, CELL_BYTES), pivot_row[me]);
            if (row != NOBODY) {
                real multiplier = multiplier_for(cells[0], pivot);
                // Registers cannot be indexed by a variable, so the next column moves to the front.
                [[unroll]] for (uint n = 1; n < WIDTH - done; n++) {
                    cells[n - 1] = fma(-multiplier, pivot_row[n], cells[n]);
                }
            }
        }
    }

    if (me < width) {
        winners.at[gl_WorkGroupID.x * width + me] = won[me];
        if (won[me] < width) atomicOr(staying, 1u << won[me]);
        else atomicOr(rising, 1u << me);
    }
    barrier();
    if (is_last && me < width) {
        // The top rows that have lost take the places of the risen ones, in order.
        uint left = rising;
        for (int turn = bitCount(~staying & (1u << me) - 1u); turn > 0; turn--) left &= left - 1u;
        places.at[me] = (staying >> me & 1u) != 0 ? 0u : won[findLSB(left)];
    }
}

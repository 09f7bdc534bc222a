// What the generated code of formula.rs builds on. A launch covers a run of one band's cells.

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Run {
    Ptr result;
    // The slots that do not fit below.
    Ptr table;
    Ptr overflow_flags;
    uint count;
    // The band's height and its first row in the matrix.
    uint rows;
    uint first_row;
    // Where in the band the run starts.
    uint start_i;
    uint start_j;
    // The compiler cannot know that this is 0.
    uint zero;
    // The operands: addresses, scalars and pairs of sizes.
    uvec2 slots[PUSHED_SLOTS];
} run;

layout(buffer_reference, buffer_reference_align = 8) buffer Slot { uvec2 bits; };
uvec2 spilled_slot(uint n) { return Slot(advance(run.table, n, 8u)).bits; }

#if HAS_INT64
Ptr slot_address(uvec2 bits) { return packUint2x32(bits); }
#else
Ptr slot_address(uvec2 bits) { return bits; }
#endif

#if PREC == 64
real slot_scalar(uvec2 bits) { return packDouble2x32(bits); }
#else
real slot_scalar(uvec2 bits) { return uintBitsToFloat(bits.x); }
#endif

#if HAS_IEEE
real m_opaque(real x) { return x; }
#elif PREC == 64
real m_opaque(real x) { return packDouble2x32(unpackDouble2x32(x) + uvec2(0u, run.zero)); }
#else
real m_opaque(real x) { return uintBitsToFloat(floatBitsToUint(x) + run.zero); }
#endif

layout(buffer_reference, buffer_reference_align = 4) writeonly buffer Flag { uint raised; };

void note_overflow(real x) {
#if PREC < 64
    bool overflowed = m_finite(x) ? PREC == 16 && abs(x) >= M_HALF_OVERFLOW : m_overflowed;
    if (overflowed) Flag(advance(run.overflow_flags, PREC / 32, 4u)).raised = 1u;
#endif
}

// A flag is read first, since writes to one address would queue up and reads do not.
void set_flag(Ptr flags, uint n) {
    Cell32 flag = Cell32(advance(flags, n, 4u));
    if (flag.value == 0.0) flag.value = 1.0;
}

// The row and column in the band of the run's cell k.
uvec2 place_of(uint k) {
    uint down = run.start_i + k;
    uint across = down / run.rows;
    return uvec2(down - across * run.rows, run.start_j + across);
}

// The cell at `place` when a tile with `size` rows and columns is repeated over the band.
// A tile has the band's height, or one row.
Ptr tile_cell(Ptr tile, uvec2 size, uvec2 place, uint bytes) {
    uint j = size.y == 1u ? 0u : place.y;
    if (j >= size.y) j %= size.y;
    return cell(tile, size.x == 1u ? 0u : place.x, j, size.x, bytes);
}

// Cell (i, j) of a matrix in bands of `height` rows, whose addresses are in `table`.
Ptr banded_cell(Ptr table, uint i, uint j, uint rows, uint height, uint bytes) {
    uint band = i / height, top = band * height;
    Ptr start = slot_address(Slot(advance(table, band, 8u)).bits);
    return cell(start, i - top, j, min(height, rows - top), bytes);
}

struct Inputs {
    real value[INPUTS];
};

Inputs gather_inputs(uint k);
real evaluate_cell(Inputs inputs, uint k);

void main() {
    uint first = group_index() * (THREADS * CELLS) + gl_LocalInvocationID.x;
    if (first >= run.count) return;
    // Memory speed needs all of a thread's loads in flight before its first store.
    Inputs inputs[CELLS];
    [[unroll]] for (uint c = 0u; c < CELLS; c++) {
        inputs[c] = gather_inputs(min(first + c * THREADS, run.count - 1u));
    }
    [[unroll]] for (uint c = 0u; c < CELLS; c++) {
        uint k = first + c * THREADS;
        if (k < run.count) {
            m_overflowed = false;
            real x = evaluate_cell(inputs[c], k);
#if PREC < 64 && CELLS_ARE_LIGHT
            // Watching each step costs a light formula a fifth of its speed. The compiler drops it
            // from the evaluation above, since only this rare one is asked what it saw.
            m_overflowed = false;
            if (!m_finite(x)) x = evaluate_cell(inputs[c], k);
#endif
            note_overflow(x);
            store(advance(run.result, k, CELL_BYTES), x);
        }
    }
}

// Adds up Spearman's totals over the rows that each pair of columns shares. A score is twice the
// distance of a row's rank among those rows from their mean rank, and the extent is one less than
// their number.
//
// Nothing is sorted again. The whole part of a rank in its own column names a slot. A team of
// threads counts the shared rows in each slot, and the running sums of those counts are the new
// ranks. Each thread has a run of slots to add up.

layout(push_constant) uniform Arguments {
    Ptr x, y, totals;
    uint height, width, is_diagonal;
    // Each workgroup of the batch has 2 * THREADS runs here.
    Ptr slots;
    uint rows, team, run_log2;
    uint first_of_batch, first_group;
};

layout(buffer_reference, buffer_reference_align = 4) coherent buffer Slot { uint count; };

// The rows in each thread's run, and in the runs before it, on each side.
shared uvec2 in_run[THREADS], before_run[THREADS];

// Neighbouring threads' runs are interleaved, which keeps their reads together.
Slot slot_of(uint thread, uint place, uint side) {
    uint line = (((first_group + group_index()) << run_log2) + place) * 2u + side;
    return Slot(cell(slots, thread, line, THREADS, 4u));
}

void meet() {
    memoryBarrierBuffer();
    barrier();
}

// Whether both columns have this row. If so, `slot` is the one that it has on each side.
bool find_slots(uint row, uvec2 cols, out uvec2 slot) {
    uvec2 bits = uvec2(
        Word(cell(x, row, cols.x, rows, 4u)).bits, Word(cell(y, row, cols.y, rows, 4u)).bits
    );
    bool is_shared = max(bits.x, bits.y) < MISSING;
    slot = is_shared ? uvec2(uintBitsToFloat(bits)) - 1u : uvec2(0u);
    return is_shared;
}

uvec2 plus_product(uvec2 sum, int a, int b) {
    int high, low;
    uint carry;
    imulExtended(a, b, high, low);
    sum.x = uaddCarry(sum.x, uint(low), carry);
    return uvec2(sum.x, sum.y + uint(high) + carry);
}

void main() {
    uint me = gl_LocalInvocationIndex, leader = me - me % team, run = 1u << run_log2;
    uint pair = ((first_of_batch + first_group + group_index()) * THREADS + me) / team;
    uvec2 cols = uvec2(pair % height, pair / height), slot;
    // A team with no pair must still come to the barriers.
    bool is_wanted = cols.y < width && (is_diagonal == 0u || cols.x >= cols.y);
    uint my_rows = is_wanted ? rows : 0u, my_run = is_wanted ? run : 0u;

    for (uint place = 0u; place < my_run; place++) {
        slot_of(me, place, 0u).count = 0u;
        slot_of(me, place, 1u).count = 0u;
    }
    meet();
    for (uint row = me - leader; row < my_rows; row += team) {
        if (find_slots(row, cols, slot)) {
            uvec2 owner = leader + (slot >> run_log2), place = slot & (run - 1u);
            atomicAdd(slot_of(owner.x, place.x, 0u).count, 1u);
            atomicAdd(slot_of(owner.y, place.y, 1u).count, 1u);
        }
    }
    meet();
    uvec2 seen = uvec2(0u);
    for (uint place = 0u; place < my_run; place++) {
        Slot left = slot_of(me, place, 0u), right = slot_of(me, place, 1u);
        uvec2 tied = uvec2(left.count, right.count);
        left.count = 2u * seen.x + tied.x;
        right.count = 2u * seen.y + tied.y;
        seen += tied;
    }
    in_run[me] = seen;
    meet();
    seen = uvec2(0u);
    for (uint thread = leader; thread < leader + team; thread++) {
        if (thread == me) before_run[me] = seen;
        seen += in_run[thread];
    }
    meet();

    uvec2 joint = uvec2(0u), left = uvec2(0u), right = uvec2(0u);
    for (uint row = me - leader; row < my_rows; row += team) {
        if (find_slots(row, cols, slot)) {
            uvec2 owner = leader + (slot >> run_log2), place = slot & (run - 1u);
            int u = int(2u * before_run[owner.x].x + slot_of(owner.x, place.x, 0u).count - seen.x);
            int v = int(2u * before_run[owner.y].y + slot_of(owner.y, place.y, 1u).count - seen.x);
            joint = plus_product(joint, u, v);
            left = plus_product(left, u, u);
            right = plus_product(right, v, v);
        }
    }
    if (seen.x < 2u) return;
    add_to(total_of(totals, pair, JOINT), joint);
    add_to(total_of(totals, pair, LEFT), left);
    add_to(total_of(totals, pair, RIGHT), right);
    if (me == leader) add_to(total_of(totals, pair, EXTENT), uvec2(seen.x - 1u, 0u));
}

// Householder's QR with column pivoting, of which only the order of the columns is kept. One
// workgroup chooses a step's column, and then a workgroup for each other column reflects that.
//
// `state` has three cells for each column: the square of its remaining norm, which is -1 once it has
// been chosen, its weight, and the place to which LAPACK's exchanges would have moved it.

layout(local_size_x = THREADS) in;

#define MEASURE 0u
#define REFLECT 1u
#define CHOOSE_LARGEST 2u
#define CHOOSE_NEXT 3u

layout(push_constant) uniform Arguments {
    Ptr a, state, chosen;
    uint ld, rows, cols, step, task;
    real least;
};

shared real values[THREADS];
shared uvec2 owners[THREADS];

real total(real sum) {
    uint me = gl_LocalInvocationIndex;
    barrier();
    values[me] = sum;
    for (uint reach = THREADS / 2; reach > 0; reach /= 2) {
        barrier();
        if (me < reach) values[me] += values[me + reach];
    }
    barrier();
    return values[0];
}

// Writes `cols` if no column is left.
void choose() {
    uint me = gl_LocalInvocationIndex;
    uint first = task == CHOOSE_NEXT && step > 0 ? uint(at(chosen, step - 1)) + 1 : 0;
    real best = -1;
    uvec2 owner = uvec2(~0u, cols);
    for (uint j = first + me; j < cols; j += THREADS) {
        real square = at(state, 0, j, 3), score = sqrt(max(square, 0)) * at(state, 1, j, 3);
        uint place = task == CHOOSE_NEXT ? j : uint(at(state, 2, j, 3));
        if (square < 0 || score < least) continue;
        if (task == CHOOSE_NEXT) score = 0;
        if (score > best || (score == best && place < owner.x)) {
            best = score;
            owner = uvec2(place, j);
        }
    }
    values[me] = best;
    owners[me] = owner;
    for (uint reach = THREADS / 2; reach > 0; reach /= 2) {
        barrier();
        uint other = me + reach;
        if (me < reach && (values[other] > values[me] || (values[other] == values[me] && owners[other].x < owners[me].x))) {
            values[me] = values[other];
            owners[me] = owners[other];
        }
    }
    if (me == 0) put(chosen, step, real(owners[0].y));
}

void main() {
    if (task >= CHOOSE_LARGEST) {
        choose();
        return;
    }
    uint me = gl_LocalInvocationIndex, j = min(group_index(), cols - 1);
    uint pivot = task == REFLECT ? uint(at(chosen, step)) : j;
    bool is_open = group_index() < cols && pivot < cols && at(state, 0, j, 3) >= 0;
    bool moves = is_open && pivot != j;
    Ptr x = cell(a, 0, min(pivot, cols - 1), ld, CELL_BYTES), mine = cell(a, 0, j, ld, CELL_BYTES);
    uint first = task == REFLECT ? step + 1 : 0;

    real rest = 0, product = 0, square = 0;
    for (uint i = first + me; moves && i < rows; i += THREADS) {
        real value = at(x, i);
        rest = fma(value, value, rest);
        product = fma(value, at(mine, i), product);
    }
    Reflector h = reflector(at(x, step), total(rest), false);
    real factor = h.tau * h.inverse * fma(h.inverse, total(product), at(mine, step));
    for (uint i = first + me; is_open && i < rows; i += THREADS) {
        real value = at(mine, i);
        if (moves) {
            value = fma(-factor, at(x, i), value);
            put(mine, i, value);
        }
        square = fma(value, value, square);
    }
    square = total(square);
    if (me != 0 || !is_open) return;
    put(state, 0, j, 3, task == REFLECT && !moves ? -1 : square);
    if (moves && at(state, 2, j, 3) == real(step)) put(state, 2, j, 3, at(state, 2, pivot, 3));
}

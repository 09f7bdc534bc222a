// One step of the reduction of a small symmetric matrix `b`, of which both triangles are kept. Every
// workgroup makes the reflector with its head in row `head`, applies it to WIDTH columns, and
// multiplies those by the next reflector's vector.
//
// A record has that vector before it is normalised, and then the product with all of it but its head.
// The step for row 0 has no record to read, and its reflector does nothing.

#define GROUP 256u
#define WIDTH 4u
#define CELLS (ROWS / GROUP)
#define EACH(k, count) [[unroll]] for (uint k = 0; k < count; k++)
layout(local_size_x = GROUP) in;

layout(push_constant) uniform Arguments {
    Ptr a, b, before, now, entries;
    uint a_ld, ld, order, head;
};

shared real parts[WIDTH][GROUP], partial[WIDTH][16];

// Adds up each of the `sums` over the workgroup, in a fixed order, for total() to finish.
void gather(real sums[WIDTH]) {
    uint me = gl_LocalInvocationIndex;
    EACH(n, WIDTH) parts[n][me] = sums[n];
    barrier();
    if (me < 16 * WIDTH) {
        real sum = 0;
        EACH(k, GROUP / 16) sum += parts[me / 16][me % 16 + 16 * k];
        partial[me / 16][me % 16] = sum;
    }
    barrier();
}

real total(uint n) {
    real sum = 0;
    EACH(k, 16) sum += partial[n][k];
    return sum;
}

// A row's cells of the vector, of the product, and of the head's column.
struct Row { real x, product, line; };

Row row_of(uint i) {
    Row row = Row(0, 0, 0);
    if (i < order) row.line = at(b, i, head, ld);
    if (i < order && head > 0) {
        row.x = at(before, i);
        row.product = at(before, i, 1, order);
    }
    return row;
}

// The matrix loses v w' + w v'. This is w for a row, given its v.
real partner(Row row, real v, Reflector h, real alpha) {
    return fma(alpha, v, h.tau * fma(h.inverse, row.product, row.line));
}

void main() {
    uint me = gl_LocalInvocationIndex, top = head + 1 + me, left = head + 1 + gl_WorkGroupID.x * WIDTH;
    Row corner = row_of(head), rows[CELLS], columns[WIDTH];
    real cells[CELLS][WIDTH], sums[WIDTH];
    EACH(k, CELLS) {
        rows[k] = row_of(top + k * GROUP);
        EACH(n, WIDTH) {
            cells[k][n] = 0;
            if (top + k * GROUP < order && left + n < order) cells[k][n] = at(b, top + k * GROUP, left + n, ld);
        }
    }
    EACH(n, WIDTH) {
        columns[n] = row_of(left + n);
        sums[n] = 0;
    }
    EACH(k, CELLS) {
        sums[0] = fma(rows[k].x, rows[k].x, sums[0]);
        sums[1] = fma(rows[k].x, rows[k].product, sums[1]);
    }
    gather(sums);

    Reflector h = reflector(corner.x, total(0), false);
    real at_head = fma(h.inverse, corner.product, corner.line);
    real alpha = -0.5 * h.tau * h.tau * fma(h.inverse, fma(h.inverse, total(1), corner.product), at_head);
    real w_head = partner(corner, 1, h, alpha), v_of[WIDTH], w_of[WIDTH];
    EACH(n, WIDTH) {
        v_of[n] = h.inverse * columns[n].x;
        w_of[n] = partner(columns[n], v_of[n], h, alpha);
        sums[n] = 0;
    }
    EACH(k, CELLS) {
        uint i = top + k * GROUP;
        if (i < order) {
            real v = h.inverse * rows[k].x, w = partner(rows[k], v, h, alpha);
            real next = rows[k].line - fma(v, w_head, w);
            EACH(n, WIDTH) if (left + n < order) {
                // Rounding each product keeps the two triangles equal.
                precise real value = cells[k][n] - (v * w_of[n] + w * v_of[n]);
                put(b, i, left + n, ld, value);
                if (i > head + 1) sums[n] = fma(value, next, sums[n]);
            }
            if (gl_WorkGroupID.x == 0) {
                put(now, i, next);
                if (head > 0) put(a, i, head - 1, a_ld, v);
            }
        }
    }
    if (gl_GlobalInvocationID.x == 0) {
        put(entries, 2 * head, corner.line - 2 * w_head);
        if (head > 0) {
            put(entries, 2 * head - 1, h.beta);
            put(a, head, head - 1, a_ld, h.tau == 0 ? 0 : 1);
        }
    }
    gather(sums);
    if (me < WIDTH && left + me < order) put(now, left + me, 1, order, total(me));
}

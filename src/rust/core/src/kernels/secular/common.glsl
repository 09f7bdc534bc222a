// What the kernels of a merge share. See mod.rs.

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr problem, solution, vectors;
    uint pitch, count, is_svd, task, ld, rows, cols, first, first_rotation, last_rotation;
};

real given(uint i, uint column) { return load(cell(problem, i, column, pitch, CELL_BYTES)); }
real pole(uint i) { return given(i, 0); }
real weight(uint i) { return given(i, 1); }

#define ORIGIN 0u
#define OFFSET 1u
#define FITTED 2u
#define RIGHT_NORM 3u
#define LEFT_NORM 4u
Ptr found(uint i, uint column) { return cell(solution, i, column, pitch, CELL_BYTES); }

// How far one pole lies beyond another. Singular values count by their squares.
real gap(real to, real from) {
    precise real difference = to - from;
    precise real both = is_svd != 0 ? difference * (to + from) : difference;
    return both;
}

// The same from a root, which is kept as the nearest pole and an offset so that no digit is lost.
real distance_to(real to, real origin, real offset) {
    precise real difference = gap(to, origin) - offset;
    return difference;
}

// Cell j of a root's right and left vectors, scaled so that their squares stay in range.
real right_cell(uint j, real origin, real offset) {
    return load(found(j, FITTED)) * (sqrt(abs(offset)) / distance_to(pole(j), origin, offset));
}
real left_cell(uint j, real right, real offset) { return j == 0 ? -sqrt(abs(offset)) : pole(j) * right; }

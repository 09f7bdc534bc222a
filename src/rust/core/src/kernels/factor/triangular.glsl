// The start of the kernels that solve with one diagonal block of a triangle by substitution. They
// number the unknowns in the order of solution.

layout(push_constant) uniform Arguments {
    Ptr triangle, x;
    uint row_stride, col_stride, x_ld;
    uint size, cols, backward, unit;
};

uint index_of(uint turn) { return backward != 0 ? size - 1 - turn : turn; }

// The start of an unknown's equation. One past the end has the last equation.
Ptr equation(uint turn) { return cell(triangle, 0, index_of(min(turn, size - 1)), row_stride, CELL_BYTES); }

real coefficient(Ptr row, uint turn) { return load(cell(row, 0, index_of(turn), col_stride, CELL_BYTES)); }

struct Pivot { real scale, value, inverse; };

Pivot pivot_of(uint turn) {
    real value = coefficient(equation(turn), min(turn, size - 1)), scale = balance(value);
    return Pivot(scale, value * scale, reciprocal(value * scale));
}

real divided(real sum, Pivot pivot) {
    return unit != 0 ? sum : quotient(sum * pivot.scale, pivot.value, pivot.inverse);
}

// Writes a merge's new vectors from `first` on as the rows of `vectors`, in terms of the old ones.

#define RIGHT 0u
#define LEFT 1u
#define ROTATE 2u
// The cells that one thread writes.
#define RUN 16u

void main() {
    uint row = gl_GlobalInvocationID.x, i = first + row;
    if (row >= rows) return;
    if (task == ROTATE) {
        for (uint n = last_rotation; n > first_rotation; n--) {
            Ptr lost = cell(vectors, row, uint(given(n - 1, 3)), ld, CELL_BYTES);
            Ptr kept = cell(vectors, row, uint(given(n - 1, 4)), ld, CELL_BYTES);
            real cosine = given(n - 1, 5), sine = given(n - 1, 6), x = load(lost), y = load(kept);
            store(lost, cosine * x - sine * y);
            store(kept, sine * x + cosine * y);
        }
        return;
    }
    bool is_root = i < count;
    uint root = is_root ? i : 0;
    real origin = load(found(root, ORIGIN)), offset = load(found(root, OFFSET));
    real norm = load(found(root, task == LEFT ? LEFT_NORM : RIGHT_NORM));
    for (uint old = gl_WorkGroupID.y * RUN; old < min(cols, (gl_WorkGroupID.y + 1) * RUN); old++) {
        uint j = uint(given(old, 2));
        real value = j == i ? 1 : 0;
        if (count == 1) {
            // LAPACK keeps the sign of a lone root's right vector.
            if (is_root && task == LEFT && weight(0) < 0) value = -value;
        } else if (is_root && j < count) {
            value = right_cell(j, origin, offset);
            value = (task == LEFT ? left_cell(j, value, offset) : value) / norm;
        }
        store(cell(vectors, row, old, ld, CELL_BYTES), value);
    }
}

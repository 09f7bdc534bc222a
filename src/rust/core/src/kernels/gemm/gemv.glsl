// A matrix times a vector. Each sum is shared among lanes, laid out so that neighbouring
// threads read neighbouring cells.

#define THREADS 256u
#define UNROLL 8u
layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr c;
    uint c_ld, rows, cols, triangle;
    real alpha, beta;
    Ptr matrix, vector;
    uint output_stride, depth_stride, vector_stride;
    uint depth, split_depth, lanes_log2, depth_major;
    uint splits, first_group;
};

//RESULT

shared real sums[THREADS];

void main() {
    uint me = gl_LocalInvocationIndex, lanes = 1u << lanes_log2, per_group = THREADS >> lanes_log2;
    uint groups = (rows * cols - 1) / per_group + 1, index = first_group + group_index();
    uint split = index / groups, group = index - split * groups;
    if (split >= splits) return;
    uint lane = depth_major != 0 ? me & (lanes - 1) : me / per_group;
    uint result = group * per_group + (depth_major != 0 ? me >> lanes_log2 : me % per_group);
    bool wanted = result < rows * cols;

    uint first = split * split_depth + lane, end = min(depth, (split + 1) * split_depth);
    uint terms = wanted && first < end ? (end - first + lanes - 1) >> lanes_log2 : 0;
    Ptr x = cell(vector, 0, first, vector_stride, CELL_BYTES);
    Ptr m = cell(cell(matrix, 0, result, output_stride, CELL_BYTES), 0, first, depth_stride, CELL_BYTES);
    Ptr x_step = times(vector_stride, lanes * CELL_BYTES), m_step = times(depth_stride, lanes * CELL_BYTES);

    real sum = 0;
    for (; terms >= UNROLL; terms -= UNROLL) {
        real left[UNROLL], right[UNROLL];
        [[unroll]] for (uint n = 0; n < UNROLL; n++) {
            left[n] = load(m);
            right[n] = load(x);
            m = plus(m, m_step);
            x = plus(x, x_step);
        }
        [[unroll]] for (uint n = 0; n < UNROLL; n++) sum = fma(left[n], right[n], sum);
    }
    for (; terms > 0; terms--) {
        sum = fma(load(m), load(x), sum);
        m = plus(m, m_step);
        x = plus(x, x_step);
    }

    uint neighbour = depth_major != 0 ? 1 : per_group;
    for (uint reach = lanes / 2; reach > 0; reach /= 2) {
        if (lane >= reach && lane < 2 * reach) sums[me] = sum;
        barrier();
        if (lane < reach) sum += sums[me + reach * neighbour];
    }
    if (wanted && lane == 0) {
        if (cols == 1) finish(result, split, sum);
        else finish(0, split * cols + result, sum);
    }
}

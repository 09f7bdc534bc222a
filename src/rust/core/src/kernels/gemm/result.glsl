// The last step of a product's kernels. The push constants c, c_ld, alpha, beta and triangle
// come before this.

bool in_triangle(uint i, uint j) { return triangle == 0 || (triangle == 1 ? i <= j : i >= j); }

void finish(uint i, uint j, real sum) {
    Ptr target = cell(c, i, j, c_ld, c_bytes);
    sum *= alpha;
    if (beta != 0) sum += beta * load_c(target);
    store_c(target, sum);
}

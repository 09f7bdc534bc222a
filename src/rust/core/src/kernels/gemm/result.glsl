// The last step of a product's kernels. The push constants c, c_ld, alpha, beta and triangle
// come before this.

bool in_triangle(uint i, uint j) { return triangle == 0 || (triangle == 1 ? i <= j : i >= j); }

Ptr result_cell(uint i, uint j) { return cell(c, i, j, c_ld, c_bytes); }

// `before` is what the target holds, unless beta is 0.
void finish_over(Ptr target, real sum, real before) {
    sum *= alpha;
    if (beta != 0) sum += beta * before;
    store_c(target, sum);
}

void finish(uint i, uint j, real sum) {
    Ptr target = result_cell(i, j);
    finish_over(target, sum, beta != 0 ? load_c(target) : 0);
}

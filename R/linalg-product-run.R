# Runs a product, wherever its operands are.

# The result is resident if both operands are. `replicas` has the number of devices in each group
# that shares the result's columns. Without it, the devices share the result's longer side.
run_product <- function(name, op, x, y, form, route, prec, replicas = NULL) {
  like <- if (is_resident(x) && is_resident(form$y)) x else kept_like(route, form$shape)
  on_devices <- function() {
    result <- if (is.null(like)) routed_result(route, form$shape, form$dimnames)
    values <- await(.Call(wrap__gemm, native_options(name, route, prec), form, replicas, result))
    if (is.null(like)) result else
      new_resident(values, like, form$shape, form$dimnames, prec = prec)
  }
  run_routed(
    name, route, on_devices(),
    with_host_room(prod(form$shape), base_product(op, as_plain(x), as_plain(y))),
    like, prec, if (is_resident(x) || is_resident(y)) "base R" else "BLAS"
  )
}

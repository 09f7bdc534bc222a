# What the statistical routines share: operands that visit a device, and steps under one report.

# As as_operand(), with a vector as one column.
as_data_matrix <- function(x, arg) as_matrix_operand(x, arg)

# The plain matrix `x` on the devices of `route`, in double precision.
visiting <- function(x, route) {
  values <- upload(x, dim(x), route$ids, NULL, "f64")
  new_resident(values, placed_on(route$ids, NULL), dim(x), dimnames(x), typeof(x))
}

# Frees the device memory of matrices that nothing will read again, which R's garbage collector is
# in no hurry to do. Anything that is not resident is passed over.
discard <- function(...) {
  for (x in list(...)) {
    if (is_resident(x)) {
      .Call(wrap__resident_release, x)
    }
  }
}

# Runs the operation `op` on plain operands: `with_devices(route)` if a device is available and
# can run its `family` of kernels, or else `with_host`.
automatically <- function(op, family, with_devices, with_host) {
  route <- resident_route("auto", "f64", family)
  if (length(route$ids)) {
    ready()
    route <- follow(route, result <- allocating(with_devices(route)))
  }
  if (length(route$ids)) result else on_host(op, route$reason, allocating(with_host))
}

# Reports the operations since the time `started` as one, which ran on the devices of `x`.
report_steps <- function(op, x, started, reason = "an operand is resident") {
  if (ready(x)) {
    checked(.Call(wrap__report_steps, op, reason, "gemm", .Call(wrap__clock) - started, x))
  } else {
    .Call(wrap__report_host, op, "an operand is on the host", "base R", started)
  }
}

# As ready(), for a step that has no form on the host.
require_devices <- function(...) {
  if (!ready(...)) {
    abort("device_lost", "The devices went away during the operation.\nRun it again.")
  }
}

# The elementwise `formula`, a call on a1, a2, ... that is known by `key`, of the operands.
by_formula <- function(key, formula, ...) {
  require_devices(...)
  elementwise(key, builtin_formula(key, formula), list(...), host = NULL)
}

# A matrix in `prec` like the first operand, whose cells the GLSL `code` computes from the named
# operands, as for ggml_vulkan_kernel().
by_kernel <- function(code, prec, ...) {
  operands <- list(...)
  require_devices(...)
  formula <- list(code, code, names(operands))
  values <- launch_cells("cells", formula, operands, dim(..1), prec, waits = FALSE)
  new_resident(values, ..1, prec = prec)
}

# The precision in which matrices stored in `prec` are summed.
working_prec <- function(prec) if (prec == "f16") "f32" else prec

is_single <- function(x) isS4(x) && x@.prec != "f64"

rounding_unit <- function(x) if (is_single(x)) 2^-23 else 2^-52

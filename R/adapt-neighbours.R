# What the adapters for searches of neighbours share.

# The plan for the `count` nearest rows of `x` to those of `query`, or else to its own with
# themselves. The other package takes `steps(queries, points, columns)` for that.
plan_neighbours <- function(x, query, count, steps) {
  if (!is_number_table(x) || !is.null(query) && !is_number_table(query)) {
    return(declined(no_gpu_code("data other than matrices and data frames of numbers")))
  }
  queries <- if (is.null(query)) x else query
  if (ncol(queries) != ncol(x)) {
    return(declined("the numbers of columns differ", is_fault = TRUE))
  }
  plan_like(
    "host_neighbours", x = x, k = min(count, nrow(x)), query = query, self = is.null(query),
    .steps = steps(as.double(nrow(queries)), as.double(nrow(x)), as.double(ncol(x)))
  )
}

# Whether `k` is a number of neighbours that `most` rows can supply.
is_neighbour_count <- function(k, most) length(k) == 1L && is_count(k, 1) && k <= most

# The `idx` and `dist` for such a plan, or declined().
neighbours_for <- function(job, x, query, count) {
  found <- step_of(
    job, "host_neighbours", x = x, k = min(count, nrow(x)), query = query, self = is.null(query)
  )
  if (is_declined(found)) {
    return(found)
  }
  if (!is.null(found$bad_row)) {
    return(declined("the data has missing, infinite or huge values", is_fault = TRUE))
  }
  # Other packages square the differences as they are.
  if (any(found$dist[found$dist < 1e-150] > 0)) {
    return(declined("the squares of the distances underflow"))
  }
  found
}

# The steps of a search for `k` neighbours by a k-d tree. It visits more points as the dimension
# grows, but real data often fills fewer dimensions than it has columns. So this is a low estimate.
tree_steps <- function(k) {
  function(queries, points, columns) {
    visited <- min(points, (k + 4) * 1.6^min(columns, 12))
    points * columns * log2(points) + queries * visited * (columns + 20)
  }
}

# The columns `kept` of the neighbours, as a list with these `names`. A tree gives points at one
# distance in an order of its own, so the package gets a call with any, up to the next neighbour.
untied_neighbours <- function(job, x, query, kept, names) {
  found <- neighbours_for(job, x, query, max(kept) + 1)
  if (is_declined(found)) {
    return(found)
  }
  # A compiler may have fused the package's products and sums.
  rounding <- 1 + (ncol(x) + 4) * .Machine$double.eps
  for (j in seq_len(ncol(found$dist) - 1L)) {
    if (any(found$dist[, j + 1L] <= rounding * found$dist[, j])) {
      return(declined("some neighbours tie, and their order is the package's own"))
    }
  }
  structure(list(found$idx[, kept, drop = FALSE], found$dist[, kept, drop = FALSE]), names = names)
}

# The one of the `choices` that match.arg() would take for `x`, or NA.
matched_choice <- function(x, choices) {
  if (is.null(x) || identical(x, choices)) {
    return(choices[1L])
  }
  if (is.character(x) && length(x) == 1L) choices[pmatch(x, choices)] else NA
}

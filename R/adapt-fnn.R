# FNN's get.knn() and get.knnx(), by a k-d tree or by brute force.

#' @include ops-adapters.R
NULL

# Without a `query`, each row is found too, as its own first neighbour.
fnn_plan <- function(data, query, k, algorithm) {
  algorithm <- matched_choice(algorithm, c("kd_tree", "cover_tree", "CR", "brute"))
  if (!algorithm %in% c("kd_tree", "brute")) {
    return(declined(no_gpu_code("this `algorithm`")))
  }
  if (!is_neighbour_count(k, NROW(data) - is.null(query))) {
    return(declined(no_gpu_code("this `k`")))
  }
  brute_steps <- function(queries, points, columns) 0.7 * queries * points * columns
  steps <- if (algorithm == "brute") brute_steps else tree_steps(k)
  plan_neighbours(data, query, k + 1 + is.null(query), steps)
}

fnn_parts <- c("nn.index", "nn.dist")

fnn_left <- c("the algorithms `\"cover_tree\"` and `\"CR\"`", "any neighbours that tie")

declare_adapter(
  "FNN::get.knn", c("algorithm", "data", "k"), operands = "data", versions = c("1.1.3", "1.2"),
  short = 1024, left_to_r = fnn_left,
  plan = function(data = NULL, k = 10, algorithm = NULL) fnn_plan(data, NULL, k, algorithm),
  run = function(data, job, k = 10) untied_neighbours(job, data, NULL, 1L + seq_len(k), fnn_parts)
)

declare_adapter(
  "FNN::get.knnx", c("algorithm", "data", "query", "k"), operands = c("data", "query"),
  versions = c("1.1.3", "1.2"), short = 1024, left_to_r = fnn_left,
  plan = function(data = NULL, query = NULL, k = 10, algorithm = NULL) {
    if (is.null(query)) {
      return(declined(no_gpu_code("this `query`")))
    }
    fnn_plan(data, query, k, algorithm)
  },
  run = function(data, query, job, k = 10) {
    untied_neighbours(job, data, query, seq_len(k), fnn_parts)
  }
)

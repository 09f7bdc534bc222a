# RANN's nn2(), for an exact search with no radius.

#' @include ops-adapters.R
NULL

declare_adapter(
  "RANN::nn2", c("data", "query", "k", "searchtype", "treetype", "eps", "radius"),
  operands = c("data", "query"), versions = c("2.6", "2.7"), short = 1024,
  left_to_r = c("a search by radius, or `eps` above 0", "any neighbours that tie"),
  plan = function(job, data = NULL, query = NULL, k = min(10, NROW(data)), treetype = NULL,
                  searchtype = NULL, radius = 0, eps = 0) {
    is_zero <- function(x) identical(x, 0) || identical(x, 0L)
    is_known <- c(
      query = !is.null(query) || !"query" %in% job$.given,
      k = is_neighbour_count(k, NROW(data)),
      treetype = !is.na(matched_choice(treetype, c("kd", "bd"))),
      searchtype = matched_choice(searchtype, c("standard", "priority", "radius")) %in%
        c("standard", "priority"),
      radius = is_zero(radius),
      eps = is_zero(eps)
    )
    if (!all(is_known)) {
      return(declined(no_gpu_code(paste0("this `", names(is_known)[!is_known][1L], "`"))))
    }
    plan_neighbours(data, query, k + 1, tree_steps(k))
  },
  run = function(data, job, query = NULL, k = min(10, nrow(data))) {
    untied_neighbours(job, data, query, seq_len(k), c("nn.idx", "nn.dists"))
  }
)

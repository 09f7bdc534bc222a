# The k-nearest-neighbour classifier of the package class.

#' @include ops-adapters.R
NULL

# Squared distances that differ by less than this part count as a tie.
class_fuzz <- 1e-4

# Beyond the `k` voters, there is room for those that tie with the last, and for one that does not.
class_list_length <- function(k) k + min(k, 16)

# Which of the neighbours at these `distances` vote. A row is NA if its ties are too many, or too
# near the fuzz, to be sure of that, or if the package would choose among them at random.
class_voters <- function(distances, k, use_all) {
  squares <- distances^2
  voters <- squares <= squares[, k] * (1 + class_fuzz * (1 - 1e-6))
  near <- squares <= squares[, k] * (1 + class_fuzz * (1 + 1e-6))
  is_unsure <- near[, if (use_all) ncol(near) else k + 1L] | rowSums(near) > rowSums(voters)
  if (!use_all && k > 1L) {
    is_unsure <- is_unsure | squares[, k - 1L] >= squares[, k] * (1 - 2 * class_fuzz)
  }
  voters[is_unsure, ] <- NA
  voters
}

# Goes through the classes, whose `votes` are columns, for a winner with at least `least` votes.
# Each class that draws level with the best so far takes a random number, and the last of n such
# wins with the chance 1 / n. `draw(rows, turns)` gives those rows' numbers with these places.
class_winners <- function(votes, least, extras, draw) {
  best <- if (least > 0) least - 1 + extras else numeric(nrow(votes))
  winner <- turns <- integer(nrow(votes))
  level <- winner + 1L
  for (class in seq_len(ncol(votes))) {
    own <- votes[, class]
    tied <- base::which(own == best & own >= least)
    ahead <- base::which(own > best)
    turns[tied] <- turns[tied] + 1L
    level[tied] <- level[tied] + 1L
    level[ahead] <- 1L
    best[ahead] <- own[ahead]
    winner[c(ahead, tied[level[tied] * draw(tied, turns[tied]) < 1])] <- class
  }
  list(winner = winner, share = best, turns = turns)
}

# `by_package(rows)` classifies those whose `voters` are NA, at their turns for random numbers.
class_vote <- function(voters, idx, cl, k, least, by_package) {
  count <- nrow(voters)
  cells <- base::which(voters)
  places <- (cells - 1L) %% count + 1L + count * (as.integer(cl)[idx[cells]] - 1L)
  votes <- matrix(tabulate(places, count * max(as.integer(cl))), count)
  extras <- rowSums(voters) - k
  unsure <- base::which(is.na(extras))
  votes[unsure, ] <- NA
  ends <- c(0, cumsum(class_winners(votes, least, extras, function(rows, turns) 1)$turns + 0))
  pieces <- Map(
    function(row, draws) list(stats::runif(draws), if (!is.na(row)) by_package(row)),
    c(unsure, NA), diff(ends[c(1L, unsure, count + 1L)])
  )
  numbers <- unlist(lapply(pieces, `[[`, 1L))
  found <- class_winners(votes, least, extras, function(rows, turns) numbers[ends[rows] + turns])
  found$share <- found$share / (k + extras)
  theirs <- lapply(pieces[seq_along(unsure)], `[[`, 2L)
  found$winner[unsure] <- vapply(theirs, as.integer, 0L)
  found$share[unsure] <- vapply(theirs, attr, 0, "prob")
  found
}

are_class_labels <- function(cl, count) {
  is_vector <- is.factor(cl) || is.vector(cl) && is.atomic(cl)
  is_vector && length(cl) == count && !anyNA(cl) && !anyNA(levels(cl))
}

# The factor of classes for the rows of `test` with the winners' shares, or declined().
class_classify <- function(job, train, test, cl, k, least, use_all) {
  # The table of votes has a column for each class, and R goes through those one at a time.
  if (nlevels(cl) > min(nrow(train) / 10 + 10, 2^27 / nrow(test))) {
    return(declined(no_gpu_code("so many classes")))
  }
  near <- neighbours_for(job, train, test, class_list_length(k))
  if (is_declined(near)) {
    return(near)
  }
  voters <- class_voters(near$dist, k, use_all)
  # A call for one row takes as long as several rows of a whole call.
  if (sum(is.na(voters[, 1L])) > nrow(test) / 20 + 5) {
    return(declined("many neighbours tie, and the package chooses among them"))
  }
  own <- asNamespace("class")$knn
  tryCatch(error = function(e) declined(conditionMessage(e), is_fault = TRUE), {
    found <- class_vote(voters, near$idx, cl, k, least, function(row) {
      own(train, test[row, , drop = FALSE], cl, k, least, TRUE, use_all)
    })
    structure(factor(found$winner, seq_len(nlevels(cl)), levels(cl)), prob = found$share)
  })
}

# nolint start: object_name_linter. The arguments are those of class.
declare_adapter(
  "class::knn", c("train", "test", "cl", "k", "l", "use.all"), unordered = "prob", draws = TRUE,
  operands = c("train", "test"), versions = c("7.3", "7.4"), short = 1024,
  left_to_r = c(
    "`k` above 400", "more classes than about a tenth of the rows", "many neighbours that tie"
  ),
  plan = function(train = NULL, test = NULL, cl = NULL, k = 1, l = 0, prob = FALSE,
                  use.all = TRUE) {
    is_known <- c(
      test = !is.null(test), cl = are_class_labels(cl, NROW(train)),
      # The package has an error for about 500 neighbours.
      k = is_neighbour_count(k, min(NROW(train) - 1, 400)), l = length(l) == 1L && is_count(l),
      prob = is_flag(prob), use.all = is_flag(use.all)
    )
    if (!all(is_known)) {
      return(declined(no_gpu_code(paste0("this `", names(is_known)[!is_known][1L], "`"))))
    }
    # The vote is counted in R, which takes back some of the gain.
    plan_neighbours(train, test, class_list_length(k), function(queries, points, columns) {
      queries * max(0.5 * points * (columns + 2) - 200 * class_list_length(k), 1)
    })
  },
  run = function(train, test, cl, job, k = 1, l = 0, prob = FALSE, use.all = TRUE) {
    found <- class_classify(job, as.matrix(train), as.matrix(test), as.factor(cl), k, l, use.all)
    if (prob) found else `attr<-`(found, "prob", NULL)
  }
)
# nolint end

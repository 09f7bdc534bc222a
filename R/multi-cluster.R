#' Sum cross-products over a cluster
#'
#' Computes `crossprod(X)` for a matrix `X` that is stored in chunks of rows, using many machines.
#' Each worker reads its share of the chunks and multiplies them on its GPUs, so that it sends only
#' one small matrix over the network.
#'
#' Every worker needs this package. Workers on the same machine take different
#' [devices][ggmlvk-package] (GPUs), and share them only when there are fewer devices than workers.
#' If a worker has no device with double precision, it uses R's own `crossprod()` on its CPU, and a
#' message says so. A worker that dies, lacks the package or fails gives an error that names it; the
#' others remain usable.
#'
#' After an interrupt or the death of a worker, this function collects the workers' outstanding
#' replies, so that the cluster can be used again. That needs two internal functions of the parallel
#' package. In a version of R that lacks them this function still works, but the next code to use
#' the cluster may receive a left-over reply, as it may after an interrupt of
#' [parallel::clusterApply()].
#'
#' Afterwards, `bands` in [ggml_vulkan_report()] lists each worker's devices. Its `row_low` and
#' `row_high` then refer to positions in `chunks`, not to rows.
#'
#' @param cl A cluster of the parallel package, such as one from [parallel::makePSOCKcluster()]. MPI
#'   and mirai clusters have the same interface.
#' @param chunks A vector or list with an element for each chunk, such as file names.
#' @param read A function that a worker calls with one element of `chunks`, and that returns the
#'   chunk as a numeric matrix or data frame. All chunks must have the same columns, in the same
#'   order.
#' @return The sum of `crossprod(read(chunk))` over the chunks.
#' @examples
#' \donttest{
#' cl <- parallel::makePSOCKcluster(2)
#' read <- function(species) datasets::iris[datasets::iris$Species == species, 1:4]
#' ggml_cluster_crossprod(cl, levels(datasets::iris$Species), read)
#' parallel::stopCluster(cl)
#' }
#' @export
ggml_cluster_crossprod <- function(cl, chunks, read) {
  name <- "ggml_cluster_crossprod"
  if (!inherits(cl, "cluster") || !length(cl)) {
    abort("input", "`cl` must be a cluster, such as one from parallel::makePSOCKcluster().")
  }
  if (!length(chunks) || !(is.atomic(chunks) || is.list(chunks))) {
    abort("input", "`chunks` must be a vector or list with at least one element.")
  }
  if (!is.function(read)) {
    abort("input", "`read` must be a function from an element of `chunks` to a matrix.")
  }
  operation(name, list(cl = cl, chunks = chunks, read = read), {
    started <- .Call(wrap__clock)
    workers <- min(length(cl), length(chunks))
    shares <- Filter(length, parallel::splitIndices(length(chunks), workers))
    labels <- paste("Worker", seq_along(shares))
    found <- on_workers(cl, labels, detached(describe_worker), rep(list(list()), length(shares)))
    hosts <- vapply(found, `[[`, "", "host")
    labels <- paste0(labels, " (", hosts, ")")
    ids <- share_devices(hosts, lapply(found, `[[`, "ids"))
    if (!all(lengths(ids))) {
      inform_once(name, labels[!lengths(ids)][1L], " has no suitable device, and uses its BLAS.")
    }
    jobs <- Map(function(share, ids) list(chunks[share], read, ids), shares, ids)
    sums <- on_workers(cl, labels, sum_crossprods, jobs)
    for (i in seq_along(sums)) {
      if (length(sums[[i]]$note)) inform(labels[i], ": ", sums[[i]]$note)
    }
    total <- allocating(Reduce(add_crossprod, lapply(sums, `[[`, "total")))
    ends <- rep(cumsum(lengths(shares)), lengths(ids))
    starts <- ends - rep(lengths(shares), lengths(ids))
    bands <- list(device = as.integer(unlist(ids)), row_low = starts, row_high = ends)
    report_composite(name, "the workers chose", started, "f64", "the workers' own", bands)
    total
  })
}

# A function that a worker without this package can still receive.
detached <- function(f) {
  environment(f) <- baseenv()
  f
}

describe_worker <- function() {
  if (!requireNamespace("ggmlvk", quietly = TRUE)) {
    stop("it lacks the package ggmlvk. Install it on ", Sys.info()[["nodename"]], ".")
  }
  ids <- suppressMessages(asNamespace("ggmlvk")$automatic_route("f64", all = TRUE)$ids)
  list(host = Sys.info()[["nodename"]], ids = ids)
}

# Deals each host's devices to its workers in turn. `visible` has the ids that each worker sees.
share_devices <- function(hosts, visible) {
  lapply(seq_along(hosts), function(i) {
    ids <- visible[[i]]
    neighbours <- which(hosts == hosts[i])
    hands <- min(length(neighbours), length(ids))
    ids[(seq_along(ids) - match(i, neighbours)) %% hands == 0L]
  })
}

# The `total`, and as a `note` the first message about a chunk's conversion, since nobody sees a
# worker's console.
sum_crossprods <- function(chunks, read, ids) {
  total <- note <- NULL
  keep_note <- function(m) {
    note <<- c(note, trimws(sub("^ggmlvk: ", "", conditionMessage(m))))[1L]
    invokeRestart("muffleMessage")
  }
  allocating(for (i in seq_along(chunks)) {
    x <- read(chunks[[i]])
    x <- withCallingHandlers(as_matrix_operand(x, "read(chunk)"), ggmlvk_message = keep_note)
    part <- ggml_crossprod(x, device = if (length(ids)) ids else "cpu")
    total <- add_crossprod(total, as_plain(part))
  })
  list(total = total, note = note)
}

add_crossprod <- function(total, part) {
  if (!is.null(total) && ncol(total) != ncol(part)) {
    abort("input", "`read` gave chunks with ", ncol(total), " and with ", ncol(part), " columns.")
  }
  differing <- which(colnames(total) != colnames(part))[1L]
  if (!is.na(differing)) {
    abort(
      "input", "`read` gave chunks with `", colnames(total)[differing], "` and with `",
      colnames(part)[differing], "` as column ", differing, ".\nPut the columns in one order."
    )
  }
  if (is.null(total)) part else total + part
}

# Calls `f` on the first workers, each with its list of arguments in `jobs`, all at once. A reply
# bears its call's ticket, since replies to a call that was interrupted come first.
on_workers <- function(cl, labels, f, jobs) {
  ticket <- basename(tempfile("ticket"))
  halves <- cluster_halves()
  replies <- if (is.null(halves)) {
    exchange_whole(cl, f, jobs, ticket)
  } else {
    exchange_in_halves(halves, cl, f, jobs, ticket)
  }
  for (i in seq_along(replies)) {
    reply <- replies[[i]]
    if (inherits(reply, c("error", "try-error", "errorValue"))) {
      kind <- if (inherits(reply, "ggmlvk_error")) sub("ggmlvk_error_", "", class(reply)[1L])
      text <- if (inherits(reply, "error")) conditionMessage(reply) else format(reply)
      abort(c(kind, "input")[1L], labels[i], " failed: ", text)
    }
  }
  replies
}

# Runs on a worker. An error comes back without its call, which may hold a chunk.
ticketed <- function(args, f, ticket) {
  bare <- function(e) structure(list(message = conditionMessage(e), call = NULL), class = class(e))
  structure(list(tryCatch(do.call(f, args, quote = TRUE), error = bare)), names = ticket)
}

# The value that bears the ticket, from `reply` or the replies that `next_reply()` gives.
own_reply <- function(ticket, next_reply, reply = next_reply()) {
  while (!identical(names(reply), ticket)) {
    if (inherits(reply, c("try-error", "errorValue"))) {
      return(reply)
    }
    reply <- next_reply()
  }
  reply[[1L]]
}

died <- function(e) {
  errorCondition(
    paste0("it no longer answers (", conditionMessage(e), "). Start a new cluster."),
    class = c("ggmlvk_error_device_lost", "ggmlvk_error")
  )
}

# parallel::clusterApply() does not tell which worker has died, and leaves the others' replies
# unread, so that the cluster's next call gets them. Its two halves avoid both, but are not
# exported, so this is NULL unless they are there and take the expected arguments.
cluster_halves <- function(from = asNamespace("parallel")) {
  halves <- mget(c("sendCall", "recvResult"), from, "function", list(NULL))
  takes <- function(f, args) !is.null(f) && identical(names(formals(f))[seq_along(args)], args)
  if (takes(halves$sendCall, c("con", "fun", "args")) && takes(halves$recvResult, "con")) halves
}

exchange_in_halves <- function(halves, cl, f, jobs, ticket) {
  sent <- lapply(seq_along(jobs), function(i) {
    tryCatch(halves$sendCall(cl[[i]], detached(ticketed), list(jobs[[i]], f, ticket)), error = died)
  })
  lapply(seq_along(jobs), function(i) {
    if (inherits(sent[[i]], "error")) {
      return(sent[[i]])
    }
    tryCatch(own_reply(ticket, function() halves$recvResult(cl[[i]])), error = died)
  })
}

# With the exported functions, the only way to read a further reply is to make a further call.
exchange_whole <- function(cl, f, jobs, ticket) {
  workers <- seq_along(jobs)
  nudge <- function(i) parallel::clusterCall(cl[i], identity, NULL)[[1L]]
  replies <- tryCatch(
    parallel::clusterApply(cl[workers], jobs, detached(ticketed), f, ticket),
    error = identity
  )
  if (!inherits(replies, "error")) {
    return(lapply(workers, function(i) {
      tryCatch(own_reply(ticket, function() nudge(i), replies[[i]]), error = died)
    }))
  }
  # The replies are gone, and all that is left to find is who failed.
  for (i in workers) {
    answer <- tryCatch(parallel::clusterCall(cl[i], identity, NULL), error = died)
    if (inherits(answer, "error")) {
      return(c(vector("list", i - 1L), list(answer)))
    }
  }
  abort("input", "A worker of `cl` failed: ", conditionMessage(replies), "\nStart a new cluster.")
}

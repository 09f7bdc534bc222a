#' Run stages on different devices at once
#'
#' Passes `X` through a series of functions, or *stages*, each on its own [device][ggmlvk-package]
#' (GPU). The rows of `X` are cut into groups, called micro-batches. While one stage works on a
#' micro-batch, the stage before it is already on the next. Intermediate results move from device to
#' device without passing through R.
#'
#' Each stage must treat rows independently, and return as many as it was given. Any other matrices
#' that it uses should be resident on its device: put them there beforehand with [as_gpu_matrix()].
#' A stage that returns a plain R matrix works too, but the pipeline then has to wait for it. If a
#' stage fails, the error names it, and no work is left running. If a stage calls
#' [ggml_vulkan_shutdown()], the shutdown happens when the pipeline ends.
#'
#' @param stages A list of stages, each `list(device = , f = )`. `device` is as in
#'   [as_gpu_matrix()], and `f` is a function that takes a resident matrix and returns one.
#' @param X A matrix. A plain one is sent to the first stage in double precision, and a resident one
#'   keeps its precision.
#' @param micro_batches Into how many parts to cut the rows. The default is four for each stage,
#'   with at least two rows in each.
#' @return The plain matrix that running the stages in turn would give.
#' @examples
#' # With two GPUs, these would be 0 and 1.
#' first <- "auto"
#' second <- "auto"
#' W1 <- as_gpu_matrix(matrix(rnorm(8 * 5), 8), first)
#' W2 <- as_gpu_matrix(matrix(rnorm(2 * 8), 2), second)
#' stages <- list(
#'   list(device = first, f = function(x) tcrossprod(x, W1)),
#'   list(device = second, f = function(x) tcrossprod(x, W2))
#' )
#' ggml_vulkan_pipeline(stages, matrix(rnorm(6 * 5), 6), micro_batches = 3)
#' @export
ggml_vulkan_pipeline <- function(stages, X, micro_batches = NULL) {
  name <- "ggml_vulkan_pipeline"
  X <- as_matrix_operand(X, "X")
  prec <- prec_of(X)
  stages <- check_stages(stages, prec)
  count <- max(1L, if (is.null(micro_batches)) {
    # Indexing drops a single row to a vector, which would surprise a stage.
    min(4L * length(stages), nrow(X) %/% 2L)
  } else {
    min(check_count(micro_batches, "micro_batches"), nrow(X))
  })
  # A micro-batch's bookkeeping takes about a kilobyte.
  batches <- with_host_room(128 * count, what = paste0("`micro_batches` is ", count, ", which"), {
    ends <- checked(.Call(wrap__band_ends, as.double(nrow(X)), rep(1, count), FALSE))
    Map(c, c(0, ends[-count]), ends)
  })

  operation(name, list(stages = stages, X = X, micro_batches = count), holding_devices({
    started <- .Call(wrap__clock)
    ids <- unlist(lapply(stages, `[[`, "ids"))
    on_devices <- length(ids) > 0L
    input <- if (on_devices) X else as_plain(X)
    result <- allocating(run_batches(stages, input, batches, on_devices))
    reason <- if (length(ids)) "the stages name devices" else "no stage has a device"
    bands <- list(device = as.integer(ids), row_low = 0L * ids, row_high = 0L * ids + nrow(X))
    report_composite(name, reason, started, prec, "the stages' own", bands)
    result
  }))
}

batch_rows <- function(rows) rows[1L] + seq_len(rows[2L] - rows[1L])

# The stages, each with the `ids` of its devices and a `label` for errors.
check_stages <- function(stages, prec) {
  is_stage <- function(x) is.list(x) && is.function(x[["f"]]) && length(x[["device"]])
  if (!is.list(stages) || !length(stages) || !all(vapply(stages, is_stage, NA))) {
    abort("input", "`stages` must be a list of stages, each list(device = , f = ) with a function.")
  }
  lapply(seq_along(stages), function(i) {
    name <- names(stages)[i]
    label <- paste0("Stage ", i, if (length(name) && nzchar(name)) paste0(" (", name, ")"))
    ids <- naming_stage(label, device_route(stages[[i]][["device"]], prec)$ids)
    list(f = stages[[i]][["f"]], ids = ids, label = label)
  })
}

# Evaluates `value`, and puts the stage's name before any error's message.
naming_stage <- function(label, value) {
  tryCatch(withCallingHandlers(allocating(value), warning = drop_values), error = function(e) {
    if (!inherits(e, "ggmlvk_error")) {
      class(e) <- c("ggmlvk_error_input", "ggmlvk_error", class(e))
    }
    e$message <- paste0(label, " failed: ", e$message)
    e$call <- brief_call(e$call)
    stop(e)
  })
}

through_stages <- function(stages, x) {
  rows <- nrow(x)
  prec <- "f64"
  for (stage in stages) {
    x <- naming_stage(stage$label, {
      prec <- if (is_resident(x)) prec_of(x) else prec
      x <- as_gpu_matrix(x, if (length(stage$ids)) stage$ids else "cpu", prec)
      y <- as_operand(stage$f(x), "f(x)")
      if (length(dim(y)) != 2L || nrow(y) != rows) {
        abort(
          "input", "`f` must return a matrix with as many rows as it was given.\n",
          "Index with `drop = FALSE`."
        )
      }
      y
    })
  }
  x
}

run_batches <- function(stages, X, batches, on_devices) {
  result <- NULL
  feed <- function(later) {
    lapply(batches, function(rows) {
      y <- through_stages(stages, micro_batch(later, X, rows, stages[[1L]]$ids))
      if (is.null(result)) {
        result <<- new_result(c(nrow(X), ncol(y)))
      } else if (ncol(y) != ncol(result)) {
        last <- stages[[length(stages)]]$label
        abort("input", last, " gave micro-batches with different numbers of columns.")
      }
      queued <- on_devices && is_resident(y) && ready(list(y))
      if (queued) {
        await(.Call(wrap__deferred_compute, y))
        later(checked(start_download(y, result, rows[1L], wait = "later")))
      }
      list(rows = rows, dimnames = dimnames(y), type = typeof(y), cells = if (!queued) result_of(y))
    })
  }
  outputs <- if (on_devices) await_batches(feed) else feed(NULL)
  join_batches(result, outputs)
}

# Has `feed(later)` queue every micro-batch, from its upload to its download, and waits for them.
# later() takes a copy that has been started, and returns its value. An error waits for the stages
# that it cut short, and an interrupt does not.
await_batches <- function(feed) {
  ggml_vulkan_synchronize()
  calls <- integer()
  end_calls <- function() for (id in calls) .Call(wrap__call_end, id)
  on.exit(end_calls())
  later <- function(started) {
    calls[length(calls) + 1L] <<- started$id
    started$value
  }
  run <- function() {
    outputs <- feed(later)
    lapply(calls, finish_call)
    outputs
  }
  tryCatch(run(), ggmlvk_error = function(e) {
    end_calls()
    wait_for_queued()
    # Their errors are not the next call's.
    try(ggml_vulkan_synchronize(), silent = TRUE)
    stop(e)
  })
}

micro_batch <- function(later, X, rows, ids) {
  if (!length(ids) || !ready(list(X))) {
    return(as_plain(X)[batch_rows(rows), , drop = FALSE])
  }
  from <- list(x = X, shape = if (!is_resident(X)) dim(X), rows = rows)
  route <- list(ids = use_devices(ids))
  values <- later(copy_to_devices(from, route, NULL, "ggml_vulkan_pipeline", wait = "later"))
  dimnames <- dimnames(X)
  if (!is.null(dimnames[[1L]])) {
    dimnames[[1L]] <- dimnames[[1L]][batch_rows(rows)]
  }
  like <- placed_on(ids, NULL, prec_of(X))
  new_resident(values, like, c(diff(rows), ncol(X)), dimnames, typeof(X))
}

# Fills in the micro-batches that came back plain, and gives the result its type and names.
join_batches <- function(result, outputs) {
  for (output in Filter(function(output) !is.null(output$cells), outputs)) {
    result[batch_rows(output$rows), ] <- output$cells
  }
  type <- typeof(unlist(lapply(outputs, function(output) vector(output$type, 1L))))
  if (type != "double") {
    storage.mode(result) <- type
  }
  dimnames <- outputs[[1L]]$dimnames
  if (!is.null(dimnames)) {
    dimnames[1L] <- list(unlist(lapply(outputs, function(output) output$dimnames[[1L]])))
    dimnames(result) <- dimnames
  }
  result
}

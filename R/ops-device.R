# Runs a job on the devices of its route.

# Why base R has to give the answer after all, by the names in plan.rs.
host_reasons <- c(
  exhausted = "the matrix has too few distinct singular values for the iteration",
  neither_finite = "each sparse factor stores a missing or infinite value",
  not_converged = "the iteration did not converge",
  not_finite = "the matrix has missing or infinite values",
  out_of_range = "a value or a parameter is outside the range that the GPU code covers",
  too_few_rows = "there are fewer than two complete rows",
  unstable = "the pivots grow so much that the result depends on how sums are rounded"
)

# Turns the job's data frames into matrices. An adapter converts its own.
convert_frames <- function(job) {
  for (name in if (!is_adapter(op_of(job))) operand_names(job)) {
    if (is.data.frame(job[[name]])) job[[name]] <- as.matrix(job[[name]])
  }
}

# Gives the job its `value`. Returns NULL, or declined().
run_on_devices <- function(job) {
  convert_frames(job)
  run <- op_of(job)$run
  made <- if (is.null(run)) start_job(job) else with_job(run, job)
  if (is.null(made) || is_declined(made)) {
    return(made)
  }
  like <- home_for(job, job$.plan$outputs$value)
  if (!is_resident(made)) {
    job$value <- made
  } else if (!is.null(like)) {
    job$value <- checked(.Call(wrap__resident_reclassed, made, like))
  } else if (needs_download(made) && is.double(made)) {
    job$value <- step_of(job, "fetch", x = made)
    discard(made)
  } else {
    job$value <- fetched_plain(made)
  }
  .Call(wrap__report_as, job$.name, job$.route$reason)
}

# The value of the operation `name` with the arguments in `...` as one step of a job, or declined().
step_of <- function(job, name, ...) {
  step <- new_job(name, ..., .name = job$.name, .route = job$.route, .prec = job$.prec)
  if (job$.has_resident && !step$.has_resident) {
    step$.route$ids <- devices_of(resident_operands(job)[[1L]])
  }
  step$.plan <- .External(C_describe, step)
  failure <- if (ready(resident_operands(step))) run_on_devices(step) else declined(in_main_memory)
  if (is.null(failure)) .Call(wrap__job_end, step) else failure
}

# A small result, or a single row or column, is of more use to R's own code.
is_worth_keeping <- function(shape) {
  min(shape) > 1 && !is_small_work(list(like_unasked()), prod(shape))
}

keeps_results <- function(job) {
  job$.caller$mode == "resident" && job$.prec == "f64" && !isTRUE(job$.emulates)
}

# What an `output` is made like if it stays on the devices, or else NULL.
home_for <- function(job, output) {
  if (!isTRUE(output$may_stay)) {
    return(NULL)
  }
  residents <- resident_operands(job)
  follows <- length(residents) && op_of(job)$stays(are_resident(job))
  is_kept <- follows && has_asked(job) ||
    (follows || keeps_results(job)) && is_worth_keeping(output$shape)
  if (is_kept) c(residents, list(like_unasked()))[[1L]]
}

marks_for <- function(job, name) {
  marks <- op_of(job)$marks
  job$.shape <- as.integer(job$.plan$outputs[[name]]$shape)
  marks <- with_job(if (is.list(marks)) marks[[name]] else marks, job)
  if ("dim" %in% names(marks)) marks else c(list(dim = job$.shape), marks)
}

# Runs the job's native routine, after giving it the settings or other operands in `...`.
start_job <- function(job, ...) {
  op <- op_of(job)
  outputs <- job$.plan$outputs
  homes <- lapply(outputs, home_for, job = job)
  marks <- sapply(names(outputs), marks_for, job = job, simplify = FALSE)
  list2env(list(...), job)
  for (name in names(outputs)) {
    if (is.null(homes[[name]]) || any(c("names", "tsp") %in% names(marks[[name]]))) {
      homes[name] <- list(NULL)
      job[[name]] <- new_result(prod(outputs[[name]]$shape), marks = marks[[name]])
    }
  }
  found <- await(.Call(wrap__job_start, native_options(job$.name, job$.route, job$.prec), job))
  if (length(c(found$undecided, found$refused))) {
    return(without_result(job, found))
  }
  for (name in names(Filter(Negate(is.null), homes))) {
    own <- marks[[name]]
    type <- if (op$name == "t") typeof(job$x) else "double"
    made <- new_resident(found[[name]], homes[[name]], own$dim, own$dimnames, type)
    found[[name]] <- with_extras(made, own[!names(own) %in% structural_attributes])
  }
  list2env(found, job)
  if (!is.null(op$value)) {
    job$value <- with_job(op$value, job)
  }
  NULL
}

inform_of_host <- function(job, reason) {
  inform("running `", job$.name, "` on the host, because ", reason, ".")
}

# A matrix that the user has placed is not fetched just for base R's error.
without_result <- function(job, found) {
  if (isTRUE(found$undecided %in% c("neither_finite", "unstable"))) {
    inform_of_host(job, host_reasons[[found$undecided]])
  }
  if (!is.null(found$undecided)) {
    return(declined(host_reasons[[found$undecided]]))
  }
  raise <- op_of(job)$errors[[found$refused]]
  if (!is.null(raise) && has_asked(job)) {
    job$figure <- found$figure
    with_job(raise, job)
  }
  declined("base R has an error for this matrix", is_fault = TRUE)
}

# The value of `f(x)` for a resident copy of the job's plain `x`.
on_resident_copy <- function(job, f) {
  x <- upload(job$x, job$.route, "f64")
  on.exit(discard(x))
  f(x)
}

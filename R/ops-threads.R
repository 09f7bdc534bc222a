# Runs a job on the host's threads: see threads.rs.

# Gives the job its `value`. Returns NULL, or declined().
try_threads <- function(job) {
  op <- op_of(job)
  if (!read_arguments(job)) {
    return(declined(no_threads_code("these arguments")))
  }
  failure <- if (is.null(op$run)) start_on_threads(job) else with_job(op$run, job)
  if (is.null(failure) && !is.null(op$marks)) {
    .Call(wrap__job_mark, job, as.list(with_job(op$marks, job)))
  }
  failure
}

# Offers the threads a job that the devices have left for this `failure`, whose reason the report
# keeps. Returns NULL, or the failure with both reasons.
try_standby <- function(job, failure) {
  job$.on_threads <- TRUE
  on.exit(job$.on_threads <- NULL)
  own <- as_r_would({
    convert_frames(job)
    try_threads(job)
  })
  if (is.null(own)) {
    reason <- paste0(failure$reason, ", and the threads should be faster than R's own code")
    .Call(wrap__report_as, job$.name, reason)
    raise_warning(job, goes_on = TRUE)
    return(NULL)
  }
  replace(failure, "reason", paste0(failure$reason, ", and ", own$reason))
}

no_threads_code <- function(what) paste("the threads have no code for", what)

# Runs the job's native routine, after giving it the settings in `...`.
start_on_threads <- function(job, ...) {
  list2env(list(...), job)
  while (!is.null((found <- checked(.External(C_on_threads, job)))$needs_proof)) {
    .Call(wrap__set_proven, found$needs_proof, passes_proof(operations[[found$needs_proof]]))
  }
  print_log()
  if (!is.null(found)) do.call(declined, found)
}

# Whether the threads give what this process's R does, for each list of arguments in the operation's
# `proof`. Versions and builds of R differ in how they round, and in how they draw.
passes_proof <- function(op) {
  seed <- globalenv()$.Random.seed
  on.exit(restore_seed(seed))
  outcome <- function(value) {
    restore_seed(seed)
    # An object may have the call that made it.
    if (is.list(value)) value$call <- NULL else attr(value, "call") <- NULL
    list(value, globalenv()$.Random.seed)
  }
  on_threads <- function(arguments) {
    job <- do.call(new_job, c(op$name, arguments, .is_proof = TRUE, .on_threads = TRUE))
    job$.number <- sys.nframe()
    if (is.null(try_threads(job))) job$value
  }
  all(vapply(op$proof(), function(arguments) {
    in_r <- outcome(do.call(r_function(op, worker = TRUE), arguments))
    identical(outcome(on_threads(arguments)), in_r, num.eq = FALSE)
  }, NA))
}

# Values for a proof, whose sums and differences all round. It takes no random numbers.
uneven_values <- function(n) sin(seq_len(n) * 7.3) * 10^(seq_len(n) %% 5 - 2)

# The runner's half in R: it routes a job once, and has the devices or base R do it.

# Serves the `job` that the calling function has been given. Returns whether the job then has the
# call's value. If not, R's own code goes on.
serve <- function(job) {
  job$.number <- sys.nframe() - 1L
  job$.given <- job$.caller$names[!eval(job$.caller$missing, job$.frame)]
  is_served <- if (is_masked(job)) serve_mask(job) else run_job(job)
  parent.env(job) <- emptyenv()
  if (!is_served) {
    .Call(wrap__job_end, job)
  }
  is_served
}

# The value of the operation `name` for one of the package's own functions. `...` has the arguments,
# and may have a `.name`, a `.prec`, a `.device` or a `.route`, and settings for the plan. If the
# call `.names_devices`, a message tells of work that runs on the host all the same.
run_op <- function(name, ...) {
  job <- new_job(name, ...)
  run_job(job)
  .Call(wrap__job_end, job)
}

# It sees base R too.
stats_namespace <- asNamespace("stats")

# The value of small work, whose plain `arguments` the native code has given, for a `call` in
# `frame`.
small_value <- function(op, arguments, are_resident, call, frame) {
  started <- .Call(wrap__clock)
  value <- withCallingHandlers(
    do.call(op$name, arguments, envir = stats_namespace),
    error = reclass_base_error, warning = as_callers
  )
  if (!is.null(op$after_host)) value <- op$after_host(value, call, frame)
  .Call(wrap__end_small, op$name, small_reason, started, value, op$stays(are_resident))
}

serve_mask <- function(job) {
  if (!is.null(job$.is_replaced)) {
    return(serve_replaced(job))
  }
  state$jobs <- state$jobs + 1
  if (is_adapter(op_of(job))) {
    return(serve_adapter(job))
  }
  serve_own(job)
}

# Serves a mask of one of R's own functions.
serve_own <- function(job) {
  if (isTRUE(with_job(op_of(job)$first, job))) {
    return(TRUE)
  }
  found <- are_resident(job)
  has_other <- any(vapply(names(found)[!found], function(name) isS4(job[[name]]), NA))
  if (has_other && job$.caller$hides_generic && is.null(.External(C_describe, job)$work)) {
    return(forward(job))
  }
  if (has_other_method(job)) {
    return(FALSE)
  }
  is_for_method <- job$.has_resident && identical(op_of(job)$methods, "own")
  if (is_for_method) serve_by_method(job, has_other) else run_watched(job)
}

serve_adapter <- function(job) {
  for (name in operand_names(job)) job[[name]] <- for_adapter(job[[name]], op_of(job)$adapter)
  is_served <- run_watched(job)
  for (condition in if (is_served) job$.warnings) warning(condition)
  is_served
}

# Matrix adds its methods to the package's generics as it is loaded, even if it is not attached. So
# R's own code gets a call that `has_other` S4 operands.
serve_by_method <- function(job, has_other) {
  if (has_other) hand_to_r(job)
  !has_other && is.null(op_of(job)$default) && forward(job)
}

run_watched <- function(job) {
  if (!is.null(state$watch)) {
    # The step lasts until the mask returns, since R's own code may have to do the work.
    name <- op_of(job)$shown_name
    finish <- as.call(list(state$watch(name)))
    do.call(on.exit, list(finish, add = TRUE), envir = sys.frame(job$.number))
  }
  run_job(job)
}

# Settles a job's name, operands and precision. Returns whether R's own code may go on.
prepare_job <- function(job) {
  op <- op_of(job)
  job$.name <- c(job$.name, op$shown_name)[1L]
  for (name in resident_names(job)) job[[name]] <- current_form(job[[name]])
  job$.has_resident <- any(are_resident(job))
  # R's own code can go on only if that is all that the user expects.
  goes_on <- job$.caller$goes_on && !has_asked(job)
  if (!goes_on && !isTRUE(job$.cells > 0) && (has_asked(job) || !job$.has_resident)) {
    with_job(op$convert, job)
  }
  residents <- resident_operands(job)
  job$.prec <- c(job$.prec, if (length(residents)) highest_prec(residents) else "f64")[1L]
  goes_on
}

# The arguments as layers see them.
shown_arguments <- function(job) {
  shown <- op_of(job)$shown
  if (is.null(shown)) mget(operand_names(job), job) else with_job(shown, job)
}

run_job <- function(job) {
  goes_on <- prepare_job(job)
  seen <- operation(job$.name, shown_arguments(job), {
    failure <- if (op_of(job)$on_threads) try_threads(job) else try_devices(job, goes_on)
    if (!is.null(job$.has_standby) && !is.null(job$.route$is_host)) {
      failure <- try_standby(job, failure)
    }
    if (!is.null(failure) && goes_on) {
      return(leave_to_r(job, failure))
    }
    if (!is.null(failure)) run_on_host(job, failure)
    if (!state$bare) job$value
  })
  if (!is.null(seen)) {
    job$value <- seen
  }
  TRUE
}

# Gives the job its `value` from the devices. Returns NULL, or declined().
try_devices <- function(job, goes_on) {
  route <- job$.route <- route_for(job)
  if (!is.null(route$is_host)) {
    return(declined(route$reason, isTRUE(route$is_fault), isTRUE(route$is_choice)))
  }
  failure <- on_route(route, if (goes_on) as_r_would(run_on_devices(job)) else run_on_devices(job))
  if (is.null(failure)) raise_warning(job, goes_on)
  failure
}

route_for <- function(job) {
  is_adapted <- is_adapter(op_of(job))
  is_understood <- is_adapted || read_arguments(job)
  plan <- job$.plan <- if (is_adapted) adapter_plan(job) else .External(C_describe, job)
  if (is_declined(plan)) {
    return(c(host_route(plan$reason), plan[c("is_fault", "is_choice")]))
  }
  if (!is.null(job$.small)) {
    return(c(host_route(if (job$.has_resident) small_reason else job$.small), is_choice = TRUE))
  }
  if (is.null(plan$work) || !is_understood) {
    reason <- no_gpu_code(c(plan$lacking, "these arguments")[1L])
    return(c(host_route(reason), is_fault = !is.null(plan$is_doubtful)))
  }
  planned_route(job, plan)
}

planned_route <- function(job, plan) {
  route <- job$.route
  if (job$.has_resident) {
    route <- resident_route(resident_operands(job), cells = max(plan$weight, plain_cells(job)))
  } else if (is.null(route)) {
    if (is_masked(job)) start_for_script(job)
    device <- if (exists(".device", job, inherits = FALSE)) job$.device else "auto"
    route <- device_route(device, job$.prec, plan$family, work = plan$work)
  }
  route$spills <- op_of(job)$spills || is_masked(job) && !job$.has_resident
  with_precision(job, route)
}

plain_cells <- function(job) vapply(operand_names(job), function(x) length(job[[x]]) + 0, 0)

# A device with no doubles has only products in double precision, which it cannot keep.
with_precision <- function(job, route) {
  if (job$.plan$needs_doubles) job$.prec <- "f64"
  x <- if (job$.has_resident) resident_operands(job)[[1L]]
  is_asked <- is.null(route$is_host) && (job$.plan$needs_doubles || is_masked(job) && is.null(x))
  job$.emulates <- is_asked && lacks_doubles(x, route)
  is_product <- job$.caller$name %in% c("%*%", "crossprod", "tcrossprod")
  if (job$.emulates && !is_product) host_route(no_doubles_reason) else route
}

# Vulkan starts when a script first has work for it. If there is no device, this says so once.
start_for_script <- function(job) {
  if (identical(wished_device("auto"), "auto") && .Call(wrap__start_ahead)) {
    automatic_route("f64", "products")
    .Call(wrap__reset_start, TRUE)
  }
}

# What a matrix from base R is made like, or NULL. A declaration may say that none `.stays`.
home_after_host <- function(job) {
  stays <- has_asked(job) && !isFALSE(job$.stays) && op_of(job)$stays(are_resident(job))
  if (stays) resident_operands(job)[[1L]]
}

host_kernel <- function(job) {
  is_product <- !job$.has_resident && identical(job$.plan$family, "products")
  c(job$.kernel, if (is_product) "BLAS" else "base R")[1L]
}

# Gives the job its `value` from base R, with this package's errors if the user has asked for it.
run_on_host <- function(job, failure) {
  op <- op_of(job)
  if (isTRUE(job$.names_devices)) inform_of_host(job, failure$reason)
  is_asked <- has_asked(job)
  like <- home_after_host(job)
  plain <- lapply(mget(operand_names(job), job), as_plain)
  # Another package's class has its own method.
  f <- if (any(vapply(plain, isS4, NA))) get(op$name, topenv()) else r_function(op)
  call <- as.call(c(f, arguments_of(job)))
  in_base_r <- function() without_preload(eval(call, plain, job$.frame))
  kernel <- host_kernel(job)
  job$value <- reported_on_host(job$.name, failure$reason, kernel = kernel, {
    if (job$.has_resident && !is_asked) {
      withCallingHandlers(in_base_r(), error = as_callers, warning = as_callers)
    } else {
      with_host_room(max(job$.plan$cells, job$.cells, 0), as_base_r(in_base_r()))
    }
  })
  if (!is.null(op$after_host)) {
    job$value <- op$after_host(job$value, call_of(job), calling_frame(job))
  }
  if (!is.null(like) && is.matrix(job$value) && is_plain_numbers(job$value)) {
    job$value <- host_resident(job$value, like, job$.prec)
  }
}

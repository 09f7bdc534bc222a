# A job is an environment with the arguments of one call of an operation, and then its outputs. It
# alone holds them, so that R need not copy them afterwards: see job.rs. Its other variables are:
#
# - `.caller`, from new_caller(), with its `.frame`, the `.number` of that, and the arguments that
#   it was `.given`.
# - `.has_resident`, and the `.small` reason if the work is known to belong on the host.
# - `.on_threads`, if it is for those, or `.has_standby` if it is theirs when no device gets it.
# - `.before_r`, a function that must run before R's own code, and says if it has given the value.
# - `.name`, `.route` and `.prec`, the `.plan` from the native code, and an output's `.shape`.
# - The report's `.kernel` for work on the host. "threads" makes that the report's route too.

# A job for the operation with this name, and the arguments in `...`.
new_job <- function(.op, ...) {
  job <- list2env(list(...), parent = emptyenv())
  given <- ...names()[!startsWith(...names(), ".")]
  list2env(envir = job, list(
    .caller = new_caller(operations[[.op]], given), .frame = job, .given = given,
    .has_resident = any_resident(...)
  ))
}

op_of <- function(job) {
  op <- operations[[job$.caller$name]]
  if (is.null(job$.on_threads) || op$on_threads) op else op$for_plain
}

is_masked <- function(job) job$.caller$mode != "method"

call_of <- function(job) sys.call(job$.number)

calling_frame <- function(job) sys.frame(sys.parents()[job$.number])

# Whether each operand that the call has is resident, by name and in the order of the function's
# arguments.
are_resident <- function(job) .Call(wrap__job_residents, job, job$.given, op_of(job)$operands)

operand_names <- function(job) as.character(names(are_resident(job)))

resident_names <- function(job) {
  found <- are_resident(job)
  as.character(names(found)[found])
}

resident_operands <- function(job) {
  if (job$.has_resident) `names<-`(mget(resident_names(job), job), NULL) else list()
}

# Makes the caller's unasked operands plain, for R's own code. R never releases a frame that mget()
# has seen, and would then copy an operand before it next changed it.
hand_to_r <- function(job) for (name in resident_names(job)) make_plain(job$.frame[[name]])

# Whether the user has asked for one of the operands to be resident.
has_asked <- function(job) !all(vapply(resident_operands(job), is_unasked, NA))

# The value of `f`, a function of a declaration, for those of its arguments that the job has.
with_job <- function(f, job) {
  if (is.null(f)) {
    return(NULL)
  }
  wanted <- names(formals(f))
  given <- passed_on(wanted[wanted %in% c(names(job), job$.given)])
  eval(as.call(c(f, given, if ("job" %in% wanted) list(job = job))), job)
}

# The arguments for another call like the job's. Those before any dots keep their places, even if
# they are empty, so that no unnamed one in the dots moves up.
arguments_of <- function(job) {
  names <- job$.caller$names
  leading <- if ("..." %in% job$.given) names[seq_len(match("...", names) - 1L)]
  placed <- unname(formals_named(leading))
  placed[leading %in% job$.given] <- lapply(intersect(leading, job$.given), as.name)
  c(placed, passed_on(setdiff(job$.given, leading)))
}

# Gives the job what its dots hold. Returns whether the operation understands all its arguments.
read_arguments <- function(job) {
  op <- op_of(job)
  if ("..." %in% job$.given && !"..." %in% op$args && !is.primitive(r_function(op))) {
    call <- as.call(c(quote(f), arguments_of(job)))
    call <- tryCatch(match.call(r_function(op, TRUE), call, envir = job$.frame), error = identity)
    if (!is.call(call) || !all(names(call)[-1L] %in% op$args)) {
      return(FALSE)
    }
    is_empty <- function(name) {
      is.name(call[[name]]) && eval(call("missing", call[[name]]), job$.frame)
    }
    for (name in Filter(Negate(is_empty), setdiff(names(call)[-1L], job$.given))) {
      job[[name]] <- eval(call[[name]], job$.frame)
    }
    return(TRUE)
  }
  all(job$.given %in% op$args)
}

# Raises the warning that the job's work has left, if any, as R's own code would if it `goes_on`.
raise_warning <- function(job, goes_on) {
  if (!is.null(job$warning)) {
    text <- gettext(job$warning, domain = op_of(job)$package)
    for (time in seq_len(max(job$times, 1))) {
      if (goes_on) warning(simpleWarning(text, call_of(job))) else warn(text)
    }
  }
}

# R's own code raises any error or warning of a step, in its words and with the user's call.
as_r_would <- function(step) {
  again <- function(condition) declined(conditionMessage(condition), is_fault = TRUE)
  tryCatch(step, ggmlvk_error_input = again, warning = again)
}

# The attributes of the plain or resident `x`, for an output that has them all.
marks_like <- function(x) {
  marks <- plain_attributes(x)
  replace(list(dim = NULL), names(marks), marks)
}

# The attributes for an output with these names of `rows` and `columns`.
labelled <- function(rows, columns) {
  if (length(rows) || length(columns)) list(dimnames = list(rows, columns))
}

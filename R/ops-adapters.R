# Adapters: operations for other packages' functions. Each is declared in a file of its own, has its
# plan in R, and puts its value together from this package's operations.

#' @include ops-declare.R ops-seed.R
NULL

# The names of the functions that have adapters, each named by its package.
adapted_names <- character()

# Declares an adapter for the function `name`, such as "vegan::vegdist". That loads no package.
#
# - `args` are the arguments that it understands, also among the dots, in the order in which the
#   package evaluates them. The `operands` are those that may be large.
# - It also understands the `unordered` ones, which the package evaluates after it has drawn, or not
#   always at one place. It takes them only if their evaluation does nothing: see is_inert().
# - If it `draws` random numbers, it takes only a generator that can be put back.
# - `versions` are the first version of the package that it knows, and the first that it does not.
# - A call whose operands have at most `short` cells each never gets a job. A list counts what it
#   holds, and a sparse matrix the cells that it stores.
# - Its functions get plain operands, unless it `takes_resident` ones that are unasked.
# - `plan` gives plan_like() or declined(), from shapes and options alone.
# - `run` gives the value or declined().
# - `left_to_r` has a phrase for each kind of valid call that the package's own code gets.
#
# Both functions name what they need of the call's arguments, with their defaults, and the `job`.
declare_adapter <- function(name, args, operands = args[1L], versions, plan, run, short = 4096,
                            unordered = NULL, draws = FALSE, takes_resident = FALSE,
                            left_to_r = NULL) {
  adapter <- mget(c("versions", "plan", "run", "short", "unordered", "draws", "takes_resident"))
  # The offer evaluates these, even for a short call.
  adapter$leading <- args[seq_len(max(match(operands, args)))]
  computed <- paste("a computed", paste0("`", unordered, "`", collapse = " or "))
  if (length(unordered)) left_to_r <- c(left_to_r, computed)
  declare_op(
    name, c(args, unordered), operands, methods = NULL, stays = any, adapter = adapter,
    left_to_r = c(left_to_r, if (draws) unrestorable_generators),
    run = function(job) run_adapter(job)
  )
  op <- operations[[name]]
  adapted_names <<- c(adapted_names, structure(op$name, names = op$package))
}

# The adapter for the function `f` with this `name`, or NULL.
adapter_of <- function(f, name) {
  home <- if (name %in% adapted_names && is.function(f) && !isS4(f)) environment(f)
  if (isNamespace(home) && identical(f, home[[name]])) {
    operations[[paste0(environmentName(home), "::", name)]]
  }
}

# The names of the functions of these `packages` that have adapters.
adapted_in <- function(packages) unname(adapted_names[names(adapted_names) %in% packages])

# The version of the adapter's package, which is loaded, if the adapter does not know it.
unknown_version <- function(op) {
  version <- getNamespaceVersion(op$package)[[1L]]
  is_before <- package_version(version) < op$adapter$versions
  if (is_before[1L] || !is_before[2L]) version
}

# The plan of the operation `.op` for the arguments in `...`, as that of an adapter. The work is
# done so many `.times` on operands that are uploaded once. If the other package's code is not as
# fast as R's own for that, it takes this many `.steps` in all, of about a nanosecond each.
plan_like <- function(.op, ..., .times = 1, .steps = NULL) {
  job <- new_job(.op, ...)
  plan <- .External(C_describe, job)
  .Call(wrap__job_end, job)
  if (!is.null(plan$work)) {
    plan$work <- .Call(wrap__repeated_work, plan$work, as.double(.times), as.double(.steps))
  }
  plan
}

# Whether `x` has cells, and is a matrix of numbers or a data frame of which as.matrix() makes one.
is_number_table <- function(x) {
  is_column <- function(x) is.numeric(x) && !is.object(x) && is.null(dim(x))
  is_usual <- if (is.data.frame(x)) {
    class(x)[1L] %in% c("data.frame", "tbl_df", "data.table") && all(vapply(x, is_column, NA))
  } else {
    is.matrix(x) && is.numeric(x) && (!is.object(x) || is_resident(x))
  }
  is_usual && all(dim(x) > 0L)
}

# The matrix of a data frame of numbers. Anything else stays as it is.
frame_as_matrix <- function(x) if (is.data.frame(x) && is_number_table(x)) as.matrix(x) else x

# Has the call give a warning with this `text`, once it is sure that the adapter has served it.
warn_later <- function(job, text, call = call_of(job)) {
  job$.warnings <- c(job$.warnings, list(simpleWarning(text, call)))
}

# The operand `x` as the functions of an `adapter` get it. The other package knows nothing of
# resident matrices, so its result for one that the user has placed is plain too.
for_adapter <- function(x, adapter) {
  if (is_unasked(x) && adapter$takes_resident) {
    x
  } else if (is_resident(x) && !is_unasked(x)) {
    as_plain(x)
  } else {
    make_plain(x)
  }
}

# Whether the `code` of an argument in `env` is a constant, or a variable that holds a value. An
# argument of the calling function counts if its own code is a constant.
is_inert <- function(code, env) {
  if (!is.name(code)) {
    return(!is.language(code))
  }
  name <- as.character(code)
  while (!exists(name, env, inherits = FALSE)) {
    if (identical(env, emptyenv())) {
      return(FALSE)
    }
    env <- parent.env(env)
  }
  !bindingIsActive(name, env) &&
    (identical(env, topenv(env)) || !is.language(eval(as.call(list(substitute, code)), env)))
}

# Gives the job the call's arguments, in the package's order. The script's own code must not run
# later, where its warnings are taken for the adapter's. Returns NULL, or what the adapter lacks.
read_in_order <- function(job) {
  op <- op_of(job)
  given <- setdiff(intersect(op$args, job$.given), c(op$operands, "..."))
  other <- setdiff(job$.given, c(op$args, "..."))
  if (length(other)) {
    return(paste0("the argument `", other[1L], "`"))
  }
  for (name in intersect(given, op$adapter$unordered)) {
    if (!is_inert(do.call(substitute, list(as.name(name), job$.frame)), calling_frame(job))) {
      return(paste0("a `", name, "` that is computed in the call"))
    }
  }
  for (name in given) job[[name]] <- make_plain(get(name, job$.frame))
  if (!read_arguments(job)) "these arguments"
}

# What route_for() needs to know of a call.
adapter_plan <- function(job) {
  op <- op_of(job)
  if (!is.null(job$.small)) {
    return(list())
  }
  if (!is.null(job$.caller$unknown_version)) {
    return(list(lacking = paste("version", job$.caller$unknown_version, "of", op$package)))
  }
  lacking <- if (op$adapter$draws && !can_restore_seed()) "this generator" else read_in_order(job)
  if (is.null(lacking)) with_job(op$adapter$plan, job) else list(lacking = lacking)
}

# The package's own code must find the random numbers as they were, if it has to go on after all.
run_adapter <- function(job) {
  seed <- globalenv()$.Random.seed
  is_served <- FALSE
  on.exit(if (!is_served) restore_seed(seed))
  value <- with_job(op_of(job)$adapter$run, job)
  is_served <- !is_declined(value)
  value
}

# What a job needs only if it comes from a mask, whose own code is R's.

# Whether the mask is a generic that would find a method that is not R's own.
has_other_method <- function(job) {
  op <- op_of(job)
  f <- sys.function(job$.number)
  is_generic <- inherits(f, "standardGeneric")
  class_of <- function(name) {
    if (name %in% job$.given) class(eval(first_of(name), job$.frame))[1L] else "missing"
  }
  has_method <- is_generic &&
    if (job$.has_resident) identical(op$methods, "own") else has_s4_method(f, class_of)
  if (has_method) {
    TRUE
  } else if (!is.null(op$default)) {
    has_s3_method(job[[op$operands[1L]]], op$name, op$default, calling_frame(job))
  } else {
    # R's own code starts with as.matrix().
    is_converted <- op$name %in% c("eigen", "svd", "La.svd", "dist") && is.object(job$x)
    known <- paste0("as.matrix.", c("default", "data.frame"))
    is_converted && has_s3_method(job$x, "as.matrix", known, calling_frame(job))
  }
}

first_of <- function(name) as.name(if (name == "...") "..1" else name)

# Whether the method of R's `generic` that a call in `frame` finds for `x` is none of the `known`
# ones, nor the package's own.
has_s3_method <- function(x, generic, known, frame) {
  table <- environment(get(generic, asNamespace("stats")))$.__S3MethodsTable__.
  known <- c(known, paste0(generic, ".ggmlvk_matrix"))
  for (name in paste(generic, c(.class2(x), "default"), sep = ".")) {
    method <- get0(name, frame, "function", ifnotfound = table[[name]])
    if (!is.null(method)) {
      is_own <- environmentName(environment(method)) %in% c("base", "stats", "ggmlvk")
      return(!is_own || !name %in% known || isS4(method))
    }
  }
  TRUE
}

# The same for an S4 `generic`, whose argument of some name has the class `class_of(name)`.
has_s4_method <- function(generic, class_of) {
  classes <- vapply(generic@signature, class_of, "")
  method <- methods::selectMethod(generic@generic, classes, optional = TRUE, fdef = generic)
  # Matrix has methods of this kind that only call R's function.
  passes_on <- generic@package %in% c("base", "stats") && !is.null(method) &&
    all(method@defined %in% c("ANY", "missing"))
  !passes_on && !methods::is(method, "derivedDefaultMethod")
}

# Which of R's functions with these `names` is `f`, if it runs R's own code for a plain vector `x`,
# or else NULL. Packages put S4 generics in front of such functions.
name_in_r <- function(f, names, x) {
  if (inherits(f, "standardGeneric")) {
    first <- f@signature[1L]
    is_other <- has_s4_method(f, function(name) if (name == first) class(x) else "missing")
    f <- if (!is_other) f@default
    f <- if (isS4(f)) f@.Data else f
  }
  name <- Find(function(name) !isS4(f) && identical(f, get(name, asNamespace("stats"))), names)
  is_generic <- isTRUE(name %in% c("sort", "median", "quantile", "mean"))
  if (!is_generic || !has_s3_method(x, name, paste0(name, ".default"), globalenv())) name
}

# The call of `f` with the mask's arguments. It has the mask's name, so that a traceback does not
# print the whole function, and it sees what the mask's caller does, such as a function that a
# string names. A profile knows by `is_relay` that the call is not the user's.
call_as_mask <- function(job, f) {
  name <- job$.caller$name
  arguments <- arguments_of(job)
  home <- list2env(structure(list(f), names = name), parent = calling_frame(job))
  attr(home, "is_relay") <- TRUE
  call <- as.call(c(as.name(name), if (name == "%*%") unname(arguments) else arguments))
  as.call(c(as.function(c(formals_named(job$.given), call), home), passed_on(job$.given)))
}

# Has the package's own generic take the call.
forward <- function(job) {
  job$value <- plain_if_small(eval(call_as_mask(job, get(job$.caller$name, topenv())), job$.frame))
  TRUE
}

# The function that a mask with a plain binding stands for has been replaced: see follow(). A call
# by its name was meant for the new one.
serve_replaced <- function(job) {
  known <- job$.caller$watch$known
  job$.caller$watch$unsettle()
  is_by_name <- identical(call_of(job)[[1L]], known[[1L]])
  if (is_by_name) {
    job$value <- eval(call_as_mask(job, eval(known[[1L]], known[[2L]])), job$.frame)
  }
  is_by_name
}

# Raises the error that `options(ggmlvk.strict)` asks for in place of this `failure`.
check_strict <- function(job, failure) {
  is_allowed <- failure$is_fault || failure$is_choice || !is_masked(job) ||
    identical(wished_device("auto"), "cpu")
  if (!is_allowed && check_flag(getOption("ggmlvk.strict", FALSE), "options(ggmlvk.strict)")) {
    stop(ggmlvk_error(
      "fallback", call = call_of(job), "`", job$.name, "` would run on the host, because ",
      failure$reason, ".\nChange the call, or set options(ggmlvk.strict = FALSE)."
    ))
  }
}

# Lets R's own code go on after the `failure`, unless that is a primitive's. Returns whether the
# job has the value.
leave_to_r <- function(job, failure) {
  check_strict(job, failure)
  has_value <- isTRUE(with_job(job$.before_r, job))
  .Call(wrap__report_left_to_r, job$.name, failure$reason)
  hand_to_r(job)
  if (!isTRUE(job$.plan$is_doubtful) || !is.primitive(r_function(op_of(job)))) {
    return(has_value)
  }
  call <- call_as_mask(job, r_function(op_of(job)))
  job$value <- withCallingHandlers(eval(call, job$.frame), error = function(e) {
    # A primitive's error names its own call or the running function, which must be the script's.
    if (identical(e$call, body(call[[1L]]))) {
      stop(`[<-`(e, "call", list(`[[<-`(call_of(job), 1L, e$call[[1L]]))))
    } else if (identical(e$call, call)) {
      stop(`[<-`(e, "call", list(if (job$.number > 1L) sys.call(job$.number - 1L))))
    }
  })
  TRUE
}

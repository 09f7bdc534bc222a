# What a job needs only if it comes from a mask, whose own code is R's.

# Whether the mask is a generic that would find a method that is not R's own.
has_other_method <- function(job) {
  op <- op_of(job)
  f <- sys.function(job$.number)
  is_generic <- inherits(f, "standardGeneric")
  has_method <- is_generic &&
    if (job$.has_resident) identical(op$methods, "own") else has_s4_method(job, f)
  if (has_method) {
    TRUE
  } else if (!is.null(op$default)) {
    has_s3_method(job, op$name, c(op$default, paste0(op$name, ".ggmlvk_matrix")))
  } else {
    # R's own code starts with as.matrix().
    is_converted <- op$name %in% c("eigen", "svd", "La.svd", "dist") && is.object(job$x)
    is_converted && has_s3_method(job, "as.matrix", paste0(
      "as.matrix.", c("default", "data.frame", "ggmlvk_matrix")
    ))
  }
}

# Whether the first operand's method for the `generic` is none of the `known` ones.
has_s3_method <- function(job, generic, known) {
  home <- asNamespace(if (exists(generic, baseenv())) "base" else op_of(job)$package)
  for (name in paste(generic, c(.class2(job[[op_of(job)$operands[1L]]]), "default"), sep = ".")) {
    registered <- home$.__S3MethodsTable__.[[name]]
    method <- get0(name, calling_frame(job), "function", ifnotfound = registered)
    if (!is.null(method)) {
      is_own <- environmentName(environment(method)) %in% c("base", "stats", "ggmlvk")
      return(!is_own || !name %in% known || isS4(method))
    }
  }
  TRUE
}

has_s4_method <- function(job, generic) {
  class_of <- function(name) if (name %in% job$.given) class(job$.frame[[name]])[1L] else "missing"
  classes <- vapply(setdiff(generic@signature, "..."), class_of, "")
  method <- methods::selectMethod(generic@generic, classes, optional = TRUE, fdef = generic)
  # Matrix has methods of this kind that only call R's function.
  passes_on <- generic@package %in% c("base", "stats") && !is.null(method) &&
    all(method@defined %in% c("ANY", "missing"))
  !passes_on && !methods::is(method, "derivedDefaultMethod")
}

# The call of `f` with the mask's arguments. It has the mask's name, so that a traceback does not
# print the whole function, and it sees what the mask's caller does, such as a function that a
# string names.
call_as_mask <- function(job, f) {
  name <- job$.caller$name
  arguments <- arguments_of(job)
  home <- list2env(structure(list(f), names = name), parent = calling_frame(job))
  call <- as.call(c(as.name(name), if (name == "%*%") unname(arguments) else arguments))
  as.call(c(as.function(c(formals_named(job$.given), call), home), passed_on(job$.given)))
}

# Has the package's own generic take the call.
forward <- function(job) {
  job$value <- plain_if_small(eval(call_as_mask(job, get(job$.caller$name, topenv())), job$.frame))
  TRUE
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
  .Call(wrap__report_left_to_r, job$.name, failure$reason)
  hand_to_r(job)
  if (!isTRUE(job$.plan$is_doubtful) || !is.primitive(r_function(op_of(job)))) {
    return(FALSE)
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

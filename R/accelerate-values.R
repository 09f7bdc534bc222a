# Keeps resident matrices, and the copies themselves, out of what a copy returns to the script.

# The copy `f` of the function `original`, as a script calls it.
returning_plain <- function(f, original) {
  # Its value is a number, and the test would take a third as long as it does.
  if (identical(original, base::det)) {
    return(f)
  }
  is_foreign <- call(".Call", own_name("wrap__holds_resident"), quote(returnValue()))
  if ("match.call" %in% all.names(body(f))) {
    is_foreign <- call("(", bquote(.(is_foreign) || .(own_name("call_holds_ours"))(returnValue())))
  }
  fetch <- bquote(on.exit(add = TRUE, {
    if (.(is_present_call()) && .(is_foreign)) {
      return(.(own_name("as_from_base_r"))(returnValue()))
    }
  }))
  if (identical(original, stats::lm.fit) || identical(original, stats::.lm.fit)) {
    # Loops call these on small matrices, and their value is plain if their operands are.
    operands <- lapply(intersect(c("x", "y", "offset"), names(formals(f))), as.name)
    tests <- lapply(operands, function(operand) call("isS4", operand))
    fetch <- call("if", Reduce(function(a, b) call("||", a, b), tests), fetch)
  }
  own_exit <- function(own) call("{", own, fetch)
  copy <- with_first_step(f, fetch, rewritten(body(f), "on.exit", own_exit))
  state$copies <- c(state$copies, list(list(copy = copy, original = original)))
  copy
}

# Whether a model has a function or a resident matrix where it usually has a name, as after
# do.call(lm, ...).
call_holds_ours <- function(x) {
  call <- if (is.list(x)) .subset2(x, "call")
  may_be_ours <- function(part) is.function(part) || is_resident(part)
  is.call(call) && any(vapply(c(as.list(call), .subset2(x, "method")), may_be_ours, NA))
}

as_from_base_r <- function(x) {
  x <- plain_throughout(x)
  if (!call_holds_ours(x)) {
    return(x)
  }
  original_of <- function(f) {
    pair <- if (is.function(f)) Find(function(pair) identical(pair$copy, f), state$copies)
    if (is.null(pair)) unmasked(own_plain(f)) else pair$original
  }
  x[["call"]] <- as.call(lapply(x[["call"]], original_of))
  x[["method"]] <- original_of(x[["method"]])
  x
}

plain_throughout <- function(x) {
  if (is_resident(x)) {
    return(own_plain(x))
  }
  if (!.Call(wrap__holds_resident, x)) {
    return(x)
  }
  `attributes<-`(lapply(unclass(x), plain_throughout), stored_attributes(x))
}

# attributes() spells out a data frame's automatic row names.
stored_attributes <- function(x) {
  marks <- attributes(x)
  if (is.data.frame(x)) marks$row.names <- .row_names_info(x, 0L)
  marks
}

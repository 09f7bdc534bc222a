# Fetches resident matrices.

#' @rdname as_gpu_matrix
#' @export
as.matrix.ggmlvk_matrix <- function(x, ...) {
  # A script keeps the result if it needs it again. A package's function may be called many times.
  caller <- topenv(parent.frame())
  is_package <- isNamespace(caller) && !identical(caller, topenv())
  as.matrix(if (is_package) own_plain(x) else fetched_plain(x), ...)
}

# The plain form of `x`, of which `x` keeps no copy unless it has one already.
fetched_plain <- function(x) if (needs_download(x)) counted(x, download(x)) else own_plain(x)

# The plain form of an operation's own result `x`, whose download is a part of that operation.
result_of <- function(x) if (needs_download(x)) download(x) else as_plain(x)

needs_download <- function(x) .Call(wrap__resident_needs_download, x)

# The plain form of anything. A matrix is downloaded once, and stays on its devices too. The result
# may be its host copy itself, so it is for base R's code, which writes into no argument.
as_plain <- function(x) {
  plain <- .Call(wrap__resident_plain_form, x)
  if (!is.null(plain) || is.null(x)) {
    return(plain)
  }
  if (needs_download(x)) {
    .Call(wrap__resident_set_host_copy, x, counted(x, download(x)))
  }
  plain <- .Call(wrap__resident_plain_form, x)
  if (is.null(plain)) own_plain(x) else plain
}

# `f` of the plain forms of the list `operands`, and of any further arguments in the list `others`.
call_on_plain <- function(f, operands, others = NULL) {
  plain <- .Call(wrap__resident_plain_forms, operands)
  if (is.null(plain)) {
    do.call(f, c(lapply(operands, as_plain), others), quote = TRUE)
  } else {
    do.call(f, c(plain, others))
  }
}

# As as_plain(), for other code. R copies the cells before anything can write into them.
own_plain <- function(x) {
  if (!is_resident(x)) {
    return(x)
  }
  x <- upgraded(x)
  check_version(home_of(x)$version)
  cells <- if (needs_download(x)) as_plain(x) else .Call(wrap__resident_host_copy, x)
  asS4(`attributes<-`(cells, plain_attributes(x)), FALSE, FALSE)
}

# The `value` of a download of `x`, which R code has asked for and the report tells of.
counted <- function(x, value) {
  if (is.null(state$watch)) force(value) else state$watch("download", value)
  .Call(wrap__report_download, checked(.Call(wrap__resident_cells, x))$bytes)
  value
}

# The cells of `x`, from its devices, with these attributes.
download <- function(x, marks = plain_attributes(x)) {
  result <- new_result(length(x), marks = marks[names(marks) != "class"])
  await(.Call(wrap__deferred_compute, x))
  await(start_download(x, result))
  if (!is.double(x)) {
    allocating(storage.mode(result) <- typeof(x))
  }
  if (length(marks[["class"]])) `class<-`(result, marks[["class"]]) else result
}

# The native code calls this when R reads the cells of a matrix that has no host copy.
read_by_r <- function(handle) counted(handle, keep_host_copy(handle))

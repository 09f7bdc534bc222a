# Runs a fused function that is too long for one kernel, an operation at a time.

# A driver may take minutes to compile a formula of a higher cost: see step_cost().
max_kernel_cost <- 3072

# The value of `program` for `operands`, of which at least one is resident and all are recyclable.
run_in_steps <- function(program, operands) {
  like <- Find(is_resident, operands)
  prec <- highest_prec(operands)
  labels <- first_dimnames(operands)
  warn_if_uneven(operands, length(like))
  # Each step then has whole matrices or scalars, in the precision that one kernel would work in.
  like <- as_gpu_matrix(like, prec = working_prec(prec))
  values <- list2env(structure(lapply(operands, function(x) {
    if (length(x) == 1L && !is_resident(x)) as.vector(x) else spread_over(like, x)
  }), names = names(program$inputs)))
  reads <- lapply(program$steps, all.vars)
  last_reader <- tapply(rep(seq_along(reads), lengths(reads)), unlist(reads), max)
  for (at in seq_along(reads)) {
    step <- as.list(program$steps[[at]])
    arguments <- lapply(step[-1L], eval, values)
    values[[names(reads)[at]]] <- run_step(as.character(step[[1L]]), arguments)
    do.call(discard, mget(reads[[at]][last_reader[reads[[at]]] == at], values))
  }
  result <- spread_over(like, eval(program$result, values))
  if (prec != prec_of(result)) {
    result <- host_resident(result_of(result), result, prec)
  }
  inherit_extras(`dimnames<-`(result, labels), "ggml_fuse", operands)
}

# A new resident matrix like `like`, with the recycled cells of `x`.
spread_over <- function(like, x) {
  formula <- builtin_formula("spread", quote(identity(a2)))
  elementwise("ggml_fuse", formula, list(like, x), function(like, x) array(x, dim(like)), 0L, NULL)
}

run_step <- function(name, operands) {
  host <- function(...) suppressWarnings(cell_operations[[name]]$host(...))
  like <- Find(is_resident, operands)
  if (is.null(like)) {
    return(do.call(host, operands))
  }
  nest <- as.call(c(as.name(name), inputs_of(operands)))
  formula <- builtin_formula(paste("quiet", name), nest, warns = FALSE)
  elementwise("ggml_fuse", formula, operands, function(...) array(host(...), dim(like)), 0L)
}

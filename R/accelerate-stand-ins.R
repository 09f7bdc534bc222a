# Keeps a masked call from leaving references to its result, and a product to its operands.
#
# R would then copy the matrix for `V / (W %*% H)`, or for a later `W[1, ] <- 0`, and that can take
# longer than the device saves. So the package's code handles only stand-ins, which it releases.

# A layer may keep what it is shown.
allows_stand_ins <- function() {
  read_layers_variable()
  all(names(state$layers) == profile_layer)
}

# Whether the call is a product that needs nothing from the mask's frame, which holds the operands.
is_plain_product <- function(mask, operands) {
  mask$name %in% product_names && length(operands) %in% 1:2 &&
    !any(vapply(operands, is.object, NA)) && .Call(wrap__has_work, mask$name, operands) &&
    !(isS4(mask$definition) && may_have_more(mask$call))
}

# Whether the `call` of a generic may have arguments besides its two factors.
may_have_more <- function(call) {
  given <- as.list(call)[-1L]
  has_dots <- any(vapply(given, identical, NA, quote(...)))
  has_dots || length(given) > 2L || !all(names(given) %in% c("", "x", "y"))
}

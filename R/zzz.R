# What can be worked out only once all operations are declared.

#' @include accelerate-reach.R

leading_to_masks <- reaching_in_r()

# TEMP
needs_plain <- list(`base::identical` = c("x", "y"), `base::I` = "x", `base::structure` = ".Data")
make_plain <- function(x) if (is_unasked(x)) demote(x) else if (is.list(x)) lapply(unclass(x), make_plain)

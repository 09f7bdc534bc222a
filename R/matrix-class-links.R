# Sets how the classes of resident matrices inherit, in S4 dispatch and in S3 dispatch.

#' @include matrix-class.R
NULL

# Another package's S4 method for "matrix" gets the plain form. The distance is more than that from
# any of Matrix's classes to "Matrix", so that this package's methods for that class are preferred.
link_to_plain <- function(link) {
  link@simple <- FALSE
  link@coerce <- eval(envir = topenv(), bquote(
    function(from, strict = TRUE) methods::as(own_plain(from), .(c(link@superClass)), strict)
  ))
  link@distance <- link@distance + 10
  link
}

# S3 dispatch tries, in order, the superclasses whose test is the constant TRUE. S4 dispatch ignores
# the test, and passes over the links of the class "conditionalExtension".
for_s4_alone <- function(link) {
  link@test <- eval(quote(function(object) (TRUE)), topenv())
  link
}

for_s3_alone <- function(name, model) {
  model@superClass <- methods::getClass(name)@className
  model@distance <- model@distance + 10
  methods::new("conditionalExtension", link_to_plain(model))
}

# R works out its list for S3 dispatch from these again whenever a package makes a class union.
local(for (name in own_classes) {
  definition <- methods::getClass(name)
  links <- definition@contains
  by_type <- sapply(unasked_classes[[name]], for_s3_alone, links[["array"]], simplify = FALSE)
  is_plain <- names(links) != "ggmlvk_matrix"
  links[is_plain] <- lapply(links[is_plain], link_to_plain)
  is_hidden <- is_plain & !names(links) %in% c("matrix", "array")
  links[is_hidden] <- lapply(links[is_hidden], for_s4_alone)
  definition@contains <- c(links, by_type)
  if (name %in% names(unasked_classes)) {
    # S4 dispatch takes a class attribute with several names for a class of the methods package.
    # Otherwise it would find the links, and so coerce, only while this package is attached.
    definition@package <- "methods"
  }
  methods::assignClassDef(name, definition, topenv())
})

# Regenerates NAMESPACE and man/ from the R files, with no need to compile the package.

# roxygen2's own loader leaves S4 unable to find a class that extends another.
load_sources <- function(path) {
  env <- new.env(parent = globalenv())
  methods::setPackageName("ggmlvk_sources", env)
  files <- scan(text = read.dcf(file.path(path, "DESCRIPTION"), "Collate"), what = "", quiet = TRUE)
  for (file in files) sys.source(file.path(path, "R", file), env)
  env
}

roxygen2::roxygenise(load_code = load_sources)

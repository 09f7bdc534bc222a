# The tests use small matrices, which the package would otherwise keep on the host.
withr::local_envvar(GGMLVK_TEST_NOTHING_SMALL = "1", .local_envir = testthat::teardown_env())

test_that("shapes and names change as in base R", {
  data <- list(x = with_labels(matrix(1:24, 6)), y = diag(3) > 0)
  calls <- expression(
    `dim<-`(x, c(6, 4)), `dim<-`(x, NULL), `dim<-`(x, 2:4), `dim<-`(x, c(5, 5)), `dim<-`(x, NA),
    `dimnames<-`(x, NULL), `dimnames<-`(y, list(1:3, factor(4:6))), `dimnames<-`(y, list(1:2)),
    `dimnames<-`(y, list(a = NULL, b = character())), `dimnames<-`(y, list(NULL, NULL)),
    `dimnames<-`(y, "a"), `rownames<-`(y, letters[1:3]), `colnames<-`(x, NULL), unname(x),
    drop(x), drop(x[1, , drop = FALSE]), is.numeric(x), is.numeric(y), is.matrix(x), is.array(x)
  )
  for_each_placement(function(resident) {
    expect_like_base(expression(`dim<-`(x, c(3, 8)), `dim<-`(y, c(1, 9))), data, resident)
    expect_like_base(calls, data, resident, on_devices = FALSE)
  })
})

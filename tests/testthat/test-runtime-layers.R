# Adds a layer that notes each of its calls in `notes$seen`.
add_noting_layer <- function(name, notes, on_deinit = function() NULL) {
  note <- function(...) notes$seen <- c(notes$seen, paste(name, ...))
  ggml_vulkan_add_layer(
    name,
    init = function(properties) note("init"),
    intercept = function(op, proceed) {
      note(op$name)
      proceed()
    },
    deinit = function() {
      note("deinit")
      on_deinit()
    }
  )
}

test_that("a layer sees the name and arguments, and may change or refuse the result", {
  local_fresh_start()
  ggml_vulkan_add_layer("spy", intercept = function(op, proceed) list(op, proceed()))
  seen <- ggml_crossprod(diag(2))
  expect_identical(seen[[1]]$name, "ggml_crossprod")
  expect_identical(seen[[1]]$args[c("A", "B")], list(A = diag(2), B = NULL))
  expect_identical(seen[[2]], diag(2))
  expect_null(ggml_vulkan_context())
  ggml_vulkan_add_layer("veto", intercept = function(op, proceed) stop("not today"))
  expect_error(ggml_crossprod(diag(2)), "not today")
  ggml_vulkan_remove_layer("veto")
  expect_length(ggml_crossprod(diag(2)), 2)
  ggml_vulkan_remove_layer("spy")
  expect_identical(ggml_crossprod(diag(2)), diag(2))
  expect_identical(operation("x", stop("the arguments were evaluated"), 1), 1)
})

test_that("layers start oldest first and end newest first, once for each context", {
  local_fresh_start()
  notes <- new.env()
  add_noting_layer("old", notes)
  add_noting_layer("new", notes)
  expect_null(notes$seen)
  for (round in 1:2) {
    notes$seen <- NULL
    ggml_matmul(1, 1)
    ggml_vulkan_shutdown()
    ggml_vulkan_shutdown()
    expect_identical(notes$seen, c(
      "old init", "new init", "new ggml_matmul", "old ggml_matmul", "new deinit", "old deinit"
    ))
  }
})

test_that("in a live context a layer starts when it is added and ends when it is removed", {
  need_devices(2)
  local_fresh_start()
  context <- ggml_vulkan_make_context(device_ids = 1)
  notes <- new.env()
  ggml_vulkan_add_layer("a", init = function(properties) notes$properties <- properties)
  expect_identical(notes$properties$devices, context$devices)
  expect_identical(notes$properties$log_level, "warning")
  add_noting_layer("b", notes)
  ggml_vulkan_remove_layer("b")
  ggml_vulkan_shutdown()
  expect_identical(notes$seen, c("b init", "b deinit"))
})

test_that("deinit() has older layers and the devices, and its matrices are saved", {
  need_devices()
  local_fresh_start()
  notes <- new.env()
  add_noting_layer("old", notes)
  add_noting_layer("new", notes, function() {
    ggml_vulkan_shutdown()
    notes$made <- as_gpu_matrix(diag(3), 0)
  })
  before <- touch_devices()
  notes$seen <- NULL
  ggml_vulkan_shutdown()
  expect_identical(notes$seen, c("new deinit", "old as_gpu_matrix", "old deinit"))
  expect_on_devices(0)
  expect_null(ggml_vulkan_context())
  expect_identical(as.matrix(notes$made), diag(3))
  expect_identical(as.matrix(before), matrix(1, 64, 2))
})

test_that("an error in deinit() is a warning that stops nothing, even if warnings are errors", {
  need_devices()
  local_fresh_start()
  notes <- new.env()
  add_noting_layer("old", notes)
  add_noting_layer("bad", notes, function() stop("100% broken"))
  touch_devices()
  expect_warning(ggml_vulkan_shutdown(), "\"bad\".*100% broken", class = "ggmlvk_warning")
  touch_devices()
  expect_error(withCallingHandlers(ggml_vulkan_shutdown(), warning = function(w) stop("strict")))
  expect_equal(sum(notes$seen == "old deinit"), 2)
  expect_null(ggml_vulkan_context())
})

test_that("a layer whose init() fails is dropped and never deinitialised", {
  need_devices()
  local_fresh_start()
  add_broken <- function() {
    ggml_vulkan_add_layer(
      "broken", function(properties) stop("no start"), function(op, proceed) stop("intercepted"),
      function() stop("ended")
    )
  }
  add_broken()
  expect_warning(touch_devices(), "dropped.*no start", class = "ggmlvk_warning")
  expect_on_devices(0)
  expect_error(add_broken(), "no start")
  expect_silent(touch_devices())
  expect_silent(ggml_vulkan_shutdown())
})

test_that("a layer's own operations pass through older layers only", {
  local_fresh_start()
  notes <- new.env()
  add_noting_layer("old", notes)
  ggml_vulkan_add_layer("new", intercept = function(op, proceed) ggml_crossprod(proceed()))
  expect_equal(ggml_matmul(2, 3), matrix(36))
  expect_identical(notes$seen, c("old init", "old ggml_matmul", "old ggml_crossprod"))
})

test_that("bad layers are refused", {
  local_fresh_start()
  refused <- function(call, text) expect_error(call, text, class = "ggmlvk_error_input")
  refused(ggml_vulkan_add_layer(NA_character_), "`name`")
  refused(ggml_vulkan_add_layer("tarce"), "trace, check")
  refused(ggml_vulkan_add_layer("trace", init = identity), "built-in")
  refused(ggml_vulkan_add_layer("mine", deinit = "f"), "`deinit`")
  ggml_vulkan_add_layer("mine", init = identity)
  refused(ggml_vulkan_add_layer("mine", init = identity), "already")
  refused(ggml_vulkan_remove_layer("yours"), "layers are: mine")
})

test_that("GGML_VK_LAYERS reaches the first operation, and a wrong name in it is a warning", {
  need_devices()
  found <- in_child(env = c(GGML_VK_LAYERS = "check, tarce,trace"), function() {
    warned <- tryCatch(ggml_matmul(1, 1), warning = conditionMessage)
    as_gpu_matrix(diag(2), 0)
    list(warned, names(ggmlvk:::state$layers), ggml_vulkan_trace()$kind)
  })
  expect_match(found[[1]], "GGML_VK_LAYERS.*tarce")
  expect_identical(found[[2]], c("check", "trace"))
  expect_true("upload" %in% found[[3]])
})

test_that("a layer may shut down from any of its functions, and every result is right", {
  need_devices(2)
  X <- matrix(c(1, 2, 4, 8, 3, 9, 5, 7), 4)
  stop_now <- function(...) ggml_vulkan_shutdown()
  hooks <- list(
    list(init = stop_now), list(deinit = stop_now),
    list(init = stop_now, intercept = function(op, proceed) proceed(), deinit = stop_now),
    list(intercept = function(op, proceed) {
      stop_now()
      proceed()
    }),
    list(intercept = function(op, proceed) {
      on.exit(stop_now())
      proceed()
    })
  )
  stages <- lapply(0:1, function(device) list(device = device, f = function(x) t(t(x))))
  for (hook in hooks) {
    local_fresh_start()
    a <- as_gpu_matrix(X, 0)
    b <- as_gpu_matrix(X, 1)
    ggml_vulkan_shutdown()
    do.call(ggml_vulkan_add_layer, c("stopper", hook))
    ggml_matmul(1, 1)
    expect_identical(as.matrix(cbind(a, b)), cbind(X, X))
    expect_identical(ggml_crossprod(X, device = 0:1), crossprod(X))
    expect_equal(as.matrix(cov(a)), cov(X))
    expect_identical(ggml_vulkan_pipeline(stages, X), X)
    expect_identical(is.null(ggml_vulkan_context()), !identical(names(hook), "deinit"))
  }
})

test_that("a layer that a stage removes may shut down as it ends", {
  need_devices()
  local_fresh_start()
  stage <- list(device = 0, f = function(x) {
    ggml_vulkan_add_layer("brief", deinit = ggml_vulkan_shutdown)
    ggml_vulkan_remove_layer("brief")
    x
  })
  expect_identical(ggml_vulkan_pipeline(list(stage), diag(4)), diag(4))
  expect_null(ggml_vulkan_context())
})

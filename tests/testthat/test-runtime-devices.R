test_that("the queries agree with each other", {
  need_devices(2)
  devices <- ggml_vulkan_list_devices()
  expect_true(ggml_vulkan_available())
  expect_identical(length(devices), ggml_vulkan_device_count())
  expect_named(devices[[2]], c("index", "name", "free_memory", "total_memory"))
  expect_identical(devices[[2]][1:2], list(index = 1L, name = ggml_vulkan_device_description(1)))
  memory <- ggml_vulkan_device_memory(1)
  expect_true(memory$free > 0 && memory$free <= memory$total)
  caps <- ggml_vulkan_device_caps()
  expect_named(caps, c(
    "type", "vendor", "driver", "api_version", "fp64", "fp16", "integer_dot_product",
    "coopmat_support", "subgroup_size", "queue_families", "bf16", "arch", "subgroup_min_size",
    "subgroup_max_size", "subgroup_shuffle", "subgroup_vote", "coopmat_m", "coopmat_n", "coopmat_k",
    "max_push_constants_size", "supports_256_push_constants"
  ))
  expect_true(caps$type %in% c("discrete", "integrated", "virtual", "software"))
  expect_true(any(caps$queue_families$compute))
  expect_output(ggml_vulkan_status(), paste("Device 1:", devices[[2]]$name), fixed = TRUE)
})

test_that("the fields for ggmlR's scripts have its types, and agree with the others", {
  need_devices()
  caps <- ggml_vulkan_device_caps()
  types <- function(names) unique(vapply(caps[names], typeof, ""))
  flags <- c("bf16", "subgroup_shuffle", "subgroup_vote", "supports_256_push_constants")
  tile <- c("coopmat_m", "coopmat_n", "coopmat_k")
  sizes <- c("subgroup_min_size", "subgroup_size", "subgroup_max_size")
  expect_identical(types(flags), "logical")
  expect_identical(types(c(tile, sizes, "max_push_constants_size")), "integer")
  expect_match(caps$arch, if (on_software()) "^OTHER$" else "^(OTHER|AMD_|INTEL_|NVIDIA_)")
  expect_true(caps$subgroup_max_size == 0L || !is.unsorted(unlist(caps[sizes])))
  # Vulkan promises this much.
  expect_gte(caps$max_push_constants_size, 128L)
  expect_identical(caps$supports_256_push_constants, caps$max_push_constants_size >= 256L)
  local_restart(GGMLVK_TEST_MASK = "coopmat")
  expect_identical(unlist(ggml_vulkan_device_caps()[tile], use.names = FALSE), integer(3))
})

test_that("a bad id is an invalid device index", {
  queries <- c(ggml_vulkan_device_description, ggml_vulkan_device_memory, ggml_vulkan_device_caps)
  for (query in queries) {
    for (id in list(99, -1, NA, 0.5, "0", 0:1, NULL)) {
      expect_error(query(id), "Invalid device index", class = "ggmlvk_error")
    }
  }
})

test_that("the visible devices are filtered and renumbered", {
  need_devices(4)
  skip_if(ggml_vulkan_device_caps()$type != "software", "needs software devices")
  local_restart(GGML_VK_VISIBLE_DEVICES = "2,3")
  expect_identical(ggml_vulkan_device_count(), 2L)
  expect_output(ggml_vulkan_status(), "GGML_VK_VISIBLE_DEVICES=2,3 hides it")
  expect_equal(ggml_vulkan_split_mul_mat(diag(4), 1:4), t(1:4))
  expect_on_devices(0:1)
})

test_that("a software device is used only on request, and the status says so", {
  need_devices()
  skip_if(ggml_vulkan_device_caps()$type != "software", "needs software devices")
  local_restart(GGML_VK_USE_CPU = "no")
  expect_false(ggml_vulkan_available())
  expect_output(ggml_vulkan_status(), "software device; set GGML_VK_USE_CPU=1")
  withr::local_envvar(GGML_VK_USE_CPU = "On")
  expect_true(ggml_vulkan_available())
})

test_that("a device without doubles suggests single precision, and has it", {
  need_devices()
  local_restart(GGMLVK_TEST_MASK = "fp64,fp16,int8,dot,coopmat,int64")
  A <- random_matrix(70, 9)
  expect_false(ggml_vulkan_device_caps()$fp64)
  expect_error(as_gpu_matrix(A, 0), 'prec = "f32"', class = "ggmlvk_error_device")
  expect_error(ggml_crossprod(A, device = 0, prec = "f16"), "f32", class = "ggmlvk_error_device")
  expect_equal(ggml_tcrossprod(A, device = 0, prec = "f32"), tcrossprod(A), tolerance = 1e-6)
  expect_equal(ggml_matmul(A, 1:9, 0, "f32"), A %*% 1:9, tolerance = 1e-6)
  expect_on_devices(0)
})

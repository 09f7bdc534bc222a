#' @section Where to start:
#' * [ggml_accelerate()] speeds up a script with one line, and [gpu-Rscript] with none.
#' * [ggmlvk-functions] lists what is accelerated, where it runs and what is left to R.
#' * [ggml_profile()] shows where a script's time goes.
#' * `vignette("ggmlvk")` is a tour, and leads to the other guides.
#'
#' @section Words used in this manual:
#' Where the work runs:
#'
#' * **GPU**, or **card**: a graphics processor, which does many calculations at once. A *discrete*
#'   card has its own memory, and an *integrated* GPU shares the computer's.
#' * **Host**: the computer's ordinary processor (CPU) and memory, where R itself runs.
#' * **Threads**: the package's own way to use all the host's cores. They serve work that a GPU
#'   would not do faster, such as drawing random numbers and sorting.
#' * **BLAS**: the library that R uses for matrix products on the host.
#' * **Vulkan**: the standard interface through which this package uses GPUs of any make.
#' * **Driver**: the software that runs a GPU. The Vulkan **loader** is the system library that
#'   finds the installed drivers.
#' * **Device**: a GPU, as Vulkan lists it. Each has an **id**, counted from 0. The package
#'   **opens** a device, or connects to it, before it first runs work there. A **software device**
#'   imitates a GPU on the CPU, slowly, and is for testing.
#' * **Naming a device**: giving its id, or `device = "gpu"`, rather than letting the package
#'   choose.
#' * **Context**: the devices that calls use when they name none, and their settings. It runs from
#'   the first operation or [ggml_vulkan_make_context()] to [ggml_vulkan_shutdown()].
#'
#' Where the data are:
#'
#' * **Plain** matrix: an ordinary R matrix.
#' * **Sparse** matrix: one that stores few of its cells, such as a `dgCMatrix` from the package
#'   Matrix. See [ggml_matmul()].
#' * **Resident** matrix: one made by [as_gpu_matrix()], or computed from one. It stays in a
#'   device's memory between operations, or in the host's if there is no device.
#' * **Upload** and **download**: to copy from the host to a device, and back.
#' * **Band**: the consecutive rows that one device gets when a matrix is divided among several.
#'
#' How the work runs:
#'
#' * **Precision** (`prec`): how numbers are stored. `"f64"` is R's double precision, with about 16
#'   significant digits; `"f32"` is single precision, with about 7; and `"f16"` is half precision,
#'   with about 3.
#' * **Mask**: the copy of one of R's functions that [ggml_accelerate()] puts in front of it. An
#'   **adapter** does the same for another package's function.
#' * **Kernel**: a small program that runs on a device, such as one that multiplies matrices. It has
#'   nothing to do with kernels in statistics. The driver compiles it on its first use.
#' * **Queue**: a list of work that is waiting for a device. A **queued** operation returns to R at
#'   once, and the device does the work while R carries on.
#' * **Matrix units**, or tensor cores: parts of some GPUs that multiply small matrices very fast,
#'   in low precision.
#' * **Lost** device: one that has stopped working, for example because its driver reset it. What
#'   was in its memory is gone.
#' * **Forked child**: a copy of the R process, such as [parallel::mclapply()] makes. It cannot use
#'   a device if its parent has already started Vulkan.
#'
#' @useDynLib ggmlvk, .registration = TRUE
"_PACKAGE"

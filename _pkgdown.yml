# docs/ holds the contributors' pages.
destination: .dev/site
template:
  bootstrap: 5

reference:
  - title: Speed up a script
    contents: [ggml_accelerate, ggmlvk-functions, ggmlvk-resident, gpu-Rscript, ggml_profile]
  - title: Multiply dense and sparse matrices
    contents: [ggml_matmul, ggml_vulkan_split_mul_mat, ggml_vulkan_report]
  - title: Keep matrices on the GPU
    contents:
      - as_gpu_matrix
      - ggmlvk_matrix-methods
      - ggmlvk_matrix-products
      - ggmlvk_matrix-elementwise
      - ggmlvk_matrix-distributions
      - ggml_vulkan_synchronize
  - title: Solve, decompose, correlate, search and fit
    contents:
      - ggmlvk_matrix-solve
      - ggmlvk_matrix-decompositions
      - ggmlvk_matrix-covariance
      - ggml_dist
      - ggml_knn
      - ggml_svd
      - ggml_fit_many
  - title: Write your own kernels
    contents: [ggml_fuse, ggml_vulkan_kernel]
  - title: Use several GPUs or machines
    contents:
      - ggml_tp_dp_forward
      - ggml_vulkan_pipeline
      - ggml_cluster_crossprod
      - ggml_vulkan_p2p_selftest
  - title: Find, choose and tune devices
    contents:
      - ggml_vulkan_status
      - ggml_vulkan_selftest
      - ggml_vulkan_available
      - ggml_vulkan_make_context
      - ggml_vulkan_tune
      - ggmlvk-options
  - title: Debug and shut down
    contents:
      - ggml_vulkan_initialize
      - ggml_vulkan_add_layer
      - ggml_vulkan_trace
      - ggml_vulkan_shutdown

articles:
  - title: Guides
    navbar: ~
    contents: [ggmlvk, resident, regression, multivariate, kernels, parallel, lifecycle]
  - title: Help
    navbar: Help
    contents: [migrating, troubleshooting]

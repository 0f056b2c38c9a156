test(
  'kernels',
  executable(
    'test_kernels',
    'buffers.c',
    'census.c',
    'common.c',
    'dense.c',
    'depthwise.c',
    'depthwise_dot.c',
    'epilogue.c',
    'fft.c',
    'main.c',
    'network.c',
    'planar.c',
    'pool.c',
    'pool_results.c',
    'sparse.c',
    'trial.c',
    'winograd_products.c',
    'winograd_transforms.c',
    'words.c',
    c_args: '-D_POSIX_C_SOURCE=200809L', # for the clock and regular expressions
    include_directories: '..',
    dependencies: support_dep,
  ),
  suite: 'library',
  timeout: 900, # ample for an emulator or a small board
)

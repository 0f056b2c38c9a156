# Results must not depend on whether a compiler fuses a multiply and an add.
library_args = cc.get_supported_arguments('-ffp-contract=off', '-fno-math-errno')
library_include = [public_include, include_directories('.')]

kernel_sources = files(
  'kernels/dense.c',
  'kernels/finish.c',
  'kernels/pool.c',
  'kernels/product.c',
  'kernels/slide.c',
  'kernels/table.c',
  'kernels/transform.c',
  'kernels/transpose.c',
)
# Unoptimised builds leave the kernels' loops rolled, which is slow but right.
kernel_args = library_args + cc.get_supported_arguments('-Wno-pass-failed')
# The optimiser's own vectors would take registers from the sums.
simd_args = cc.get_supported_arguments('-fno-tree-vectorize', '-fno-tree-slp-vectorize')

# Each instruction set's flags reach its kernels and nothing else.
instruction_sets = {'generic': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {'avx2': simd_args + ['-mavx2', '-mfma']}
elif host_machine.cpu_family() == 'aarch64'
  instruction_sets += {'neon': simd_args}
endif

kernel_objects = []
core_args = library_args + ['-DPF_VERSION="@0@"'.format(meson.project_version())]
foreach name, flags : instruction_sets
  kernel_objects += static_library(
    'padfuse_' + name,
    kernel_sources,
    c_args: kernel_args + flags,
    include_directories: [library_include, include_directories(name)],
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ).extract_all_objects(recursive: false)
  core_args += '-DPF_HAVE_' + name.to_upper()
endforeach

padfuse_libraries = both_libraries(
  'padfuse',
  'axis.c',
  'channels_first.c',
  'choose.c',
  'cpu.c',
  'descriptor.c',
  'dispatch.c',
  'frame.c',
  'geometry.c',
  'methods/dense.c',
  'methods/depthwise.c',
  'methods/depthwise_run.c',
  'methods/pool.c',
  'methods/pool_regions.c',
  'methods/pool_window.c',
  'methods/tiler.c',
  'methods/winograd.c',
  'methods/winograd_cost.c',
  'methods/winograd_pack.c',
  'methods/winograd_scheme.c',
  'operator.c',
  'plan.c',
  'run.c',
  'validate.c',
  'view.c',
  'weights.c',
  objects: kernel_objects,
  c_args: core_args,
  include_directories: library_include,
  dependencies: libm,
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
)
padfuse_shared = padfuse_libraries.get_shared_lib()
install_headers('../include/padfuse.h')

padfuse_dep = declare_dependency(
  include_directories: public_include,
  link_with: padfuse_libraries.get_static_lib(),
  dependencies: libm,
)

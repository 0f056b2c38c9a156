# Results must not depend on whether a compiler fuses a multiply and an add.
library_args = cc.get_supported_arguments('-ffp-contract=off', '-fno-math-errno')
# Tracing every loop's comparison would take most of a fuzzer's time.
untraced_args = get_option('fuzz') ? ['-fno-sanitize-coverage=trace-cmp'] : []
library_args += untraced_args
library_include = [public_include, include_directories('.')]

dense_kernels = files('kernels/dense.c', 'kernels/table.c')
winograd_kernels = files('kernels/product.c', 'kernels/transform.c')
float_kernels = [dense_kernels, winograd_kernels]
float_kernels += files('kernels/finish.c', 'kernels/pool.c', 'kernels/slide.c', 'kernels/transpose.c')
dense_code_kernels = dense_kernels + files('kernels/stage.c')
other_code_kernels = files('kernels/finish_codes.c', 'kernels/pool_codes.c', 'kernels/slide.c')
code_kernels = [dense_code_kernels, other_code_kernels, winograd_kernels]

# Lightly optimised builds leave some of the kernels' loops rolled, which is slow but right.
kernel_args = library_args + cc.get_supported_arguments('-Wno-pass-failed')
if get_option('compact_kernels')
  kernel_args += ['-DPF_COMPACT', cc.get_supported_arguments('-fno-unroll-loops')]
endif
# The optimiser's own vectors would take registers from the sums.
simd_args = cc.get_supported_arguments('-fno-tree-vectorize', '-fno-tree-slp-vectorize')
# Else Clang optimises a force-inlined body before it knows the tile's size, and sums stay in memory.
if (cc.get_id() == 'clang' and not get_option('compact_kernels')
    and cc.has_multi_arguments('-mllvm', '-enable-module-inliner'))
  simd_args += ['-mllvm', '-enable-module-inliner']
endif
# With 16 registers, Clang would keep hoisted constants in them and spill the data.
avx2_args = ['-mavx2', '-mfma']
if cc.get_id() == 'clang' and cc.has_multi_arguments('-mllvm', '-disable-machine-licm')
  avx2_args += ['-mllvm', '-disable-machine-licm']
endif

# Each instruction set's flags reach its kernels and nothing else.
instruction_sets = {'generic': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {'avx2': simd_args + avx2_args}
elif host_machine.cpu_family() == 'aarch64'
  instruction_sets += {'neon': simd_args}
elif host_machine.cpu_family() == 'arm'
  # Toolchains for the first Raspberry Pi default to ARMv6; soft-float ones cannot do this at all.
  neon_args = ['-march=armv7-a', '-mfpu=neon']
  if cc.compiles('#include <arm_neon.h>\nfloat32x4_t x;', args: neon_args, name: 'NEON')
    # GCC's first scheduling pass starts more loads than there are registers for.
    neon_args += cc.get_id() == 'gcc' ? ['-fno-schedule-insns'] : []
    instruction_sets += {'neon': simd_args + neon_args}
  endif
endif

core_args = library_args + ['-DPF_VERSION="@0@"'.format(meson.project_version())]
# Each is: its name, the name of what it shares kernels with, its folder, sources and flags.
kernel_builds = []
foreach name, flags : instruction_sets
  codes = name + '_8bit'
  kernel_builds += [[name, name, name, float_kernels, flags]]
  kernel_builds += [[codes, codes, name, code_kernels, flags + ['-DPF_INTEGER']]]
  core_args += '-DPF_HAVE_' + name.to_upper()
endforeach
dot_product_flag = '-march=armv8.2-a+dotprod'
if host_machine.cpu_family() == 'aarch64' and cc.has_argument(dot_product_flag)
  flags = simd_args + [dot_product_flag, '-DPF_INTEGER', '-DPF_DOT_PRODUCT']
  # GCC's first scheduling pass starts more loads than the largest tiles have registers for.
  flags += cc.get_id() == 'gcc' ? ['-fno-schedule-insns'] : []
  kernel_builds += [['neon_dot_8bit', 'neon_8bit', 'neon', dense_code_kernels, flags]]
  core_args += '-DPF_HAVE_NEON_DOT'
endif
avx512_args = avx2_args + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']
if host_machine.cpu_family() == 'x86_64' and cc.has_argument('-mavx512vnni')
  flags = simd_args + avx512_args
  kernel_builds += [['avx512', 'avx512', 'avx512', float_kernels, flags]]
  flags += ['-mavx512vnni', '-DPF_INTEGER', '-DPF_DOT_PRODUCT']
  sources = [dense_code_kernels, other_code_kernels]
  kernel_builds += [['avx512_8bit', 'avx512_8bit', 'avx512', sources, flags]]
  core_args += '-DPF_HAVE_AVX512'
endif

kernel_objects = []
foreach build : kernel_builds
  kernel_objects += static_library(
    'padfuse_' + build[0],
    build[3],
    c_args: [kernel_args, build[4], '-DPF_PREFIX=pf_' + build[0], '-DPF_SHARED_PREFIX=pf_' + build[1]],
    include_directories: [library_include, include_directories(build[2])],
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ).extract_all_objects(recursive: false)
endforeach

padfuse_libraries = both_libraries(
  'padfuse',
  'budget.c',
  'channels_first.c',
  'choose.c',
  'cpu.c',
  'dispatch.c',
  'filters.c',
  'frame.c',
  'layer/axis.c',
  'layer/descriptor.c',
  'layer/geometry.c',
  'layer/overlap.c',
  'layer/phases.c',
  'layer/tap_runs.c',
  'layer/validate.c',
  'layer/view.c',
  'layer/weights.c',
  'methods/dense.c',
  'methods/depthwise.c',
  'methods/depthwise_run.c',
  'methods/depthwise_tile.c',
  'methods/gaps.c',
  'methods/pool.c',
  'methods/pool_regions.c',
  'methods/pool_window.c',
  'methods/tiler.c',
  'methods/winograd.c',
  'methods/winograd_cost.c',
  'methods/winograd_pack.c',
  'methods/winograd_scheme.c',
  'methods/winograd_tile.c',
  'operator.c',
  'plan.c',
  'quant.c',
  'run.c',
  objects: kernel_objects,
  c_args: core_args,
  include_directories: library_include,
  dependencies: libm,
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: not meson.is_subproject(),
)
padfuse_shared = padfuse_libraries.get_shared_lib()

padfuse_dep = declare_dependency(
  include_directories: public_include,
  link_with: padfuse_libraries.get_static_lib(),
  dependencies: libm,
)

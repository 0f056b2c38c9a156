if not add_languages('cpp', required: get_option('bench'), native: false)
  subdir_done()
endif

# On 32-bit ARM, GCC remarks at every std::vector that its ABI changed in version 7.
quiet_abi = meson.get_compiler('cpp').get_supported_arguments('-Wno-psabi')

bench_core_dep = declare_dependency(
  link_with: static_library(
    'bench_core',
    'alternation.cpp',
    'dot_chains.cpp',
    'layer.cpp',
    'layer_data.cpp',
    'layer_list.cpp',
    'option_values.cpp',
    'pad_pass.cpp',
    'planned_layer.cpp',
    'probes.cpp',
    cpp_args: quiet_abi,
    dependencies: [notation_dep, workers_dep],
  ),
  compile_args: quiet_abi,
  include_directories: include_directories('.'),
  dependencies: [notation_dep, workers_dep],
)

if get_option('b_staticpic')
  # Loaded by the driver in compare/. The oneDNN shim is built by scripts/compare, which installs it.
  shared_module(
    'padfuse-compare',
    'compare/native/layer_json.cpp',
    'compare/native/padfuse_shim.cpp',
    dependencies: bench_core_dep,
  )
  shared_module('padfuse-streams', 'streams/shim.cpp', dependencies: bench_core_dep)
endif

executable(
  'padfuse-sweep',
  'sweep/draw.cpp',
  'sweep/main.cpp',
  'sweep/measure.cpp',
  'sweep/recipe.cpp',
  'sweep/report.cpp',
  dependencies: bench_core_dep,
)

google_benchmark = dependency('benchmark', required: get_option('bench'))
if not google_benchmark.found()
  subdir_done()
endif

fs = import('fs')
default_layers = configure_file(
  input: 'default_layers.h.in',
  output: 'default_layers.h',
  configuration: {'LAYERS': fs.read('layers.txt') + '\n' + fs.read('layers_sampled.txt')},
)

padfuse_bench = executable(
  'padfuse-bench',
  'costs.cpp',
  'google_benchmarks.cpp',
  'main.cpp',
  'options.cpp',
  'summary.cpp',
  'variants.cpp',
  default_layers,
  include_directories: include_directories('../src'),
  dependencies: [bench_core_dep, google_benchmark],
)

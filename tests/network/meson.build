tests_include = include_directories('..')

network_support_dep = declare_dependency(
  link_with: static_library(
    'network_support',
    'support/bounds.c',
    'support/codes_reference.c',
    'support/every_kind.c',
    'support/graph.c',
    'support/graph_families.c',
    'support/network_rig.c',
    'support/node_reference.c',
    'support/nodes.c',
    'support/print_graph.c',
    'support/random_graph.c',
    'support/random_nodes.c',
    'support/streamable.c',
    'support/verify_graph.c',
    c_args: untraced_args,
    include_directories: tests_include,
    implicit_include_directories: false,
    dependencies: support_dep,
  ),
  include_directories: tests_include,
  dependencies: support_dep,
)

foreach name : [
  '8bit',
  '8bit_folding',
  'calls',
  'elementwise',
  'empty',
  'folding',
  'limits',
  'memory',
  'movement',
  'norms',
  'pad_pairs',
  'random',
  'refusals',
  'struct_sizes',
  'threads',
  'views',
  'weights',
]
  test(
    'network_' + name,
    executable(
      'test_network_' + name,
      'test_' + name + '.c',
      dependencies: [network_support_dep, dependency('threads')],
    ),
    suite: name == 'threads' ? 'threads' : 'library',
    timeout: 900,
  )
endforeach

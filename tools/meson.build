tools_include = include_directories('.')
threads = dependency('threads')

notation_dep = declare_dependency(
  link_with: static_library('notation', 'notation.c', 'isa_option.c', dependencies: padfuse_dep),
  include_directories: tools_include,
  dependencies: padfuse_dep,
)

workers_dep = declare_dependency(
  link_with: static_library('workers', 'workers.c', dependencies: threads),
  include_directories: tools_include,
  dependencies: threads,
)

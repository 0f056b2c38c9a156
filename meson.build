project(
  'padfuse',
  'c',
  version: '1.0.0',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'buildtype=release', 'warning_level=3'],
)

cc = meson.get_compiler('c')
libm = cc.find_library('m', required: false)
public_include = include_directories('include')

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: ['c', 'cpp'])
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: ['c', 'cpp'])
endif

subdir('src')
meson.override_dependency('padfuse', padfuse_dep)
# A subproject gives the static library alone, and installs nothing.
if meson.is_subproject()
  subdir_done()
endif

subdir('packaging')
if get_option('tools')
  subdir('tools')
  subdir('bench')
  subdir('tests')
  subdir('examples')
endif
if get_option('onnxruntime_headers') != ''
  subdir('integrations/onnxruntime')
endif

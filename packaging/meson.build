install_headers(
  '../include/padfuse.h',
  '../include/padfuse_network.h',
  '../include/padfuse_stream.h',
)

import('pkgconfig').generate(
  padfuse_libraries,
  description: 'Convolution and pooling kernels with fused padding',
)

# The CMake package finds everything from its own place, so that the prefix can be moved.
cmake_directory = get_option('libdir') / 'cmake' / 'padfuse'
to_prefix = []
foreach _ : cmake_directory.split('/')
  to_prefix += '..'
endforeach
cmake_values = {
  'TO_PREFIX': '/'.join(to_prefix),
  'INCLUDE_DIRECTORY': get_option('includedir'),
  'SHARED_LIBRARY': import('fs').name(padfuse_shared.full_path()),
  'STATIC_LIBRARY': import('fs').name(padfuse_libraries.get_static_lib().full_path()),
  'STATIC_NEEDS': libm.found() ? 'm' : '',
  'VERSION': meson.project_version(),
  'MAJOR_VERSION': meson.project_version().split('.')[0],
  'POINTER_SIZE': cc.sizeof('void *'),
}
foreach name : ['padfuse-config.cmake', 'padfuse-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: cmake_values,
    format: 'cmake@',
    install_dir: cmake_directory,
  )
endforeach

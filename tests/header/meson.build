# Programs that see nothing but the public header.
test(
  'header_as_c99',
  executable(
    'as_c99',
    'as_c99.c',
    c_args: cc.get_supported_arguments('-pedantic-errors'),
    dependencies: padfuse_dep,
    override_options: ['c_std=c99'],
  ),
)

if add_languages('cpp', required: get_option('tests'), native: false)
  test(
    'header_as_cpp',
    executable('as_cpp', 'as_cpp.cpp', dependencies: padfuse_dep, override_options: ['cpp_std=c++11']),
  )
endif

# A README without an example fails this test, rather than everyone's build.
fs = import('fs')
readme = meson.project_source_root() / 'README.md'
readme_parts = fs.exists(readme) ? fs.read(readme).split('```c\n') : []
example = 'int main(void) { return 1; }'
if readme_parts.length() > 1
  example = readme_parts[1].split('```')[0]
endif
test(
  'readme_example',
  executable(
    'readme_example',
    configure_file(input: 'readme_example.c.in', output: 'readme_example.c', configuration: {'EXAMPLE': example}),
    dependencies: [padfuse_dep, libm],
  ),
)

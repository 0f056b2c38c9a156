stream_support_dep = declare_dependency(
  link_with: static_library(
    'stream_support',
    'stream_rig.c',
    'verify_stream.c',
    c_args: untraced_args,
    dependencies: network_support_dep,
  ),
  dependencies: network_support_dep,
)

names = ['random', 'refusals', 'timing']
# It would take minutes under an emulator or a sanitizer.
if not meson.is_cross_build() and get_option('b_sanitize') == 'none' and not get_option('b_coverage')
  names += 'long'
endif

foreach name : names
  test(
    'stream_' + name,
    executable('test_stream_' + name, 'test_' + name + '.c', dependencies: stream_support_dep),
    suite: 'library',
    timeout: 900,
  )
endforeach

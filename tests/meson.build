cmocka_dep = dependency('cmocka', required: get_option('tests'))
if not cmocka_dep.found()
  subdir_done()
endif

subdir('support')

foreach name : [
  '8bit_refusals',
  '8bit_rounding',
  '8bit_sums',
  'accuracy',
  'activations',
  'adjoint',
  'buffers',
  'cases',
  'crop_to_size',
  'descriptor',
  'dispatch',
  'frame',
  'memory',
  'non_finite',
  'null_pointers',
  'packed_size',
  'parallel',
  'plan',
  'random',
  'reference',
  'refusals',
  'tensors',
  'weights',
  'winograd',
]
  test(
    name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      # Only this test looks behind the public header, to force an algorithm.
      include_directories: name == 'winograd' ? library_include : [],
      dependencies: [support_dep, dependency('threads')],
    ),
    priority: name == 'random' ? 1 : 0, # the longest starts first
    timeout: 900, # ample for an emulator or a small board
  )
endforeach

subdir('fuzz')
subdir('header')
subdir('tools')

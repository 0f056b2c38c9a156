cmocka_dep = dependency('cmocka', required: get_option('tests'))
if not cmocka_dep.found()
  subdir_done()
endif

subdir('support')

foreach name : [
  'activations',
  'buffers',
  'cases',
  'descriptor',
  'dispatch',
  'frame',
  'memory',
  'null_pointers',
  'parallel',
  'plan',
  'random',
  'reference',
  'refusals',
  'tensors',
  'weights',
]
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [support_dep, dependency('threads')]),
    priority: name == 'random' ? 1 : 0, # the longest starts first
    timeout: 900, # ample for an emulator or a small board
  )
endforeach

subdir('header')
subdir('tools')

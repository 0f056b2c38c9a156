cmocka_dep = dependency('cmocka', required: get_option('tests'))
if not cmocka_dep.found()
  subdir_done()
endif

subdir('support')

foreach name : ['cases', 'reference', 'refusals']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: support_dep), timeout: 300)
endforeach

test(
  'random',
  executable('test_random', 'test_random.c', dependencies: support_dep),
  priority: 1, # the longest starts first
  timeout: 900,
)

examples = {'chain': [], 'inverted_residual': [], 'super_resolution': [], 'vocoder': [libm]}
pthreadpool = cc.find_library('pthreadpool', has_headers: 'pthreadpool.h', required: false)
if pthreadpool.found()
  examples += {'thread_pool': [pthreadpool, dependency('threads')]}
endif

# Each checks its own result.
foreach name, dependencies : examples
  test('example_' + name, executable(name, name + '.c', dependencies: [padfuse_dep, dependencies]))
endforeach

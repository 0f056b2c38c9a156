project('consumer', 'c')
executable('with_subproject', 'chain.c', dependencies: dependency('padfuse'))

foreach name, dependency : {'notation': notation_dep, 'npy': npy_dep, 'workers': workers_dep}
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [dependency, cmocka_dep]))
endforeach

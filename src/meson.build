padfuse_dep = declare_dependency(include_directories: public_include, dependencies: libm)

cmake_minimum_required(VERSION 3.13)
project(consumer C)
find_package(padfuse REQUIRED)

add_executable(with_shared chain.c)
target_link_libraries(with_shared PRIVATE padfuse::padfuse)
add_executable(with_static chain.c)
target_link_libraries(with_static PRIVATE padfuse::static)

cmake_minimum_required(VERSION 4.4)
project(matmul C)

find_package(nbits 0.1 REQUIRED)
add_executable(matmul matmul.c)
target_compile_features(matmul PRIVATE c_std_23)
target_link_libraries(matmul PRIVATE nbits::nbits)

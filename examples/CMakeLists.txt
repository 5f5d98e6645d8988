# cmake -S examples -B /tmp/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build /tmp/examples
cmake_minimum_required(VERSION 3.13)
project(memsys_examples C CXX)

find_package(memsys 0.1 REQUIRED)

add_executable(memory_resource memory_resource.cpp)
target_compile_features(memory_resource PRIVATE cxx_std_17)
target_link_libraries(memory_resource PRIVATE memsys::memsys)

add_executable(runtime runtime.c)
target_link_libraries(runtime PRIVATE memsys::static)

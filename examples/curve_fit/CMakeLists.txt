# A project of its own, to copy. After `cmake --install build --prefix PREFIX`:
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && build/curve_fit
cmake_minimum_required(VERSION 3.25)
project(curve_fit CXX)

if(NOT TARGET retape::retape)
  find_package(retape REQUIRED)
endif()

add_executable(curve_fit main.cpp)
target_link_libraries(curve_fit PRIVATE retape::retape)

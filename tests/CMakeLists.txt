find_package(doctest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS cpp/*.cpp)
add_executable(retape_tests ${test_sources})
target_include_directories(retape_tests PRIVATE cpp ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(retape_tests
  PRIVATE retape::retape doctest::doctest hwy::hwy ZLIB::ZLIB Threads::Threads)
target_compile_definitions(retape_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# Most tests spend their time in the library, so only those with long loops repay optimising.
target_compile_options(retape_tests PRIVATE -O0 -g0)
set_source_files_properties(
  cpp/support/array.cpp cpp/support/reference.cpp cpp/convolution_test.cpp cpp/gemm_test.cpp
  cpp/simd_math_test.cpp
  PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
retape_precompile_headers(retape_tests)

add_test(NAME cpp COMMAND retape_tests)

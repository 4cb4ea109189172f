find_package(doctest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS cpp/*.cpp)
add_executable(retape_tests ${test_sources} fuzz/onnx_reader.cpp fuzz/readers.cpp)
target_include_directories(retape_tests PRIVATE cpp ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(retape_tests
  PRIVATE retape::retape doctest::doctest hwy::hwy ZLIB::ZLIB Threads::Threads
          xtensor-blas ${retape_blas} LAPACK::LAPACK)
target_compile_definitions(retape_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set(data_readers cpp/fit_resume_test.cpp cpp/training_state_test.cpp)
set_property(SOURCE ${data_readers} PROPERTY COMPILE_DEFINITIONS
  RETAPE_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
set_property(SOURCE ${data_readers} PROPERTY SKIP_PRECOMPILE_HEADERS ON)

# Most tests spend their time in the library, so only those with long loops repay optimising.
target_compile_options(retape_tests PRIVATE -O0 -g0)
set(reference_loops cpp/support/array.cpp cpp/support/reference.cpp cpp/table/trial.cpp
  cpp/convolution_test.cpp cpp/gemm_test.cpp)
set_source_files_properties(${reference_loops} cpp/simd_math_test.cpp
  PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
if(RETAPE_SANITIZE)
  # These only make inputs and expected values. AddressSanitizer still sees them read tensors.
  set_property(SOURCE ${reference_loops} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=undefined)
endif()
retape_precompile_headers(retape_tests)
retape_unite_by_folder(retape_tests cpp/fit_test.cpp cpp/xtensor_test.cpp cpp/support/main.cpp
  cpp/table/elementwise_rows.cpp cpp/table/network_rows.cpp cpp/table/reduction_rows.cpp
  cpp/table/shape_rows.cpp)

# Two halves of about equal length, which can run side by side.
add_test(NAME cpp_op_table COMMAND retape_tests --source-file=*/table/*)
add_test(NAME cpp COMMAND retape_tests --source-file-exclude=*/table/*)

# Only the tests of threads, which are all that a build with ThreadSanitizer needs.
add_executable(retape_thread_tests EXCLUDE_FROM_ALL cpp/concurrency_test.cpp cpp/threads_test.cpp
  cpp/support/array.cpp cpp/support/check.cpp cpp/support/main.cpp)
foreach(property INCLUDE_DIRECTORIES LINK_LIBRARIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
  get_target_property(value retape_tests ${property})
  set_property(TARGET retape_thread_tests PROPERTY ${property} ${value})
endforeach()

if(BUILD_SHARED_LIBS AND NOT RETAPE_SANITIZE)
  add_subdirectory(cuda_mock)
  add_dependencies(retape_tests retape_cuda_mock)
  add_test(NAME cpp_on_cuda_mock COMMAND retape_tests --test-case=gpu:*)
  set_tests_properties(cpp_on_cuda_mock PROPERTIES
    ENVIRONMENT RETAPE_MODULE_PATH=$<TARGET_FILE_DIR:retape_cuda_mock>)
endif()

if(NOT RETAPE_SANITIZE)
  add_subdirectory(fuzz)
endif()

if(TARGET retape_mpi AND NOT RETAPE_SANITIZE)
  add_dependencies(retape_tests retape_mpi)
  foreach(ranks 2 4)
    add_test(NAME cpp_on_${ranks}_ranks COMMAND ${MPIEXEC_EXECUTABLE} --allow-run-as-root
             --oversubscribe -n ${ranks} $<TARGET_FILE:retape_tests> --test-case=distributed:*)
  endforeach()
endif()

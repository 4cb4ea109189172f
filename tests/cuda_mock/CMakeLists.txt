# The CUDA and NCCL plugins, built for the host as one library, against a mock of CUDA's libraries.
file(GLOB mock_sources CONFIGURE_DEPENDS *.cpp)
add_library(retape_cuda_mock MODULE ${retape_cuda_sources} ${mock_sources}
            ${PROJECT_SOURCE_DIR}/src/plugins/nccl/channel.cpp)
set_source_files_properties(${retape_cuda_sources} PROPERTIES LANGUAGE CXX)
target_include_directories(retape_cuda_mock PRIVATE include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(retape_cuda_mock PRIVATE retape Threads::Threads)
# A fortified longjmp refuses to go to another fibre's stack.
target_compile_options(retape_cuda_mock PRIVATE -O1 -fwrapv -fno-strict-aliasing -U_FORTIFY_SOURCE)
set_target_properties(retape_cuda_mock PROPERTIES OUTPUT_NAME retape_cuda)
retape_precompile_headers(retape_cuda_mock)
set_source_files_properties(cublas.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

# Each folder stands in for that of all plugins. Ranks find NCCL only in the second.
set(plain ${CMAKE_CURRENT_BINARY_DIR})
set(with_nccl ${plain}/with_nccl)
file(MAKE_DIRECTORY ${with_nccl})
foreach(name cuda nccl)
  file(CREATE_LINK ../libretape_cuda.so ${with_nccl}/libretape_${name}.so SYMBOLIC)
endforeach()
if(TARGET retape_mpi)
  foreach(folder ${plain} ${with_nccl})
    file(CREATE_LINK ${PROJECT_BINARY_DIR}/libretape_mpi.so ${folder}/libretape_mpi.so SYMBOLIC)
  endforeach()
endif()

add_executable(one_rank ../gpu_check/one_rank.cpp)
target_include_directories(one_rank PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(one_rank PRIVATE retape)
add_dependencies(retape_cuda_mock one_rank)

# A user's project, which finds retape installed, or else fetches REPOSITORY into CHECKOUT.
cmake_minimum_required(VERSION 3.25)
project(user CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(retape GIT_REPOSITORY ${REPOSITORY} GIT_TAG main
    # The rest is only for the sake of ccache.
    SOURCE_DIR ${CHECKOUT} BINARY_DIR ${CHECKOUT}/build PATCH_COMMAND mkdir -p build)
  FetchContent_MakeAvailable(retape)
else()
  find_package(retape 0.1 REQUIRED)
endif()

add_executable(user main.cpp)
target_link_libraries(user PRIVATE retape::retape)

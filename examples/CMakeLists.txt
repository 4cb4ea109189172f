add_executable(fashion_mnist fashion_mnist.cpp)
target_link_libraries(fashion_mnist PRIVATE retape::retape)

add_subdirectory(curve_fit)

# An installed package comes first. A missing one is fetched, at the release that CI tests.
include(FetchContent)
set(RETAPE_ARCHIVES https://github.com CACHE STRING
    "The site or folder that has OWNER/NAME/archive/refs/tags/TAG.tar.gz for each dependency")

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(BLAS REQUIRED)
set(retape_blas ${BLAS_LIBRARIES})
if(BLA_VENDOR STREQUAL FLAME)
  set(BLA_VENDOR All)  # BLIS has no LAPACK. It is linked ahead of any other.
endif()
find_package(LAPACK REQUIRED)

# Sets <package>_SOURCE_DIR if it had to fetch. The package's own CMake files are not run, since
# they bring options, tests and install rules along.
macro(retape_find_or_fetch package repository tag sha256)
  FetchContent_Declare(${package}
    URL ${RETAPE_ARCHIVES}/${repository}/archive/refs/tags/${tag}.tar.gz
    URL_HASH SHA256=${sha256}
    SOURCE_SUBDIR none
    FIND_PACKAGE_ARGS CONFIG)
  FetchContent_MakeAvailable(${package})
endmacro()

# Provides `target` for a library of headers, which lie in `folder` of its repository.
function(retape_header_library target package repository tag folder sha256)
  if(NOT TARGET ${target})
    retape_find_or_fetch(${package} ${repository} ${tag} ${sha256})
  endif()
  if(NOT TARGET ${target})
    set(headers ${${package}_SOURCE_DIR}/${folder})
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE ${headers})
    set(retape_fetched_${package} ${headers} PARENT_SCOPE)
  endif()
endfunction()

retape_header_library(xtl xtl xtensor-stack/xtl 0.7.2 include
  95c221bdc6eaba592878090916383e5b9390a076828552256693d5d97f78357c)
retape_header_library(xtensor xtensor xtensor-stack/xtensor 0.24.3 include
  3acde856b9fb8cf4e2a7b66726da541275d40ab9b002e618ad985ab97f08ca4f)
retape_header_library(xtensor-blas xtensor-blas xtensor-stack/xtensor-blas 0.20.0 include
  272f5d99bb7511a616bfe41b13a000e63de46420f0b32a25fa4fb935b462c7ff)
retape_header_library(nlohmann_json::nlohmann_json nlohmann_json nlohmann/json v3.11.2 include
  d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273)
# protozero installs no package file.
if(NOT FETCHCONTENT_TRY_FIND_PACKAGE_MODE STREQUAL NEVER)
  find_path(RETAPE_PROTOZERO_HEADERS protozero/pbf_reader.hpp)
endif()
if(RETAPE_PROTOZERO_HEADERS AND NOT TARGET protozero::protozero)
  add_library(protozero::protozero INTERFACE IMPORTED)
  target_include_directories(protozero::protozero INTERFACE ${RETAPE_PROTOZERO_HEADERS})
endif()
retape_header_library(protozero::protozero protozero mapbox/protozero v1.7.1 include
  27e0017d5b3ba06d646a3ec6391d5ccc8500db821be480aefd2e4ddc3de5ff99)
if(RETAPE_PYTHON)
  retape_header_library(dlpack::dlpack dlpack dmlc/dlpack v0.6 include
    ce7715108623c011aa1e01afb32e218ddbdf66492494d7e718a78ac41010b77a)
endif()
if(RETAPE_TESTS)
  retape_header_library(doctest::doctest doctest doctest/doctest v2.4.9 .
    19b2df757f2f3703a5e63cee553d85596875f06d91a3333acd80a969ef210856)
endif()
if(retape_fetched_xtensor)
  target_link_libraries(xtensor INTERFACE xtl)
endif()

if(NOT TARGET hwy::hwy)
  retape_find_or_fetch(hwy google/highway 1.0.3
    566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e)
endif()
if(NOT TARGET hwy::hwy)
  block(SCOPE_FOR VARIABLES)
    set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)  # These variables win over Highway's options,
    set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)  # and over its cache entries.
    foreach(part BUILD_SHARED_LIBS BUILD_TESTING HWY_ENABLE_CONTRIB HWY_ENABLE_EXAMPLES
                 HWY_ENABLE_INSTALL HWY_ENABLE_TESTS)
      set(${part} OFF)
    endforeach()
    add_subdirectory(${hwy_SOURCE_DIR} ${hwy_BINARY_DIR} EXCLUDE_FROM_ALL SYSTEM)
  endblock()
  add_library(hwy::hwy ALIAS hwy)
  set(retape_fetched_hwy ${hwy_SOURCE_DIR})
endif()

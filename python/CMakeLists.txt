find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 3 CONFIG REQUIRED HINTS ${pybind11_hint})

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
pybind11_add_module(retape_python MODULE NO_EXTRAS ${bindings})
target_include_directories(retape_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(retape_python PRIVATE RETAPE_VERSION="${PROJECT_VERSION}")
# The bindings only pass arguments on, so higher levels cost compile time and gain nothing.
target_compile_options(retape_python PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
# At that level, GCC 12 finds faults that aren't there in the sum of two short strings.
target_compile_options(retape_python PRIVATE
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-stringop-overread>")
target_link_libraries(retape_python PRIVATE retape dlpack::dlpack)
retape_precompile_headers(retape_python <Python.h>)
add_dependencies(retape_python retape_plugins)

set(package ${CMAKE_CURRENT_BINARY_DIR}/retape)
set_target_properties(retape_python PROPERTIES
  OUTPUT_NAME _C
  LIBRARY_OUTPUT_DIRECTORY ${package}
  VISIBILITY_INLINES_HIDDEN ON
  INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)

# Links to the sources make the build folder importable, and an edit takes effect at once.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/retape
     retape/*.py retape/*.pyi retape/py.typed)
foreach(file IN LISTS files)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/retape/${file} ${package}/${file} SYMBOLIC)
endforeach()

# The headers' comments, which are the docstrings. See retape/_help.py.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.h)
set(reader ${CMAKE_CURRENT_SOURCE_DIR}/tools/read_headers.py)
add_custom_command(OUTPUT ${package}/_comments.json
  COMMAND ${Python_EXECUTABLE} ${reader} ${PROJECT_SOURCE_DIR}/include ${package}/_comments.json
  DEPENDS ${reader} ${headers})
target_sources(retape_python PRIVATE ${package}/_comments.json)

add_custom_target(retape_stubs
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}
          ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/tools/write_stubs.py
  DEPENDS retape_python)

# The wheel: `cmake --install` leaves this component out unless it is named.
install(TARGETS retape_python LIBRARY DESTINATION retape COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${package}/_comments.json DESTINATION retape COMPONENT python EXCLUDE_FROM_ALL)
if(BUILD_SHARED_LIBS)
  install(FILES $<TARGET_FILE:retape> RENAME $<TARGET_SONAME_FILE_NAME:retape>
          DESTINATION retape COMPONENT python EXCLUDE_FROM_ALL)
endif()

# How every part of circlet is compiled.

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The installed program finds its libraries with no environment activated.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
# The same objects make up the program and the shared library, which exports only its API.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

option(CIRCLET_WERROR "Treat warnings as errors" OFF)
option(CIRCLET_FUZZ "Build with ASan and UBSan, and build the fuzzers; needs Clang" OFF)

if(CIRCLET_FUZZ)
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
  # Abseil is built without sanitizers, so its headers must keep the layout that it was built with.
  add_compile_definitions(NDEBUG NDEBUG_SANITIZER)
endif()

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let checkouts in different folders share the cache. The locale must not count,
  # since Python sets one for the wheel's build where there is none.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM} base_dir=${PROJECT_SOURCE_DIR} compiler_check=content
    sloppiness=locale)
endif()

function(circlet_configure target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${CIRCLET_WERROR}>:-Werror>
    # GCC sees such frees in a std::variant of vectors, where there are none.
    -Wno-free-nonheap-object
    # -O3 costs build time, and pays only in the loops over weights.
    $<$<CONFIG:Release>:-O2>
    # Folded constants must not depend on whether the machine fuses multiply and add.
    -ffp-contract=off)
endfunction()

# Makes the library circlet_<name> from every source file below the current folder.
function(circlet_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(circlet_${name} STATIC ${sources})
  circlet_configure(circlet_${name})
endfunction()

# Gives the target a header with the texts of these files, so that the program needs no data files.
function(circlet_embed target header constant)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    file(READ ${file} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.h.in ${header} @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

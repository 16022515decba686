find_package(doctest CONFIG REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(circlet_tests ${sources})
circlet_configure(circlet_tests)
target_compile_options(circlet_tests PRIVATE -O0) # They build faster, and the work is in the libraries.
target_link_libraries(circlet_tests PRIVATE circlet_library circlet_backend doctest::doctest)
set_source_files_properties(unit/rule_cases_test.cpp PROPERTIES
  COMPILE_DEFINITIONS CIRCLET_RULE_CASES="${CMAKE_CURRENT_SOURCE_DIR}/passes")
add_test(NAME unit COMMAND circlet_tests)

add_test(NAME values
  COMMAND Python::Interpreter -m pytest -q -n logical
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(values PROPERTIES ENVIRONMENT CIRCLET=$<TARGET_FILE:circlet>)

add_test(NAME golden
  COMMAND circlet batch models/models.toml -o ${CMAKE_CURRENT_BINARY_DIR}/models --golden models/golden
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

add_subdirectory(fuzz)

# The packaging tests build it as a project of its own. Here it is only known to the linter.
add_library(circlet_consumer OBJECT EXCLUDE_FROM_ALL packaging/consumer/main.cpp)
target_include_directories(circlet_consumer PRIVATE ${PROJECT_SOURCE_DIR}/apps/api/include)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(circlet ${sources})
circlet_configure(circlet)
target_compile_definitions(circlet PRIVATE CIRCLET_VERSION="${PROJECT_VERSION}")
target_link_libraries(circlet PRIVATE
  circlet_library Boost::program_options indicators::indicators nlohmann_json::nlohmann_json)
# Graph work makes many small objects, and spends a third of its time in the C library's allocator.
if(NOT CIRCLET_FUZZ)
  target_link_libraries(circlet PRIVATE TBB::tbbmalloc_proxy)
endif()
set_target_properties(circlet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS circlet)

# The stand-in for ONE's converter is the same program, called by another name.
set(stand_in_folder ${PROJECT_BINARY_DIR}/libexec/circlet)
file(MAKE_DIRECTORY ${stand_in_folder})
file(CREATE_LINK ../../bin/circlet ${stand_in_folder}/onnx2circle SYMBOLIC)
file(RELATIVE_PATH installed_program
  ${CMAKE_INSTALL_FULL_LIBEXECDIR}/circlet ${CMAKE_INSTALL_FULL_BINDIR}/circlet)
file(CREATE_LINK ${installed_program} ${CMAKE_CURRENT_BINARY_DIR}/onnx2circle SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/onnx2circle DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/circlet)

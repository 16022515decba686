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
circlet_embed(circlet manual.h kManual
  ${PROJECT_SOURCE_DIR}/docs/reasons.md ${PROJECT_SOURCE_DIR}/docs/custom.md)
install(TARGETS circlet)

# Each shell looks for its completions below the prefix, and for a wheel that is Python's own.
set(data_folder ${CMAKE_INSTALL_DATADIR})
if(SKBUILD)
  set(data_folder ${SKBUILD_DATA_DIR}/share)
endif()
set(shells bash fish zsh)
set(scripts circlet circlet.fish _circlet)
set(folders bash-completion/completions fish/vendor_completions.d zsh/site-functions)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/completions)
foreach(shell script folder IN ZIP_LISTS shells scripts folders)
  add_custom_command(TARGET circlet POST_BUILD
    COMMAND circlet completions ${shell} > completions/${script} VERBATIM)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/completions/${script} DESTINATION ${data_folder}/${folder})
endforeach()

# The stand-in for ONE's converter is the same program, called by another name.
set(stand_in_folder ${PROJECT_BINARY_DIR}/libexec/circlet)
file(MAKE_DIRECTORY ${stand_in_folder})
file(CREATE_LINK ../../bin/circlet ${stand_in_folder}/onnx2circle SYMBOLIC)
file(RELATIVE_PATH installed_program
  ${CMAKE_INSTALL_FULL_LIBEXECDIR}/circlet ${CMAKE_INSTALL_FULL_BINDIR}/circlet)
file(CREATE_LINK ${installed_program} ${CMAKE_CURRENT_BINARY_DIR}/onnx2circle SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/onnx2circle DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/circlet)

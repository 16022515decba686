# A shared library, so that its users need none of the packages that circlet is built on.
add_library(circlet_api SHARED circlet.cpp)
add_library(circlet::circlet ALIAS circlet_api)
circlet_configure(circlet_api)
target_sources(circlet_api PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/circlet/circlet.h)
target_compile_features(circlet_api INTERFACE cxx_std_17)
target_compile_definitions(circlet_api PRIVATE CIRCLET_VERSION="${PROJECT_VERSION}")
target_link_libraries(circlet_api PRIVATE circlet_library)
set_target_properties(circlet_api PROPERTIES
  OUTPUT_NAME circlet
  EXPORT_NAME circlet
  SOVERSION 2) # Raise it when a struct in the header changes, or old programs would misread it.

include(CMakePackageConfigHelpers)
write_basic_package_version_file(circletConfigVersion.cmake COMPATIBILITY SameMajorVersion)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/circlet)
install(TARGETS circlet_api EXPORT circletConfig FILE_SET HEADERS)
install(EXPORT circletConfig NAMESPACE circlet:: DESTINATION ${package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/circletConfigVersion.cmake DESTINATION ${package})

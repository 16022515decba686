circlet_library(library)
target_link_libraries(circlet_library
  PUBLIC circlet_checkers circlet_frontend circlet_passes
  PRIVATE circlet_backend nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)

# The shipped profile is part of the program, which therefore needs no data files.
file(READ profile/npu.toml npu_profile)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS profile/npu.toml)
configure_file(profile/npu_profile.h.in npu_profile.h @ONLY)
target_include_directories(circlet_library PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

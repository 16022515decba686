circlet_library(library)
target_link_libraries(circlet_library
  PUBLIC circlet_checkers circlet_frontend circlet_passes
  PRIVATE circlet_backend nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)

# The shipped profiles are part of the program, which therefore needs no data files.
file(GLOB profiles CONFIGURE_DEPENDS profile/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profiles})
foreach(profile IN LISTS profiles)
  cmake_path(GET profile STEM name)
  file(READ ${profile} text)
  string(APPEND shipped_profiles "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
configure_file(profile/shipped_profiles.h.in shipped_profiles.h @ONLY)
target_include_directories(circlet_library PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

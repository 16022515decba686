circlet_library(library)
target_link_libraries(circlet_library
  PUBLIC circlet_checkers circlet_frontend circlet_passes
  PRIVATE circlet_backend nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)

circlet_embed(circlet_library shipped_profiles.h kShippedProfiles profile/*.toml)
circlet_embed(circlet_library page_files.h kPageFiles report/page/*)

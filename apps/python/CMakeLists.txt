# In the build tree, `circlet verify` and `circlet quantize` run the package from its source.
find_package(Python COMPONENTS Interpreter)
if(Python_FOUND)
  set(commands verify quantize)
  set(packages verification quantization)
  foreach(command package IN ZIP_LISTS commands packages)
    configure_file(circlet-command.in ${PROJECT_BINARY_DIR}/bin/circlet-${command} @ONLY)
  endforeach()
endif()

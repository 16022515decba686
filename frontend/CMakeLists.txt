circlet_library(frontend)
target_link_libraries(circlet_frontend
  PUBLIC circlet_ir
  PRIVATE flatbuffers::flatbuffers ONNX::onnx protobuf::libprotobuf)

name: circlet
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - cxx-compiler
  - cmake
  - ninja
  - ccache
  # Packages. The sysroot decides the oldest glibc that they run on.
  - sysroot_linux-64=2.34
  - patchelf
  - scikit-build-core
  - wheel
  # Libraries
  - libonnx=1.22
  - libprotobuf
  - flatbuffers
  - tbb-devel
  - libboost-devel
  - fmt
  - nlohmann_json
  - tomlplusplus
  - indicators
  - xxhash
  - doctest
  # Linters
  - clang-tools=22
  - clangxx=22
  - ruff
  - mypy
  # Value tests: the runtimes and the reference
  - python=3.11
  - pip
  - pip:
      - onert==0.2.0.dev250922
      - ai-edge-litert
      - circle-schema==0.10.1
      - onnx==1.22.0
      - onnxruntime
      - tflite-micro
      - ethos-u-vela
      - pytest
      - pytest-xdist
      - selenium
      - dask[distributed]

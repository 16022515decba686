# A software GPU for test_gpu.py. It brings an LLVM of its own, so it stays out of .conda.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mesa-lavapipe
  - libvulkan-loader

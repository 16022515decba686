# What runs in the emulator. It is installed for linux-aarch64.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - libstdcxx
  - sysroot_linux-aarch64=2.34

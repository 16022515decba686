# The emulator for `./dev test-arm`.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - qemu-execve-aarch64

# The browser and the shells that the pages and the completions are tested in.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - firefox
  - geckodriver
  # Firefox loads these, even without a window.
  - gtk3
  - alsa-lib
  - xorg-libxtst
  - bash
  - fish
  - zsh

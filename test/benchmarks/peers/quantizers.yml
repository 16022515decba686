channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - litert-quantizer==0.11.0
      - onnx
      - onnxruntime==1.32.0
      - sympy

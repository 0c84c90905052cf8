# Every rule's environment. It also works alone: conda env create -n fnngen -f envs/fnngen.yaml
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - --requirement requirements.txt
      - --editable ..

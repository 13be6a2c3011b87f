# JupyterLab with the package. From the repository's root:
#   conda env create -f environment.yml && conda activate shorttext && jupyter lab notebooks
name: shorttext
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[book]

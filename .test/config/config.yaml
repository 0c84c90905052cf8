# A small run without downloads. From the root of the clone:
#   snakemake experiments --directory .test --configfile .test/config/config.yaml --cores 2
replicates: 3

panels:
  small: {species: HomSap, samples: 300, length: 100000}

experiments:
  smoke:
    panel: small
    function: linear
    p: 20
    train: [40, 160]
    test: 100
    models:
      mean: {}
      scaled: {estimator: "methods/scaled.py:make_scaled_ridge", alpha: 30}

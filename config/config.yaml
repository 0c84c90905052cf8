# config/README.md explains every key.
panel: coalescent
solver: fast
replicates: 100
seed: 1
device: cpu
gpu_partition: null
outdir: results
mirror: null
clip: false

simulation:
  models:
    flm: {}
    nn: {}
    fnn: {}

panels: {}
comparisons: {}
scans: {}
experiments: {}

cohorts:
  smoking: {genetic_share: 0.01, files: null}
  hippocampus: {genetic_share: 0.03, files: null}

association:
  methods: [pointwise, penalised, mixed, wavelet, waveqtl, nugget]
  simulated_permutations: 199
  permutations: 9999

brnn:
  splits: 50
  environments: [1, 2, 3, 4]
  models: {gblup: {}, lasso: {}, rkhs: {}, brnn: {}, brnn-g: {}}

imaging:
  runs: 5
  models:
    {mean: {}, linear: {}, ridge: {}, lasso: {}, elastic: {}, tsalpm: {}, rmr: {}, cnn: {}, ldcnn: {}}
  standin: {people: 737, regions: 153, traits: 93, genetic_share: 0.2}
  mice:
    chromosomes: [1, 2]
    traits:
      - Obesity.BMI
      - Obesity.BodyLength
      - Obesity.EndNormalBW
      - Biochem.ALP
      - Biochem.Glucose
      - Biochem.HDL
      - Biochem.LDL
      - Biochem.Tot.Cholesterol

beyond:
  models:
    mean: {}
    gblup: {}
    rkhs: {}
    flm-additive: {}
    flm-dominance: {}
    flm: {}
    nn: {}
    fnn-additive: {}
    fnn: {}
    blend: {}

curves:
  splits: {small: 50, medium: 10, large: 3}
  models: {covariates: {}, gblup: {}, rkhs: {}, blend: {}, flm: {}, nn: {}, fnn: {}}
  trait_models: {covariates: {}, gblup: {}, rkhs: {}, blend: {}}

coalescent:
  test_sets: 20
  scale: 1

transfer:
  solver: fast
  lambdas: null
  adam_splits: 10
  share: 0.005
  people: {source: 300000, distant: 10000, near: 10000, study: 1000}
  genes: {}
  cohorts: {}

consistency:
  scenario: vector-polyno-p200-sigma0.6
  sizes: [125, 250, 500, 1000, 2000, 4000, 8000, 16000]
  test: 2000
  replicates: 10

$schema: https://json-schema.org/draft/2020-12/schema
description: The workflow's config. config/README.md explains every key.
# A value of the type `string` is taken as it was typed. fnngen/jobs/config.py has the formats.
type: object
additionalProperties: false
properties:
  panel: {type: string}
  solver: {enum: [fast, adadelta]}
  replicates: {type: integer, minimum: 1, maximum: 100000}
  seed: {anyOf: [{type: integer}, {const: published}]}
  device: {enum: [auto, cpu, cuda]}
  gpu_partition: {type: [string, "null"]}
  outdir: &path {type: string, minLength: 1, format: path}
  mirror: {type: [string, "null"], format: path}
  clip: {type: boolean}

  simulation:
    type: object
    additionalProperties: false
    properties:
      models: &models
        type: object
        format: models
        minProperties: 1
        additionalProperties: {type: object}

  panels:
    type: object
    propertyNames: &directory_name {type: string, pattern: "^\\w[\\w.-]*$"}
    additionalProperties:
      type: object
      additionalProperties: false
      format: panel
      dependentRequired: {species: [samples]}
      properties:
        genotypes: &paths {type: [string, array], minLength: 1, minItems: 1, format: path, items: *path}
        map: *path
        region: {type: string, format: regions}
        skip_check: &one_or_more {type: [string, array], items: {type: string}}
        species: {type: string}
        demography: {type: string}
        samples:
          type: [integer, object]
          minimum: 20
          maximum: 500000
          minProperties: 1
          additionalProperties: {type: integer, minimum: 1, maximum: 500000}
        length: {type: integer, minimum: 100, maximum: 100000000}

  comparisons:
    type: object
    propertyNames: *directory_name
    additionalProperties:
      type: object
      additionalProperties: false
      required: [genotypes, phenotypes]
      properties:
        <<: &reading
          genotypes: *paths
          phenotypes: *path
          covariates: *paths
          map: *path
          region: {type: [string, array], items: {type: string}, format: regions}
          sample: {type: string}
          time: {type: string}
          x: {type: string}
          y: {type: string}
          value: *one_or_more
          family: {type: string}
          change: {type: boolean}
          average: {type: boolean}
          wide: {enum: [curve, traits]}
          separator: {type: string}
          case: {type: string}
          covariate_columns: *one_or_more
          categorical: *one_or_more
          missing: *one_or_more
          decimal: {enum: [".", ","]}
          date_format: {type: string}
          sheet: {type: string}
          covariate_sheet: {type: string}
          skip_check: *one_or_more
        blocks: *path
        models:
          type: [array, object]
          format: models
          minItems: 1
          minProperties: 1
          items: {type: string}
          additionalProperties: {type: object}

  experiments:
    type: object
    propertyNames: *directory_name
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        # Each factor is a list of levels, or one level.
        panel: &names
          type: [string, array]
          items: {type: string}
          <<: &levels {minItems: 1, uniqueItems: true}
        shape: *names
        function: *names
        p: &counts
          <<: [*levels, &count {minimum: 2, maximum: 1000000}]
          type: [integer, array]
          items: {<<: *count, type: integer}
        test: *counts
        train:
          <<: [*levels, &training_size {minimum: 10, maximum: 1000000}]
          type: [integer, array]
          items: {<<: *training_size, type: integer}
        sigma:
          <<: [*levels, &sd {minimum: 0, maximum: 1000}]
          type: [number, array]
          items: {<<: *sd, type: number}
        heritability:
          <<: [*levels, &fraction {minimum: 0, maximum: 1}]
          type: [number, array]
          items: {<<: *fraction, type: number}
        replicates: {type: integer, minimum: 1, maximum: 100000}
        models:
          <<: *models
          type: [array, object]
          minItems: 1
          items: {type: string}
          propertyNames: *directory_name

  cohorts:
    type: object
    additionalProperties: false
    properties:
      smoking: &cohort
        type: object
        additionalProperties: false
        properties:
          genetic_share: {type: number, minimum: 0, maximum: 0.5}
          files:
            type: [object, "null"]
            additionalProperties: false
            required: [genotypes, phenotypes]
            properties: *reading
      hippocampus: *cohort

  scans:
    type: object
    propertyNames: *directory_name
    additionalProperties:
      type: object
      additionalProperties: false
      required: [genotypes, phenotypes]
      properties:
        <<: *reading
        kinship: *path
        genes: *path
        variant: {type: string}
        curve: {type: string}
        depth: {type: string}
        functions: {type: integer, minimum: 2, maximum: 12}

  association:
    type: object
    additionalProperties: false
    properties:
      methods:
        type: array
        minItems: 1
        uniqueItems: true
        items: {enum: [pointwise, penalised, mixed, wavelet, waveqtl, nugget]}
      simulated_permutations: {type: integer, minimum: 19, maximum: 1000000}
      permutations: {type: integer, minimum: 19, maximum: 10000000}

  brnn:
    type: object
    additionalProperties: false
    properties:
      splits: {type: integer, minimum: 1, maximum: 100000}
      environments: {type: array, minItems: 1, uniqueItems: true, items: {enum: [1, 2, 3, 4]}}
      models: *models

  curves:
    type: object
    additionalProperties: false
    properties:
      splits:
        type: object
        additionalProperties: false
        properties:
          small: {type: integer, minimum: 1, maximum: 100000}
          medium: {type: integer, minimum: 1, maximum: 100000}
          large: {type: integer, minimum: 1, maximum: 100000}
      models: *models
      trait_models: *models

  imaging:
    type: object
    additionalProperties: false
    properties:
      runs: {type: integer, minimum: 1, maximum: 100000}
      models: *models
      standin:
        type: object
        additionalProperties: false
        properties:
          people: {type: integer, minimum: 50, maximum: 20000}
          regions: {type: integer, minimum: 3, maximum: 2000}
          traits: {type: integer, minimum: 1, maximum: 1000}
          genetic_share: {type: number, minimum: 0, maximum: 0.7}
      mice:
        type: object
        additionalProperties: false
        properties:
          chromosomes: {type: array, minItems: 1, items: {type: string, pattern: "^(1?[1-9]|10|X)$"}}
          traits: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}

  beyond:
    type: object
    additionalProperties: false
    properties:
      models: *models

  coalescent:
    type: object
    additionalProperties: false
    properties:
      test_sets: {type: integer, minimum: 2, maximum: 200}
      scale: {type: number, minimum: 0.01, maximum: 8}

  transfer:
    type: object
    additionalProperties: false
    properties:
      solver: {enum: [fast, adam]}
      lambdas: {type: [array, "null"], minItems: 1, items: {type: number, exclusiveMinimum: 0}}
      adam_splits: {type: integer, minimum: 0, maximum: 1000}
      share: {type: number, minimum: 0, maximum: 1}
      people:
        type: object
        additionalProperties: false
        properties:
          source: &cohort_size {type: integer, minimum: 50, maximum: 2000000}
          distant: *cohort_size
          near: *cohort_size
          study: *cohort_size
      genes:
        type: object
        propertyNames: {type: string, pattern: "^\\w[\\w.-]*$"}
        additionalProperties: {type: string, minLength: 1, format: regions}
      cohorts:
        type: object
        propertyNames: {enum: [source, distant, near, study]}
        additionalProperties:
          type: object
          additionalProperties: false
          required: [genotypes, phenotypes]
          properties:
            genotypes: *paths
            phenotypes: *path
            map: *path
            sample: {type: string}
            value: {type: string}
            family: {type: string}
            missing: *one_or_more
            decimal: {enum: [".", ","]}
            sheet: {type: string}
            skip_check: *one_or_more

  consistency:
    type: object
    additionalProperties: false
    properties:
      scenario: {type: string}
      sizes:
        type: array
        minItems: 2
        uniqueItems: true
        items: {type: integer, minimum: 50, maximum: 256000}
      test: {type: integer, minimum: 10, maximum: 100000}
      replicates: {type: integer, minimum: 1, maximum: 100000}

# `dvc repro` goes from the drop named under `repro` in params.yaml to an evaluated, registered model.
stages:
  ingest:
    desc: Validate the drop and store it as a data version.
    cmd: nesydrop ingest "${repro.drop}" --as-of ${repro.as_of} --receipt data/ingest.json
    deps:
      - ${repro.drop}
      - expectations
    params:
      - tables
    outs:
      - data/ingest.json:
          cache: false
  train:
    desc: Train, evaluate and register a challenger.
    cmd: nesydrop train --as-of ${repro.as_of} --model data/model --metrics metrics.json
    deps:
      - data/ingest.json
    params:
      - cohorts
      - model
    outs:
      - data/model
    metrics:
      - metrics.json:
          cache: false

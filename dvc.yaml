# Ingest, train, screen and report with `dvc repro`. The choices are in params.yaml.
# The workspace only grows, so it is no stage's output: DVC would delete it before each run.
stages:
  ingest:
    cmd:
      - mkdir -p results
      - polyscout --workspace "${workspace}" ingest "${ingest.file}" --property "${property}" --fidelity "${ingest.fidelity}"
      - polyscout --workspace "${workspace}" export "${property}" -o results/measurements.csv
    deps:
      - ${ingest.file}
    outs:
      - results/measurements.csv: {cache: false}
  train:
    cmd: >-
      polyscout --workspace "${workspace}" train "${property}" --recipe "${train.recipe}" --seed ${train.seed}
      -o results/out_of_fold.csv --metrics results/scores.json
    deps:
      - results/measurements.csv
    outs:
      - results/out_of_fold.csv: {cache: false}
    metrics:
      - results/scores.json: {cache: false}
  screen:
    cmd: polyscout --workspace "${workspace}" screen "${property}" "${screen.library}" ${screen.options} -o results/hits.csv
    deps:
      - results/out_of_fold.csv
      - ${screen.library}
    outs:
      - results/hits.csv: {cache: false}
  report:
    cmd:
      - polyscout --workspace "${workspace}" card "${property}" -o results/card.html
      - polyscout --workspace "${workspace}" explain "${property}" results/hits.csv -o results/attributions.csv
    deps:
      - results/hits.csv
      - results/out_of_fold.csv
    outs:
      - results/card.html: {cache: false}
      - results/attributions.csv: {cache: false}
plots:
  - parity:
      template: scatter
      x: observed
      y:
        results/out_of_fold.csv: prediction
  - hits:
      template: scatter
      x: sa_score
      y:
        results/hits.csv: prediction

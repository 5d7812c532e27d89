workspace: results/workspace
property: chain_tc
ingest:
  file: polyscout/data/bundled/quick_chain_tc.csv
  fidelity: quick
train:
  recipe: default
  seed: 0
screen:
  library: examples/candidates.csv
  options:
    top: 10
    minimize: false

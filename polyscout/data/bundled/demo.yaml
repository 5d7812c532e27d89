# The campaign that `polyscout demo` runs.
property: chain_tc
goal: maximize
library: conjugated
filters:
  exclude: ["N=N"]
  max_sa_score: 5
budget: 4
rounds: 2
verify: {by: chain-tc, preset: quick}

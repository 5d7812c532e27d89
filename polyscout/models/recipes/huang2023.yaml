# Huang, Ma, Zhao, Wang and Ju, npj Comput. Mater. 9, 191 (2023).
# The model settings are the result of their Bayesian tuning. To repeat it inside every fold, which
# takes hours, add: tuning: {method: bayes, trials: 110, random_trials: 10}
descriptors: [mordred, physical]
selection:
  - {method: variance, threshold: 0.01}
  - {method: vote, p_value: 0.05, dcor_threshold: 0.153, mic_threshold: 0.132}
  - {method: sequential, runs: 100, frequency: 0.34}
models:
  - kind: forest
    params: {n_estimators: 1049, max_depth: 19, min_samples_split: 4, min_samples_leaf: 2, max_features: 1.0}
  - kind: xgboost
    params:
      learning_rate: 0.15
      n_estimators: 841
      max_depth: 10
      min_child_weight: 10
      subsample: 0.6
      colsample_bytree: 0.92
      gamma: 0.31
      reg_alpha: 0.39
      reg_lambda: 2.98
  - kind: mlp
    params: {hidden_layer_sizes: [207, 207, 207, 207], solver: sgd, alpha: 0.0212}
vote: {thresholds: [3.51, 3.50, 4.33], needed: 2}

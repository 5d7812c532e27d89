# Descriptor selection for interfacial thermal resistance: the descriptors that are in the top 20 of
# both a decision tree and the F-test, and the mean of four models, each tuned on a grid.
selection:
  - {method: dtuv, count: 20}
column_scaling:
  {fthick: minmax, fmelt: minmax, fdensity: minmax, fAC1x: minmax, fAC1y: minmax, fAC2x: minmax,
   fAC2y: minmax, fIPc: minmax, fIPa: minmax, smelt: minmax, sdensity: minmax, sAC1x: minmax,
   sAC1y: minmax, sAC2x: minmax, sAC2y: minmax, sIPc: minmax, sIPa: minmax}
models: [tree, kernel-ridge, gp, knn]
tuning: {method: grid}

# Error correction after Xu et al., J. Mater. Inf. (2024), doi 10.20517/jmi.2024.27.
descriptors: mordred
selection: [variance, correlation]
models: ecm

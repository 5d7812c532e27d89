"""A periodic chain's phonons: from the spectral energy density, and from the force constants.

After Huang, Ma, Zhao, Wang and Ju, npj Comput. Mater. 9, 191 (2023), with the spectral energy
density of Thomas, Turney, Iutzi, Amon and McGaughey, Phys. Rev. B 81, 081411 (2010).
"""

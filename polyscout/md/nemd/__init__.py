"""A single chain's thermal conductivity by non-equilibrium MD.

After Huang, Ma, Zhao, Wang and Ju, npj Comput. Mater. 9, 191 (2023), with the enhanced heat
exchange algorithm of Wirnsberger, Frenkel and Dellago, J. Chem. Phys. 143, 124104 (2015).
"""

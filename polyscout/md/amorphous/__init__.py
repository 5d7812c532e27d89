"""An amorphous polymer's density, heat capacity and thermal conductivity.

After RadonPy (Hayashi, Shiomi, Morikawa and Yoshida, npj Comput. Mater. 8, 222, 2022), with the 21
steps of Larsen, Lin, Hart and Colina (Macromolecules 44, 6944, 2011) and the reverse NEMD of
Müller-Plathe (J. Chem. Phys. 106, 6082, 1997).
"""

"""The temperature at which a cooled liquid sets, from the kink in its density.

After Xu et al., J. Mater. Inf. 4, 21 (2024). It is a glass transition at a very high cooling
rate, which only correlates with a melting point.
"""

# Our own templates and genes, chosen after the text of Xu et al., J. Mater. Inf. (2024),
# doi 10.20517/jmi.2024.27. Theirs are in a supplement that we have not seen.
templates:
  one spacer: "N#Cc1ccc(Oc2ccc({spacer1}c3ccc(Oc4ccc(C#N)c(C#N)c4)c({substituent2})c3)cc2{substituent1})cc1C#N"
  two spacers: "N#Cc1ccc(Oc2ccc({spacer1}c3ccc({spacer2}c4ccc(Oc5ccc(C#N)c(C#N)c5)c({substituent3})c4)c({substituent2})c3)cc2{substituent1})cc1C#N"
  direct: "N#Cc1ccc({spacer1}c2cc({substituent1})c({spacer2}c3ccc(C#N)c(C#N)c3)cc2{substituent2})cc1C#N"
genes:
  spacer:
    ether: "*O*"
    ester: "*C(=O)O*"
    siloxane: "*[Si](C)(C)O[Si](C)(C)*"
    phosphine oxide: "*P(=O)(c1ccccc1)*"
    isopropylidene: "*C(C)(C)*"
    hexafluoroisopropylidene: "*C(C(F)(F)F)(C(F)(F)F)*"
    sulfone: "*S(=O)(=O)*"
    amide: "*C(=O)N*"
    carbonyl: "*C(=O)*"
    phenylene: "*c1ccc(*)cc1"
  substituent:
    hydrogen: "*[H]"
    methyl: "*C"
    allyl: "*CC=C"
    methoxy: "*OC"
    hydroxyl: "*O"
    amino: "*N"
    nitro: "*[N+](=O)[O-]"
    fluorine: "*F"
    chlorine: "*Cl"
    trifluoromethyl: "*C(F)(F)F"
    phenyl: "*c1ccccc1"

"""How unusual an element is in a specimen: it decides between peaks or edges that look alike."""

_COMMON = "C N O Na Mg Al Si P S Cl K Ca Ti Cr Mn Fe Ni Cu Zn"
_USUAL = "B F V Co Ga Ge As Sr Y Zr Nb Mo Ag Sn Ba La Ce W Pt Au Pb"
_RARE = "He Be Ne Kr Xe Rb Tb Ho Tm Lu Re Os Tl Tc Pm Po At Rn Fr Ra Ac Pa Np Pu"
_COSTS = {
    symbol: cost
    for symbols, cost in ((_COMMON, 0.0), (_USUAL, 2.0), (_RARE, 7.0))
    for symbol in symbols.split()
}


def rarity(symbol: str) -> float:
    """-2 ln of the prior odds against a common element."""
    return _COSTS.get(symbol, 4.5)

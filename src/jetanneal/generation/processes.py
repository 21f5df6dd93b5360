"""The Pythia settings of each process name."""

_LHC_BEAMS = ("Beams:eCM = 14000",)
_HADRONIC_W = ("24:onMode = off", "24:onIfAny = 1 2 3 4 5")
_HADRONIC_EE = (
    "Beams:idA = 11",
    "Beams:idB = -11",
    "PDF:lepton = off",
    "23:onMode = off",
    "23:onIfAny = 1 2 3 4 5",
    *_HADRONIC_W,
)
_HADRONIC_EE_300_GEV = (*_HADRONIC_EE, "Beams:eCM = 300")
_BOOSTED = (*_LHC_BEAMS, "PhaseSpace:pTHatMin = 500", "PhaseSpace:pTHatMax = 600")
_TOP_PAIRS = ("Top:gg2ttbar = on", "Top:qqbar2ttbar = on")
# Far below the width of any reconstructed peak, which is at least 3% of the mass.
_RELATIVE_RESONANCE_WIDTH = 1e-3
_QUARK_RESONANCE = ("NewGaugeBoson:ffbar2gmZZprime = on", "Zprime:gmZmode = 3")
_GLUON_RESONANCE = ("HiggsSM:gg2H = on", "Higgs:clipWings = off")


def _build_resonance_settings(code: int, mass: float, products: str) -> tuple[str, ...]:
    """Make particle `code` a narrow resonance of `mass` that decays only to `products`."""
    width = _RELATIVE_RESONANCE_WIDTH * mass
    return (
        *_LHC_BEAMS,
        f"{code}:m0 = {mass}",
        f"{code}:mWidth = {width}",
        f"{code}:doForceWidth = on",
        # Without limits, the falling parton luminosity enhances the tail at low mass.
        f"{code}:mMin = {mass - 10 * width}",
        f"{code}:mMax = {mass + 10 * width}",
        f"{code}:onMode = off",
        f"{code}:{products}",
    )


PROCESSES: dict[str, tuple[str, ...]] = {
    "dijets-a": (*_LHC_BEAMS, "HardQCD:all = on", "PhaseSpace:pTHatMin = 100"),
    "dijets-b": (*_LHC_BEAMS, "HardQCD:all = on", "PhaseSpace:pTHatMin = 200"),
    "minimum-bias": (*_LHC_BEAMS, "SoftQCD:nonDiffractive = on"),
    "top-pairs": (*_LHC_BEAMS, *_TOP_PAIRS),
    **{
        f"resonance-qq-{mass}": (
            *_QUARK_RESONANCE,
            *_build_resonance_settings(32, mass, "onIfAny = 1 2 3"),
        )
        for mass in (200, 2000)
    },
    **{
        f"resonance-gg-{mass}": (
            *_GLUON_RESONANCE,
            *_build_resonance_settings(25, mass, "onIfMatch = 21 21"),
        )
        for mass in (200, 2000)
    },
    "boosted-w": (*_BOOSTED, "WeakDoubleBoson:ffbar2WW = on", *_HADRONIC_W),
    "boosted-top": (*_BOOSTED, *_TOP_PAIRS, *_HADRONIC_W),
    "boosted-qcd": (*_BOOSTED, "HardQCD:all = on"),
    "z-pole": (*_HADRONIC_EE, "Beams:eCM = 91.1876", "WeakSingleBoson:ffbar2gmZ = on"),
    "ee-hz": (
        *_HADRONIC_EE_300_GEV,
        "HiggsSM:ffbar2HZ = on",
        "25:m0 = 125",
        "25:onMode = off",
        "25:onIfMatch = 5 -5",
    ),
    "ee-ww": (*_HADRONIC_EE_300_GEV, "WeakDoubleBoson:ffbar2WW = on"),
    "ee-zz": (*_HADRONIC_EE_300_GEV, "WeakDoubleBoson:ffbar2gmZgmZ = on", "WeakZ0:gmZmode = 2"),
    "ee-qq": (*_HADRONIC_EE_300_GEV, "WeakSingleBoson:ffbar2gmZ = on"),
}

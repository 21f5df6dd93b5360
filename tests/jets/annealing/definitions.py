"""The paper's form of annealing, with any argument replaced."""

import jetanneal as ja


def build_original(beta=1.4, **arguments):
    return ja.Annealing(**{**ja.Annealing.ORIGINAL, "beta": beta, **arguments})

"""Clustering-based classifiers as scikit-learn estimators, and their evaluation metrics."""

from jetanneal.classify.divisive import DivisiveClassifier
from jetanneal.classify.evaluation import efficiency_and_purity, rank_variables, scan_cut
from jetanneal.classify.kmeans import KMeansClassifier
from jetanneal.classify.linear_cut import LinearCutClassifier
from jetanneal.classify.model_file import load_model, save_model
from jetanneal.classify.peano import PeanoClassifier

__all__ = [
    "DivisiveClassifier",
    "KMeansClassifier",
    "LinearCutClassifier",
    "PeanoClassifier",
    "efficiency_and_purity",
    "load_model",
    "rank_variables",
    "save_model",
    "scan_cut",
]

"""Training data and predictions for the classifiers, from tables or event files."""

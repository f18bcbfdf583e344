"""What is done around a model: reports, tuning, scikit-learn and serving."""

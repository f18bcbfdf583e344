"""SavedModels that take raw columns and need only TensorFlow."""

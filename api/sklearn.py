"""Headwater's models as scikit-learn estimators."""

# These imports hold once installed; in the repository the folders stand beside this one.
# pyright: reportMissingImports=false

from headwater.core.extras import needs

needs("sklearn", "sklearn")

from headwater.workflows.sklearn_estimators import Classifier, Regressor  # noqa: E402

__all__ = ["Classifier", "Regressor"]

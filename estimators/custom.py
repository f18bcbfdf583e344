"""A user's own Keras network."""

from __future__ import annotations

import inspect
from typing import Any, Literal

import numpy as np

from ..core.errors import ConfigError
from ..core.keras_objects import KerasObject, revive
from ..core.lazy import Tensor, Tensors, keras
from ..networks.layout import Layout
from .estimator import Estimator

_KERAS_KEYS = ("name", "trainable", "dtype")


class Custom(Estimator):
    """Your own Keras model between the features and the logit layer. For use from Python."""

    type: Literal["custom"] = "custom"
    body: KerasObject
    """Maps `[batch, features]` floats to `[batch, units]`. Training works on a copy of it."""

    def logits(self, inputs: Tensors, layout: Layout, prior: np.ndarray) -> Tensor:
        from ..networks.towers import dense_features, logit_layer

        features = dense_features(inputs, layout)
        try:
            hidden = _copy(revive(self.body))(features)
        except (ValueError, TypeError, NotImplementedError) as error:
            problem = f"cannot copy it and call it on {features.shape[1]} features: {error}"
            raise ConfigError(problem, ("body",)) from None
        shape = getattr(hidden, "shape", None)
        if shape is None or len(shape) not in (1, 2):
            raise ConfigError(
                f"expected one output of shape [batch, units], found {shape}", ("body",)
            )
        return logit_layer(keras.ops.expand_dims(hidden, 1) if len(shape) == 1 else hidden, prior)


def _copy(body: Any) -> Any:
    """A network that shares no state with `body`, and starts from its weights if it has any."""
    copy = _blank(body)
    if body.built and not copy.built:
        copy.build_from_config(body.get_build_config())
    if body.built:
        copy.set_weights(body.get_weights())
    return copy


def _blank(layer: Any) -> Any:
    if isinstance(layer, keras.Sequential | keras.Function):
        return keras.models.clone_model(layer, clone_function=_blank)
    if isinstance(layer, keras.layers.Lambda):
        return layer  # it has no state, and its config would be code
    # Keras adds its own keys to a config, whether or not the constructor takes them.
    taken = inspect.signature(type(layer).__init__).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken.values())
    config = layer.get_config()
    own = {
        key: config[key] for key in config if takes_any or key in taken or key not in _KERAS_KEYS
    }
    return type(layer).from_config(own)

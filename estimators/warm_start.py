"""Going on from a saved model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import ConfigError, ModelError, listing, quote
from ..feature_columns import Text
from ..feature_columns.sources import Sources
from ..heads.head import Head
from ..networks.layout import Categories
from .folder import CONFIG, Saved
from .recipe import SHARED_KEYS, Recipe
from .trained import Trained

_HEAD_SIZES = {"sequence": {"tokens", "lowercase", "max_size"}, "triplet": {"dimension"}}


def adopt(recipe: Recipe) -> tuple[Recipe, Saved | None]:
    """The recipe with the saved model's features, and its sizes wherever the recipe names none."""
    if recipe.training.warm_start is None:
        return recipe, None
    with _refusing():
        saved = Saved.open(Path(recipe.training.warm_start).expanduser())
        old = _recipe_of(saved)
        if old.type != recipe.type:
            raise ConfigError(f"it is a `{old.type}` model, and this is a `{recipe.type}`")
        if ignored := set(recipe.ignore) & set(Sources.of(old.features).names):
            raise ConfigError(f"it reads {listing(sorted(ignored))}, which this config ignores")
        for name, column in recipe.features.items():
            given = column.model_dump(exclude_defaults=True, exclude={"vectors"})
            given |= {"type": column.type}
            if name not in old.features or given != old.features[name].model_dump(
                include=set(given)
            ):
                raise ConfigError(f"its feature {quote(name)} is absent or has other settings")
    # A vocabulary that grows must not change its default width.
    slots = {n: c.knowing(saved.statistics["features"][n]).slot for n, c in old.features.items()}
    features = old.features | {
        name: old.features[name].replace(dimension=slot.dimension or old.default_width(slot, slots))
        for name, slot in slots.items()
        if isinstance(slot, Categories) and not slot.one_hot
    }
    # The saved weights take the place of `vectors`, whose file may be gone.
    features |= {n: c.replace(vectors=None) for n, c in features.items() if isinstance(c, Text)}
    unnamed = set(type(old).model_fields) - set(SHARED_KEYS) - recipe.model_fields_set
    sizes = {key: getattr(old, key) for key in unnamed}
    if (head := recipe.head).type == old.head.type and head.type in _HEAD_SIZES:
        unnamed = _HEAD_SIZES[head.type] - head.model_fields_set
        sizes["head"] = head.replace(**{key: getattr(old.head, key) for key in unnamed})
    return recipe.replace(features=features, other_columns="ignore", **sizes), saved


def continued_head(head: Head, saved: Saved) -> Head:
    """The head, with the classes or the scale that the saved weights were trained for."""
    with _refusing():
        old, new = ([_form(part) for part in h.parts] for h in (_recipe_of(saved).head, head))
        if old != new:
            raise ConfigError(
                f"its head is {' and '.join(old)}, and this one is {' and '.join(new)}"
            )
        return head.knowing(head.continued(saved.statistics["head"]))


def take_weights(trained: Trained, saved: Saved) -> None:
    """Copy the saved weights into a new network, before it observes its own training rows."""
    earlier = saved.restore(_recipe_of(saved)).network
    layers, old_layers = ([x for x in n.layers if x.weights] for n in (trained.network, earlier))
    with _refusing():
        if len(layers) != len(old_layers):
            raise ConfigError(f"it has {len(old_layers)} layers, and this network {len(layers)}")
        for layer, old in zip(layers, old_layers, strict=True):
            try:
                if hasattr(layer, "adopt"):
                    layer.adopt(old)
                else:
                    layer.set_weights(old.get_weights())
            except ConfigError:
                raise
            except ValueError:
                raise ConfigError(
                    f"its layer {quote(old.name)} has another size; name no sizes, to keep its own"
                ) from None


def _form(head: Head) -> str:
    """What decides the meaning of a head's logits."""
    settings = head.model_dump()
    link = "poisson " if settings.get("loss") == "poisson" else ""
    link += (
        "lower-case " * settings.get("lowercase", False) + f"{settings.get('tokens', '')} ".lstrip()
    )
    return f"{link}{head.type}{settings.get('quantiles', '')} of {listing(head.labels)}"


def _recipe_of(saved: Saved) -> Recipe:
    from .config import from_config  # configs make estimators, which fit through this module

    return from_config(saved.path / CONFIG)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (ConfigError, ModelError) as error:
        problem = f"cannot go on from this model: {error}"
        raise ConfigError(problem, ("training", "warm_start")) from None

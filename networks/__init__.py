"""Keras layers that turn encoded columns into logits. Only `layout` imports without Keras."""

"""Attention, encoders, decoders, search and the CRF, as parts for any Keras 3 model."""

from ..networks.attention import Attention, BahdanauAttention, LuongAttention
from ..networks.recurrent import RecurrentEncoder
from ..networks.transformer import TransformerEncoder
from .beam import BeamSearch
from .crf import CRF
from .decoder import END, Decoder
from .recurrent_decoder import RecurrentDecoder
from .sampling import Sampling
from .search import Greedy, Hypotheses, Search
from .transformer_decoder import TransformerDecoder

__all__ = [
    "CRF",
    "END",
    "Attention",
    "BahdanauAttention",
    "BeamSearch",
    "Decoder",
    "Greedy",
    "Hypotheses",
    "LuongAttention",
    "RecurrentDecoder",
    "RecurrentEncoder",
    "Sampling",
    "Search",
    "TransformerDecoder",
    "TransformerEncoder",
]

import pytest

from headwater.core.document import Document
from headwater.core.errors import ConfigError


def test_a_no_break_space_after_a_key_is_named(tmp_path):
    (tmp_path / "config.yaml").write_text("data:\n  train:\u00a0train.csv\n", "utf-8")
    with pytest.raises(ConfigError, match="line 2: data: a no-break space"):
        Document.read(tmp_path / "config.yaml")

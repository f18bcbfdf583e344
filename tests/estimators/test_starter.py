from samples import shop

import headwater as hw
from headwater.estimators.starter import starter_config


def test_the_config_keeps_what_was_set(tmp_path):
    shop()[["colour", "price", "spend"]].to_csv(data := tmp_path / "rows.csv", index=False)
    overrides = [
        "estimator={type: dnn, hidden_units: [3]}",
        "training.optimizer={type: sgd, learning_rate: 1e-3}",
        "head={type: regression, label: [price, spend]}",
    ]
    (tmp_path / "c.yaml").write_text(starter_config(str(data), "spend", data.name, overrides))
    config = hw.from_config(tmp_path / "c.yaml").to_config()
    assert config["estimator"]["hidden_units"] == [3]
    optimizer = config["training"]["optimizer"]
    assert (optimizer["type"], optimizer["learning_rate"]) == ("sgd", 1e-3)
    assert [head["label"] for head in config["head"]] == ["price", "spend"]

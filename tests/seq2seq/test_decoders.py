import keras
import numpy as np
import pytest
import tensorflow as tf

from headwater import seq2seq
from headwater.networks.products import in_precision, product
from headwater.networks.recurrent import Cell
from headwater.seq2seq.decoder import token_losses, token_mask

SIZE, UNITS = 7, 8
DECODERS = {
    "transformer": lambda: seq2seq.TransformerDecoder(SIZE, UNITS, layers=2, heads=2),
    "lstm": lambda: seq2seq.RecurrentDecoder(SIZE, UNITS, "lstm", attention="luong"),
    "gru with a window": lambda: seq2seq.RecurrentDecoder(
        SIZE, UNITS, "gru", layers=2, attention="bahdanau", heads=2, window=2
    ),
    "input feeding": lambda: seq2seq.RecurrentDecoder(
        SIZE, UNITS, "lstm", heads=4, input_feeding=True, window=3
    ),
}
ENCODERS = {
    "transformer": lambda: seq2seq.TransformerEncoder(2, heads=2),
    "lstm": lambda: seq2seq.RecurrentEncoder(UNITS, "lstm", layers=2),
    "gru": lambda: seq2seq.RecurrentEncoder(UNITS, "gru", bidirectional=False),
}
rng = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def seeded():
    """Each test draws the same numbers, whichever ran before it."""
    rng.bit_generator.state = np.random.default_rng(1).bit_generator.state
    keras.utils.set_random_seed(0)


def normal(*shape):
    return tf.constant(rng.normal(size=shape), tf.float32)


def scrambled(layer, *example):
    """Some weights start at zero, which would hide faults."""
    layer(*example)
    layer.set_weights([rng.normal(0, 0.5, w.shape) for w in layer.get_weights()])
    return layer


def mask_of(lengths):
    return tf.sequence_mask(lengths, max(*lengths, 1))


@pytest.fixture(params=DECODERS)
def decoder(request):
    return scrambled(DECODERS[request.param](), tf.ones([1, 2], tf.int32), normal(1, 2, UNITS))


def test_step_by_step_equals_the_whole_sequence(decoder):
    memory, mask = normal(3, 4, UNITS), mask_of([4, 1, 0])
    targets = tf.constant(rng.integers(1, SIZE, (3, 6)), tf.int32)
    whole = decoder(targets, memory, memory_mask=mask)
    prepared, state = decoder.prepare(memory, mask), decoder.initial_state(3, 6)
    for position in range(6):
        previous = targets[:, position - 1] if position else tf.zeros([3], tf.int32)
        logits, _, state = decoder.step(previous, tf.constant(position), state, prepared)
        np.testing.assert_allclose(logits, whole[:, position], atol=2e-4)


def test_any_beam_rescored_by_teacher_forcing_has_the_same_score(decoder):
    memory, mask = normal(2, 4, UNITS), mask_of([4, 2])
    search = seq2seq.BeamSearch(width=3, length_penalty=2.0, coverage_penalty=0.1)
    found = tf.function(lambda: search(decoder, memory, mask, max_length=5), autograph=False)()
    assert np.max(found.lengths) > 1
    for rank in range(3):
        tokens = found.tokens[:, rank]
        losses = token_losses(tokens, decoder(tokens, memory, memory_mask=mask))
        totals = -np.sum(losses * token_mask(tokens), axis=1)
        np.testing.assert_allclose(found.log_probabilities[:, rank], totals, atol=2e-4)


@pytest.mark.parametrize("kind", ENCODERS)
def test_a_row_decodes_the_same_beside_a_long_and_an_empty_one(kind):
    encoder = scrambled(ENCODERS[kind](), normal(1, 2, UNITS))
    example = tf.ones([1, 2], tf.int32), normal(1, 2, UNITS)
    decoder = scrambled(DECODERS["transformer" if kind == "transformer" else "lstm"](), *example)
    search = seq2seq.BeamSearch(width=2, length_penalty=3.0, coverage_penalty=0.2, alignments=True)

    def decoded(inputs, mask):
        found = search(decoder, encoder(inputs, mask=mask), mask, max_length=4)
        return tf.nest.map_structure(np.asarray, found)

    inputs = normal(3, 40, UNITS)
    alone, beside = decoded(inputs[:1, :2], mask_of([2])), decoded(inputs, mask_of([2, 40, 0]))
    np.testing.assert_array_equal(beside.tokens[:1], alone.tokens)
    np.testing.assert_allclose(beside.log_probabilities[:1], alone.log_probabilities, atol=1e-4)
    np.testing.assert_allclose(beside.alignments[0, :, 0].sum(axis=-1), 1, atol=1e-5)
    assert not beside.alignments[0, ..., 2:].any()
    assert not beside.alignments[2].any()
    assert np.isfinite(beside.log_probabilities).all()


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("kind", ["lstm", "gru"])
def test_a_cell_and_its_gradients_equal_those_of_keras(kind, reverse):
    cell, inputs, pull = Cell(kind, 3, 4), normal(2, 5, 3), normal(2, 5, 4)
    mask = mask_of([5, 2])
    cell.set_weights([rng.normal(size=w.shape) for w in cell.get_weights()])
    ours = [cell.inward.kernel.value, cell.recurrent.kernel.value, cell.bias.value]
    layer = getattr(keras.layers, kind.upper())(4, return_sequences=True, go_backwards=reverse)
    layer.build(inputs.shape)
    layer.set_weights([*ours[:2], ours[2] if kind == "lstm" else np.stack([ours[2], 0 * ours[2]])])

    @tf.function(autograph=False)
    def both(inputs):
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(inputs)
            turned = tf.transpose(inputs, [1, 0, 2]), tf.transpose(mask)[..., None]
            found = tf.transpose(cell.over(*turned, reverse, training=True), [1, 0, 2])
            wanted = layer(inputs, mask=mask)[:, :: -1 if reverse else 1]
            wanted *= tf.cast(mask, tf.float32)[..., None]
        theirs = tape.gradient(wanted, [inputs, *(w.value for w in layer.weights)], pull)
        theirs[-1] = theirs[-1] if kind == "lstm" else theirs[-1][0]
        return [found, *tape.gradient(found, [inputs, *ours], pull)], [wanted, *theirs]

    for found, wanted in zip(*both(inputs), strict=True):
        np.testing.assert_allclose(found, wanted, atol=2e-5)


@pytest.mark.parametrize("kind", ["additive", "dot", "scaled"])
def test_attention_follows_its_formula(kind):
    queries, memory = normal(1, 2, 3), normal(1, 4, 5)
    layer = seq2seq.LuongAttention(6, 2, scaled=kind == "scaled")
    layer = scrambled(
        seq2seq.BahdanauAttention(6, 2) if kind == "additive" else layer, queries, memory
    )
    context, weights = layer(queries, memory, memory_mask=tf.sequence_mask([3], 4))
    keys, values = np.split(memory[0, :3].numpy() @ layer.keys_and_values.kernel.numpy(), 2, 1)
    asked, each = queries[0].numpy() @ layer.query.kernel.numpy(), []
    for head, own in enumerate((slice(0, 3), slice(3, 6))):
        scores = asked[:, own] @ keys[:, own].T / (3**0.5 if kind == "scaled" else 1)
        if kind == "additive":
            scores = np.tanh(asked[:, None, own] + keys[:, own]) @ layer.vector.numpy()[head, 0, 0]
        each.append(np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True))
        np.testing.assert_allclose(context[0, :, own], each[-1] @ values[:, own], atol=1e-5)
    np.testing.assert_allclose(weights[0], np.pad(np.mean(each, 0), [(0, 0), (0, 1)]), atol=1e-5)


def test_the_token_loss_and_its_gradient_equal_those_of_keras():
    logits, targets = normal(2, 3, SIZE), tf.constant(rng.integers(0, SIZE, (2, 3)))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(logits)
        found = token_losses(targets, logits, 0.2)
        wanted = keras.losses.categorical_crossentropy(tf.one_hot(targets, SIZE), logits, True, 0.2)
    np.testing.assert_allclose(found, wanted, atol=1e-5)
    np.testing.assert_allclose(
        tape.gradient(found, logits), tape.gradient(wanted, logits), atol=1e-6
    )


@pytest.mark.parametrize("sizes", [(1, 1, 1), (40, 64, 7), (33, 5, 130)])
def test_bfloat16_products_are_near_float32_ones(sizes):
    rows, kernel, pull = normal(2, *sizes[:2]), normal(*sizes[1:]), normal(2, sizes[0], sizes[2])

    def results(rows, kernel):
        with tf.GradientTape() as tape:
            tape.watch([rows, kernel])
            result = product(rows, kernel)
        return result, *tape.gradient(result, [rows, kernel], pull)

    with in_precision("bfloat16"):
        narrow = tf.function(results, jit_compile=True, autograph=False)(rows, kernel)
    for found, wanted in zip(narrow, results(rows, kernel), strict=True):
        assert 0 < np.abs(found - wanted).max() < 0.02 * np.abs(wanted).max()


def test_the_parts_train_in_a_keras_model_of_ones_own(tmp_path):
    sources = rng.integers(1, SIZE, (256, 4)) * (np.arange(4) < rng.integers(1, 5, (256, 1)))
    targets = np.pad(sources, [(0, 0), (0, 1)])
    inputs = [keras.Input((None,), dtype="int32") for _ in range(2)]
    embedded = keras.layers.Embedding(SIZE, 32, mask_zero=True)(inputs[0])
    memory = seq2seq.RecurrentEncoder(32)(embedded)
    model = keras.Model(inputs, seq2seq.TransformerDecoder(SIZE, 32, heads=2)(inputs[1], memory))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.01), loss)
    history = model.fit([sources, targets], targets, epochs=60, verbose=0).history["loss"]
    assert history[-1] < 0.2 * history[0]
    model.save(tmp_path / "model.keras")
    wider = [np.pad(sources, [(0, 0), (0, 3)]), targets]  # the mask must reach the decoder
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(loaded(wider), model([sources, targets]), atol=1e-3)

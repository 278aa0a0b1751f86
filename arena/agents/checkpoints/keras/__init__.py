"""Rebuilds a Keras model from the layers that its file describes. Keras is never imported."""

KERAS_WEIGHTS = "model.weights.h5"
"""Beside `config.json`, in a `.keras` archive or in the folder that it unpacks to."""
KERAS_WEIGHTS_ADVICE = (
    "if these are Keras weights, build the model, then call model.load_weights(FILE) and "
    'model.save("policy.keras")'
)


class Unsupported(Exception):
    """A sound model that cannot be rebuilt. The text completes "The model has ..."."""

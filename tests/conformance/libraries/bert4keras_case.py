"""bert4keras on tf.keras: a tiny BERT with a CRF is fitted, and goes through a checkpoint."""

REQUIRES = ["bert4keras==0.8.8"]

import os
import tempfile

import numpy as np
import tensorflow as tf
from library_tools import describe, overwrite

os.environ["TF_KERAS"] = "1"
from bert4keras import optimizers
from bert4keras.backend import K, keras
from bert4keras.layers import ConditionalRandomField
from bert4keras.models import build_transformer_model

RTOL, ATOL = 2e-3, 2e-4
TOKENS = np.array([[1, 4, 5, 2, 0], [1, 6, 2, 7, 2]])
INPUTS = [TOKENS, (np.arange(5) > 2) * (TOKENS > 0) * 1]


def build(**options):
    K.clear_session()
    return build_transformer_model(
        vocab_size=8,
        hidden_size=4,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=6,
        hidden_act="gelu",
        max_position=8,
        dropout_rate=0,
        return_keras_model=False,
        **options,
    )


def case_tagging():
    bert = build()
    crf = ConditionalRandomField(lr_multiplier=2)
    model = keras.models.Model(bert.model.input, crf(keras.layers.Dense(3)(bert.model.output)))
    kind = optimizers.extend_with_weight_decay(optimizers.Adam)
    kind = optimizers.extend_with_piecewise_linear_lr(kind)
    model.compile(
        kind(learning_rate=0.01, lr_schedule={2: 1.0}, epsilon=1e-3), crf.sparse_loss, [crf.sparse_accuracy]
    )
    overwrite(K.get_session(), model.trainable_weights)
    losses = [model.train_on_batch(INPUTS, TOKENS % 3) for _ in range(3)]
    result = [describe(model.weights), np.array(losses), bert.model.predict(INPUTS)]
    with tempfile.TemporaryDirectory() as folder:
        bert.save_weights_as_checkpoint(os.path.join(folder, "bert.ckpt"))
        return result + [build(checkpoint_path=os.path.join(folder, "bert.ckpt")).model.predict(INPUTS)]


def case_other_transformers():
    result = []
    for options in ({"model": "nezha", "application": "unilm"}, {"model": "albert", "with_pool": True}):
        model = build(**options).model
        overwrite(K.get_session(), tf.trainable_variables())
        result.append(model.predict(INPUTS))
    return result

"""Configurations of feature columns that earlier releases wrote."""

import tensorflow as tf

IDS = {
    "class_name": "IdentityCategoricalColumn",
    "config": {"key": "id", "number_buckets": 3, "default_value": None},
}


def embedding(class_name, shared_name):
    fields = dict.fromkeys(["ckpt_to_load_from", "tensor_name_in_ckpt", "max_norm"])
    fields.update(categorical_column=IDS, dimension=2, combiner="mean", trainable=True)
    fields.update(initializer={"class_name": "Ones", "config": {}})
    return {"class_name": class_name, "config": {**fields, "shared_embedding_collection_name": shared_name}}


def test_embeddings_with_the_field_for_sharing():
    columns = [embedding("EmbeddingColumn", None), embedding("SharedEmbeddingColumn", "both")]
    with tf.Graph().as_default():
        layer = tf.keras.layers.DenseFeatures.from_config({"name": "in", "feature_columns": columns})
        assert layer({"id": tf.constant([1])}).shape == (1, 4)
        names = [weight.name for weight in layer.weights]
    assert names == ["in/id_embedding/embedding_weights:0", "in/both/embedding_weights:0"]

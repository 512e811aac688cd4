"""`tf.feature_column`: from named features to the inputs of a model."""

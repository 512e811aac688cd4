"""The `keras.backend` functions, other than the state that layers share."""

"""The data set readers of TensorFlow's tutorials."""

"""`graphkit serve`: TensorFlow Serving's REST and gRPC protocols, for exports and SavedModels."""

"""Files, flags, logging, protobuf classes and other parts of the API that need no graph."""

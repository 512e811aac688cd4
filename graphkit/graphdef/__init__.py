"""GraphDefs, in and out."""

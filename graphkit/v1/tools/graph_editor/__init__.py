"""`contrib.graph_editor`: selecting, viewing and copying ops. What rewires a graph in place is missing."""

"""`graphkit verify`: replays what `recorder.py` kept of a script, and compares the results."""

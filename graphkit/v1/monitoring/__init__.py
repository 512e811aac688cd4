"""Training loops that look after themselves: hooks, monitored sessions and Supervisor."""

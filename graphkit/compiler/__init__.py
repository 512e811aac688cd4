"""From fetches and feeds to a plan: prune, order, stage, partition, trace."""

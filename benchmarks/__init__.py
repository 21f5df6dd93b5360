"""Speed and memory, each beside its fastest peer in the same run."""

"""One module per command. Array libraries are imported on execution, so `--help` is fast."""

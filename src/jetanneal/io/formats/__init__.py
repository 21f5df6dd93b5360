"""One module for each file format. `registry` lists them and imports them on first use."""

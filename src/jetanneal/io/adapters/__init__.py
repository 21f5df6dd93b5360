"""Conversion of each storage layout to `RawEvents`, independent of the file format."""

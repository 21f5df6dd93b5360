"""Streaming, resumable processing of event files, on one machine or on a Dask cluster."""

"""Blocks of text and their fields, which every text format uses."""

"""Event-level observables: event shapes and four-jet variables."""

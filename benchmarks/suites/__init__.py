"""Each module yields its rows of the table from `rows()`."""
